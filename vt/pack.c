#include "vt/pack.h"

#include <string.h>

#include "vt/term.h"
#include "vt/unicode.h"

/* Three colours, attributes, a link's and a cluster's heading, a width and a code point. */
enum {
    CELL_MAX = 3 * 4 + 3 + 3 + 2 + 1 + 4
};
_Static_assert((VT_MAX_COLS + 1) * CELL_MAX + VT_ROW_LINKS_MAX + VT_ROW_CLUSTERS_MAX < VT_ROW_MAX,
               "every line fits in a row");

/* What the row says so far, as far as it is rare. */
struct packer {
    const struct vt_pool *pool;
    struct vt_note note;
    size_t link_bytes, cluster_bytes;
};

/* Always writes four bytes, and keeps those that the kind needs. */
static inline char *pack_color(char *at, enum vt_row_op op, uint32_t color)
{
    static const uint8_t size[4] = {1, 2, 4};
    uint32_t bytes = htole32(color << 8 | (op + (color >> 24)));
    memcpy(at, &bytes, 4);
    return at + size[color >> 24];
}

static inline char *pack_look(char *at, uint64_t old, uint64_t look)
{
    uint64_t changed = old ^ look;
    if (changed & VT_LOOK_COLOR)
        at = pack_color(at, VT_OP_FG, look & VT_LOOK_COLOR);
    if (changed >> VT_LOOK_BG_SHIFT & VT_LOOK_COLOR)
        at = pack_color(at, VT_OP_BG, look >> VT_LOOK_BG_SHIFT & VT_LOOK_COLOR);
    if (changed >> VT_LOOK_ATTRS_SHIFT) {
        *at++ = VT_OP_ATTRS;
        *at++ = (char)(look >> VT_LOOK_ATTRS_SHIFT);
        *at++ = (char)(look >> VT_LOOK_UNDERLINE_SHIFT);
    }
    return at;
}

static char *pack_note(char *at, struct packer *packer, const struct vt_cell *cell)
{
    struct vt_note old = packer->note;
    struct vt_note note = vt_cell_note(cell, packer->pool);

    if (note.underline_color != old.underline_color)
        at = pack_color(at, VT_OP_UNDERLINE_COLOR, note.underline_color);
    bool same = note.link_len == old.link_len && memcmp(note.link, old.link, note.link_len) == 0;
    packer->link_bytes += same ? 0 : note.link_len;
    if (packer->link_bytes > VT_ROW_LINKS_MAX)
        note.link_len = 0;
    if (!same && (note.link_len || old.link_len)) {
        *at++ = VT_OP_LINK;
        *at++ = (char)note.link_len;
        *at++ = (char)(note.link_len >> 8);
        at = mempcpy(at, note.link, note.link_len);
    }
    packer->note = note;
    return at;
}

static char *pack_cluster(char *at, struct packer *packer, const struct vt_cell *cell)
{
    const char *text = vt_cell_text(cell, packer->pool);
    size_t len = cell->meta & VT_CELL_LEN;
    uint32_t base;

    packer->cluster_bytes += len;
    if (packer->cluster_bytes > VT_ROW_CLUSTERS_MAX)
        len = vt_utf8_decode((const uint8_t *)text, len, &base);
    *at++ = cell->meta & VT_CELL_WIDE ? VT_OP_WIDE_CLUSTER : VT_OP_NARROW_CLUSTER;
    *at++ = (char)len;
    return mempcpy(at, text, len);
}

