/* One column of one row, and the pool that holds what does not fit in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vt/buf.h"
#include "vt/style.h"

/* Bits of vt_cell.meta. The right half of a wide glyph has a length of 0 and no flags. */
enum {
    VT_CELL_LEN = 0x7f,
    VT_CELL_WIDE = 1 << 7,
    VT_CELL_NARROW = 1 << 8,  /* and not ASCII */
    VT_CELL_CLUSTER = 1 << 9, /* several code points, kept in the pool */
    VT_CELL_NOTE_SHIFT = 10,  /* the rest names a note, or is 0 */
    VT_CELL_SHAPE = (1 << VT_CELL_NOTE_SHIFT) - 1,
};

/* Bits of vt_cell.look, from the lowest: foreground, background, attributes, underline, DECSCA. */
enum {
    VT_LOOK_COLOR = (1 << 26) - 1,
    VT_LOOK_BG_SHIFT = 26,
    VT_LOOK_ATTRS_SHIFT = 52,
    VT_LOOK_UNDERLINE_SHIFT = 60,
};
#define VT_LOOK_GUARDED (UINT64_C(1) << 63)

/* A pen is a cell without text. */
struct vt_cell {
    union {
        char text[4];     /* UTF-8 */
        uint32_t cluster; /* an offset in the pool */
    };
    uint32_t meta;
    uint64_t look;
};
_Static_assert(sizeof(struct vt_cell) == 16, "a cell is two words");

/* The rare parts of a style. */
struct vt_note {
    uint32_t underline_color;
    const char *link;
    size_t link_len;
};

/* Only ever appended to; vt_pool_move copies what is still in use to a new one. */
struct vt_pool {
    struct buf bytes;
};

enum {
    VT_POOL_LIVE_MAX = 1 << 20,
};

static inline uint64_t vt_look_of(const struct vt_style *style, bool guarded)
{
    return style->fg | (uint64_t)style->bg << VT_LOOK_BG_SHIFT |
           (uint64_t)style->attrs << VT_LOOK_ATTRS_SHIFT |
           (uint64_t)style->underline << VT_LOOK_UNDERLINE_SHIFT | (guarded ? VT_LOOK_GUARDED : 0);
}

static inline struct vt_cell vt_cell_blank(uint32_t bg)
{
    return (struct vt_cell){.text = " ", .meta = 1, .look = (uint64_t)bg << VT_LOOK_BG_SHIFT};
}

static inline bool vt_cell_is_tail(const struct vt_cell *cell)
{
    return !(cell->meta & VT_CELL_LEN);
}

static inline int vt_cell_width(const struct vt_cell *cell)
{
    return cell->meta & VT_CELL_WIDE ? 2 : 1;
}

/* Adding to the pool invalidates this pointer, and the one in a note. */
static inline const char *vt_cell_text(const struct vt_cell *cell, const struct vt_pool *pool)
{
    return cell->meta & VT_CELL_CLUSTER ? pool->bytes.data + cell->cluster : cell->text;
}

struct vt_note vt_cell_note(const struct vt_cell *cell, const struct vt_pool *pool);

/* `text` is one grapheme. Neither it nor the note's link may lie in the pool. */
void vt_cell_set_text(struct vt_cell *cell, struct vt_pool *pool, const char *text, size_t len,
                      int width);
void vt_cell_set_note(struct vt_cell *cell, struct vt_pool *pool, struct vt_note note);

/* False when `to` has reached VT_POOL_LIVE_MAX, so that a cell has lost its marks or its note. */
bool vt_pool_move(struct vt_pool *to, struct vt_pool *from, struct vt_cell *cells, int count);
