#include "vt/history.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "vt/pack.h"

enum {
    HEADING = 2, /* a row's length, the low byte first */
    BLOCK_BYTES = 16 << 10,
    BLOCK_MAX = BLOCK_BYTES + HEADING + VT_ROW_MAX,
    HOT_BYTES_MAX = 6 << 20,
    SPLIT_SEARCH_BLOCKS = 8,
};

static void forget_read(struct vt_history *history)
{
    free(history->read.offsets);
    buf_free(&history->read.text);
    memset(&history->read, 0, sizeof history->read);
}

void vt_history_clear(struct vt_history *history)
{
    for (size_t i = history->head; i < history->tail; i++)
        free(history->blocks[i].data);
    free(history->blocks);
    buf_free(&history->open);
    forget_read(history);
    *history = (struct vt_history){.limit = history->limit};
}

static char *copy_of(const char *bytes, size_t len)
{
    return memcpy(xmalloc(len), bytes, len);
}

static void cool_oldest(struct vt_history *history)
{
    struct vt_block *block = &history->blocks[history->hot++];
    history->hot_bytes -= block->raw_size;
    if (block->size != block->raw_size)
        return;

    char packed[BLOCK_MAX];
    int size = LZ4_compress_default(block->data, packed, block->size, block->size * 15 / 16);
    if (size <= 0)
        return;
    /* Freed first, so that the small copies gather and leave whole pages free. */
    free(block->data);
    block->data = copy_of(packed, size);
    block->size = size;
    forget_read(history);
}

static void append_block(struct vt_history *history, struct vt_block block)
{
    static uint64_t serials;
    block.serial = ++serials;
    if (history->tail == history->capacity) {
        size_t count = history->tail - history->head;
        if (history->head)
            memmove(history->blocks, history->blocks + history->head, count * sizeof block);
        history->hot -= history->head;
        history->head = 0;
        history->tail = count;
        history->capacity = 2 * count + 4;
        history->blocks = xrealloc(history->blocks, history->capacity, sizeof block);
    }
    history->blocks[history->tail++] = block;
    history->bytes += block.raw_size;
    history->hot_bytes += block.raw_size;
}

static void drop_old_blocks(struct vt_history *history)
{
    size_t max =
        zmin((size_t)history->limit * VT_HISTORY_ROW_BYTES + BLOCK_MAX, VT_HISTORY_BYTES_MAX);
    if (history->limit == VT_HISTORY_UNLIMITED)
        return;
    while (history->head < history->tail) {
        struct vt_block *block = &history->blocks[history->head];
        uint64_t end = block->first + block->rows;
        if (end > history->first && history->bytes <= max)
            return;
        if (end > history->first)
            history->first = end;
        if (history->hot == history->head++) {
            history->hot++;
            history->hot_bytes -= block->raw_size;
        }
        history->bytes -= block->raw_size;
        free(block->data);
    }
}

static struct vt_block open_block(const struct vt_history *history)
{
    return (struct vt_block){.data = history->open.data,
                             .first = history->next - history->open_rows,
                             .rows = history->open_rows,
                             .size = history->open.len,
                             .raw_size = history->open.len};
}

static void seal(struct vt_history *history)
{
    struct vt_block block = open_block(history);
    if (!block.rows)
        return;
    block.data = copy_of(block.data, block.size);
    append_block(history, block);
    history->open.len = history->open_rows = 0;
    drop_old_blocks(history);
    while (history->hot_bytes > HOT_BYTES_MAX)
        cool_oldest(history);
}

void vt_history_trim(struct vt_history *history)
{
    drop_old_blocks(history);
    while (history->hot < history->tail)
        cool_oldest(history);
    forget_read(history);
    if (history->open.len) {
        history->open.data = xrealloc(history->open.data, history->open.len, 1);
        history->open.cap = history->open.len;
    }
}

static inline void begin_row(struct vt_history *history)
{
    if (history->open.len >= BLOCK_BYTES)
        seal(history);
    if (history->open.cap - history->open.len < HEADING)
        buf_room(&history->open, HEADING);
    history->open_last = history->open.len;
    history->open.len += HEADING;
}

