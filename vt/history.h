/*
 * The rows that have left the screen, packed end to end in blocks. Blocks are compressed only
 * when things are quiet or many have piled up, since a flood drops most of them unread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vt/buf.h"
#include "vt/line.h"

enum {
    /* A history holds this many bytes for each row of its limit, and no more than the next. */
    VT_HISTORY_ROW_BYTES = 2 << 10,
    VT_HISTORY_BYTES_MAX = 256 << 20,
    VT_HISTORY_UNLIMITED = -1,
};

struct vt_block {
    char *data;
    uint64_t first;  /* the number of its first row */
    uint64_t serial; /* no other block has it, and it grows along a history */
    uint32_t rows;
    uint32_t size, raw_size; /* compressed if these differ */
};

/* With `limit` set and the rest zero, it is empty. The other fields are private. */
struct vt_history {
    int limit;            /* rows */
    uint64_t first, next; /* rows are numbered as they arrive */
    struct vt_block *blocks;
    size_t head, hot, tail, capacity; /* head..tail-1 are in use, and from `hot` not yet packed */
    size_t bytes, hot_bytes;          /* before compression */
    struct buf open;                  /* the newest rows, not yet a block */
    uint32_t open_rows, open_last;
    struct {
        uint64_t first;
        uint32_t rows, *offsets;
        struct buf text;
    } read; /* the block that was read last */
};

/* Leaves it empty, with the same limit. */
void vt_history_clear(struct vt_history *history);
void vt_history_trim(struct vt_history *history);

static inline int vt_history_count(const struct vt_history *history)
{
    return (int)(history->next - history->first);
}

void vt_history_add(struct vt_history *history, const struct vt_line *line,
                    const struct vt_pool *pool);
void vt_history_add_row(struct vt_history *history, const char *row, size_t len);
/* Says that the newest row does not go on at the top of the screen. */
void vt_history_end_line(struct vt_history *history);
/* Row 0 is the oldest. The bytes last until the next call on this history. */
const char *vt_history_row(struct vt_history *history, int index, size_t *len);
/* Takes out at least the newest `rows` rows, from the start of a line if one is near. */
struct vt_history vt_history_split(struct vt_history *history, int rows);

/* About as many bytes as saving all of it takes. */
size_t vt_history_size(const struct vt_history *history);
/* With a `mark`, it leaves out the blocks that the mark names, and moves the mark on. */
void vt_history_save(const struct vt_history *history, struct buf *mark, struct buf *out);
/*
 * All of `in`, into an empty history. Damage sets in->bad. What was saved with a mark needs the
 * `earlier` history, which loses blocks to this one unless there is damage.
 */
void vt_history_restore(struct vt_history *history, struct vt_history *earlier, struct reader *in);
