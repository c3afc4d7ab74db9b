#include "vt/cell.h"

#include <string.h>

/* What a cell's bits can name. Pools are collected long before they are this large. */
enum {
    POOL_MAX = (1 << (32 - VT_CELL_NOTE_SHIFT)) - 1
};

/* The link follows it. A cell names a note by its offset plus one. */
struct stored_note {
    uint32_t moved_to, underline_color, link_len;
};

static struct stored_note stored_at(const struct vt_pool *pool, uint32_t name)
{
    struct stored_note stored;
    memcpy(&stored, pool->bytes.data + name - 1, sizeof stored);
    return stored;
}

static void name_note(struct vt_cell *cell, uint32_t name)
{
    cell->meta = (cell->meta & VT_CELL_SHAPE) | name << VT_CELL_NOTE_SHIFT;
}

struct vt_note vt_cell_note(const struct vt_cell *cell, const struct vt_pool *pool)
{
    uint32_t name = cell->meta >> VT_CELL_NOTE_SHIFT;
    if (!name)
        return (struct vt_note){.link = ""};
    struct stored_note stored = stored_at(pool, name);
    return (struct vt_note){stored.underline_color, pool->bytes.data + name - 1 + sizeof stored,
                            stored.link_len};
}

void vt_cell_set_note(struct vt_cell *cell, struct vt_pool *pool, struct vt_note note)
{
    if ((!note.underline_color && !note.link_len) || pool->bytes.len >= POOL_MAX) {
        name_note(cell, 0);
        return;
    }
    struct stored_note stored = {0, note.underline_color, note.link_len};
    name_note(cell, pool->bytes.len + 1);
    buf_add(&pool->bytes, &stored, sizeof stored);
    buf_add(&pool->bytes, note.link, note.link_len);
}

static int base_len(const char *text)
{
    uint8_t lead = text[0];
    return 1 + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
}

void vt_cell_set_text(struct vt_cell *cell, struct vt_pool *pool, const char *text, size_t len,
                      int width)
{
    uint32_t shape = len;
    if (width == 2)
        shape |= VT_CELL_WIDE;
    else if (len > 1)
        shape |= VT_CELL_NARROW;
    /* A row can say that ASCII is wide only in the form of a cluster. */
    if (len > (size_t)base_len(text) || (len == 1 && width == 2)) {
        shape |= VT_CELL_CLUSTER;
        cell->cluster = pool->bytes.len;
        buf_add(&pool->bytes, text, len);
    } else {
        for (size_t i = 0; i < len; i++)
            cell->text[i] = text[i];
    }
    cell->meta = (cell->meta & ~VT_CELL_SHAPE) | shape;
}

static bool move_note(struct vt_pool *to, struct vt_pool *from, struct vt_cell *cell)
{
    uint32_t name = cell->meta >> VT_CELL_NOTE_SHIFT;
    struct stored_note stored = stored_at(from, name);
    if (stored.moved_to || to->bytes.len >= VT_POOL_LIVE_MAX) {
        name_note(cell, stored.moved_to);
        return stored.moved_to;
    }
    vt_cell_set_note(cell, to, vt_cell_note(cell, from));
    stored.moved_to = cell->meta >> VT_CELL_NOTE_SHIFT;
    memcpy(from->bytes.data + name - 1, &stored, sizeof stored);
    return true;
}

static bool move_cluster(struct vt_pool *to, const struct vt_pool *from, struct vt_cell *cell)
{
    const char *text = vt_cell_text(cell, from);
    bool fits = to->bytes.len < VT_POOL_LIVE_MAX;
    size_t len = fits ? (int)(cell->meta & VT_CELL_LEN) : base_len(text);
    vt_cell_set_text(cell, to, text, len, vt_cell_width(cell));
    return fits;
}

bool vt_pool_move(struct vt_pool *to, struct vt_pool *from, struct vt_cell *cells, int count)
{
    bool whole = true;
    for (struct vt_cell *cell = cells; cell < cells + count; cell++) {
        if (cell->meta & VT_CELL_CLUSTER)
            whole &= move_cluster(to, from, cell);
        if (cell->meta >> VT_CELL_NOTE_SHIFT)
            whole &= move_note(to, from, cell);
    }
    return whole;
}