static inline void end_row(struct vt_history *history)
{
    size_t len = history->open.len - history->open_last - HEADING;
    history->open.data[history->open_last] = (char)len;
    history->open.data[history->open_last + 1] = (char)(len >> 8);
    history->open_rows++;
    if (++history->next - history->first > (uint64_t)history->limit)
        history->first++;
}

void vt_history_add(struct vt_history *history, const struct vt_line *line,
                    const struct vt_pool *pool)
{
    if (!history->limit)
        return;
    begin_row(history);
    vt_pack(line, pool, &history->open);
    end_row(history);
}

void vt_history_add_row(struct vt_history *history, const char *row, size_t len)
{
    if (!history->limit)
        return;
    begin_row(history);
    buf_add(&history->open, row, len);
    end_row(history);
}

void vt_history_end_line(struct vt_history *history)
{
    if (history->open_rows)
        history->open.data[history->open_last + HEADING] &= ~VT_ROW_WRAPPED;
}

static size_t row_len(const char *heading)
{
    return (uint8_t)heading[0] | (uint8_t)heading[1] << 8;
}

static const char *text_of(const struct vt_history *history, const struct vt_block *block)
{
    return block->size == block->raw_size ? block->data : history->read.text.data;
}

/* Unpacks a block and finds its rows. Only one from a damaged checkpoint can fail. */
static bool read_block(struct vt_history *history, const struct vt_block *block)
{
    if (history->read.first == block->first && history->read.rows == block->rows)
        return true;
    history->read.rows = 0;
    if (block->size != block->raw_size &&
        LZ4_decompress_safe(block->data, buf_room(&history->read.text, block->raw_size),
                            block->size, block->raw_size) != (int)block->raw_size)
        return false;

    const char *text = text_of(history, block);
    size_t at = 0;
    history->read.offsets = xrealloc(history->read.offsets, block->rows, sizeof(uint32_t));
    for (uint32_t i = 0; i < block->rows; i++) {
        if (at + HEADING >= block->raw_size || !row_len(text + at))
            return false;
        history->read.offsets[i] = at;
        at += HEADING + row_len(text + at);
    }
    history->read.first = block->first;
    history->read.rows = block->rows;
    return at == block->raw_size;
}

static struct vt_block block_with(const struct vt_history *history, uint64_t number)
{
    if (number >= history->next - history->open_rows)
        return open_block(history);
    size_t low = history->head, high = history->tail - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (history->blocks[middle].first <= number)
            low = middle;
        else
            high = middle - 1;
    }
    return history->blocks[low];
}

const char *vt_history_row(struct vt_history *history, int index, size_t *len)
{
    uint64_t number = history->first + index;
    struct vt_block block = block_with(history, number);
    if (!read_block(history, &block))
        abort();
    const char *heading = text_of(history, &block) + history->read.offsets[number - block.first];
    *len = row_len(heading);
    return heading + HEADING;
}

static bool starts_a_line(struct vt_history *history, uint64_t number)
{
    size_t len;
    return number <= history->first ||
           !(*vt_history_row(history, (int)(number - history->first) - 1, &len) & VT_ROW_WRAPPED);
}

struct vt_history vt_history_split(struct vt_history *history, int rows)
{
    struct vt_history taken = {.limit = VT_HISTORY_UNLIMITED};
    seal(history);

    size_t cut = history->tail;
    uint64_t number = history->next;
    for (int search = SPLIT_SEARCH_BLOCKS; cut > history->head;) {
        if (history->next - number >= (uint64_t)rows &&
            (starts_a_line(history, number) || !search--))
            break;
        number = history->blocks[--cut].first;
    }
    for (size_t i = cut; i < history->tail; i++) {
        append_block(&taken, history->blocks[i]);
        history->bytes -= history->blocks[i].raw_size;
        if (i >= history->hot)
            history->hot_bytes -= history->blocks[i].raw_size;
    }
    taken.first = number > history->first ? number : history->first;
    taken.next = history->next;
    history->next = taken.first;
    history->tail = cut;
    history->hot = zmin(history->hot, cut);
    forget_read(history);
    return taken;
}