/* Ends in the style of `next`, if there is one. */
static char *pack_cells(char *at, const struct vt_cell *cell, int count, const struct vt_pool *pool,
                        const struct vt_cell *next)
{
    struct packer packer = {.pool = pool, .note.link = ""};
    uint64_t look = 0;
    uint32_t note = 0;
    /* One test finds any cell that needs more than its text copied. */
    uint32_t unusual = ~VT_CELL_SHAPE | VT_CELL_CLUSTER | VT_CELL_WIDE;

    for (const struct vt_cell *end = cell + count; cell < end; cell++) {
        uint32_t meta = cell->meta;
        if (cell->look != look) {
            at = pack_look(at, look, cell->look);
            look = cell->look;
        }
        if (__builtin_expect((meta ^ note) & unusual, 0)) {
            if ((meta & ~VT_CELL_SHAPE) != note)
                at = pack_note(at, &packer, cell);
            note = meta & ~VT_CELL_SHAPE;
            if (meta & VT_CELL_CLUSTER) {
                at = pack_cluster(at, &packer, cell);
                continue;
            }
            if (meta & unusual & VT_CELL_SHAPE) {
                *at++ = meta & VT_CELL_WIDE ? VT_OP_WIDE : VT_OP_NARROW;
                unusual ^= VT_CELL_WIDE | VT_CELL_NARROW;
            }
        }
        memcpy(at, cell->text, 4);
        at += meta & VT_CELL_LEN;
    }
    return next ? pack_note(pack_look(at, look, next->look), &packer, next) : at;
}

static bool is_default_blank(const struct vt_cell *cell)
{
    return cell->meta == 1 && cell->text[0] == ' ' && !cell->look;
}

void vt_pack(const struct vt_line *line, const struct vt_pool *pool, struct buf *out)
{
    size_t room = line->cols + CELL_MAX;
    if (line->rich)
        room += line->used * CELL_MAX;
    if (line->rich && pool->bytes.len)
        room += VT_ROW_LINKS_MAX + VT_ROW_CLUSTERS_MAX;

    char *at = buf_room(out, room);
    int count = line->used;
    bool filled = line->fill && count < line->cols;
    bool cut_blanks = !filled && !line->wrapped;
    struct vt_cell fill = vt_cell_blank(line->fill);

    *at++ = line->wrapped ? VT_ROW_WRAPPED : 0;
    if (line->rich) {
        while (cut_blanks && count && is_default_blank(&line->cells[count - 1]))
            count--;
        at = pack_cells(at, line->cells, count, pool, filled ? &fill : NULL);
    } else {
        while (cut_blanks && count && line->plain[count - 1] == ' ')
            count--;
        if (count)
            at = mempcpy(at, line->plain, count);
        if (filled)
            at = pack_look(at, 0, fill.look);
    }
    if (filled) {
        memset(at, ' ', line->cols - count);
        at += line->cols - count;
    }
    out->len = at - out->data;
}

struct vt_cell vt_unpack_pen(struct vt_unpacker *unpacker, const struct vt_row_reader *row,
                             struct vt_pool *pool)
{
    const struct vt_glyph *glyph = &row->glyph;
    struct vt_note note = {glyph->style.underline_color, glyph->link, glyph->link_len};

    if (note.underline_color != unpacker->note.underline_color ||
        note.link != unpacker->note.link || note.link_len != unpacker->note.link_len) {
        vt_cell_set_note(&unpacker->pen, pool, note);
        unpacker->note = note;
    }
    unpacker->pen.look = vt_look_of(&glyph->style, row->guarded);
    return unpacker->pen;
}

bool vt_unpack(struct vt_line *line, struct vt_pool *pool, const void *bytes, size_t len)
{
    struct vt_unpacker unpacker = {0};
    struct vt_row_reader row;
    const struct vt_glyph *glyph = &row.glyph;

    vt_row_open(&row, bytes, len);
    for (int x = 0; x < line->cols; x += glyph->width) {
        bool ascii = vt_row_next_ascii(&row, line->cols - x);
        if (!ascii && (!vt_row_next(&row) || x + glyph->width > line->cols))
            break;
        struct vt_cell cell = vt_unpack_pen(&unpacker, &row, pool);
        if (ascii) {
            vt_line_put_ascii(line, x, glyph->text, glyph->width, &cell);
        } else {
            vt_cell_set_text(&cell, pool, glyph->text, glyph->len, glyph->width);
            vt_line_put(line, x, cell, 1);
        }
    }
    line->wrapped = row.wrapped;
    return !row.in.bad;
}