static void save_block(const struct vt_block *block, struct buf *out)
{
    buf_varint(out, block->rows);
    buf_varint(out, block->raw_size);
    buf_blob(out, block->data, block->size);
}

size_t vt_history_size(const struct vt_history *history)
{
    size_t size = history->open.len;
    for (size_t i = history->head; i < history->tail; i++)
        size += history->blocks[i].size;
    return size;
}

/* Blocks go from either end and come at one, so those that have stayed are one run. */
static size_t save_kept(const struct vt_history *history, struct buf *mark, struct buf *out)
{
    const uint64_t *serials = (const void *)mark->data;
    size_t marked = mark->len / sizeof *serials, count = history->tail - history->head;
    size_t skipped = 0, kept = 0;
    while (count && skipped < marked && serials[skipped] < history->blocks[history->head].serial)
        skipped++;
    while (kept < count && skipped + kept < marked &&
           serials[skipped + kept] == history->blocks[history->head + kept].serial)
        kept++;
    buf_varint(out, kept ? skipped : 0);
    buf_varint(out, kept);
    mark->len = 0;
    for (size_t i = history->head; i < history->tail; i++)
        buf_add(mark, &history->blocks[i].serial, sizeof *serials);
    return kept;
}

void vt_history_save(const struct vt_history *history, struct buf *mark, struct buf *out)
{
    struct vt_block open = open_block(history);
    size_t from = history->head + (mark ? save_kept(history, mark, out) : 0);
    buf_varint(out, history->tail - from);
    for (size_t i = from; i < history->tail; i++)
        save_block(&history->blocks[i], out);
    save_block(&open, out);
    buf_varint(out, vt_history_count(history));
}

/* The block's data is the reader's. */
static struct vt_block restore_block(struct vt_history *history, struct reader *in)
{
    struct vt_block block = {.first = history->next};
    size_t size;
    block.rows = reader_varint(in, BLOCK_BYTES);
    block.raw_size = reader_varint(in, BLOCK_MAX);
    block.data = (char *)reader_blob(in, block.raw_size, &size);
    block.size = size;
    if (block.rows ? !read_block(history, &block) : block.raw_size > 0)
        in->bad = true;
    history->next += block.rows;
    return block;
}

static void restore_rest(struct vt_history *history, struct reader *in)
{
    for (size_t count = reader_varint(in, in->left); count && !in->bad; count--) {
        struct vt_block block = restore_block(history, in);
        if (!block.rows || history->bytes > VT_HISTORY_BYTES_MAX)
            in->bad = true;
        if (in->bad)
            return;
        block.data = copy_of(block.data, block.size);
        append_block(history, block);
    }

    struct vt_block open = restore_block(history, in);
    if (open.size != open.raw_size)
        in->bad = true;
    if (open.rows && !in->bad) {
        buf_add(&history->open, open.data, open.size);
        history->open_rows = open.rows;
        history->open_last = history->read.offsets[open.rows - 1];
    }
    history->first = history->next - reader_varint(in, zmin(history->next, history->limit));
    forget_read(history);
}

void vt_history_restore(struct vt_history *history, struct vt_history *earlier, struct reader *in)
{
    size_t from = 0, kept = 0;
    if (earlier) {
        from = earlier->head + reader_varint(in, earlier->tail - earlier->head);
        kept = reader_varint(in, earlier->tail - from);
    }
    for (size_t i = 0; i < kept; i++) {
        struct vt_block block = earlier->blocks[from + i];
        block.first = history->next;
        history->next += block.rows;
        append_block(history, block);
    }
    restore_rest(history, in);
    in->bad |= in->left > 0;
    for (size_t i = 0; i < kept; i++)
        (in->bad ? &history->blocks[i] : &earlier->blocks[from + i])->data = NULL;
}
