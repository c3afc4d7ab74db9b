#include "tui/term/frame.h"

#include <stdlib.h>
#include <string.h>

#include "tui/term/cells.h"
#include "tui/term/pool.h"

struct frame *frame_new(int cols, int rows)
{
    struct frame *frame = xcalloc(1, sizeof *frame);
    frame_resize(frame, cols, rows);
    return frame;
}

void frame_free(struct frame *frame)
{
    if (!frame)
        return;
    intern_free(&frame->pens);
    intern_free(&frame->texts);
    free(frame->cells);
    free(frame->dirty);
    free(frame);
}

void frame_resize(struct frame *frame, int cols, int rows)
{
    frame->cols = iclamp(cols, 1, FRAME_MAX_COLS);
    frame->rows = iclamp(rows, 1, FRAME_MAX_ROWS);
    size_t count = (size_t)frame->cols * frame->rows;
    frame->cells = xrealloc(frame->cells, 2 * count, sizeof *frame->cells);
    frame->shown = frame->cells + count;
    cells_fill(frame->cells, 2 * count, CELL_BLANK);
    frame->dirty = xrealloc(frame->dirty, frame->rows, sizeof *frame->dirty);
    memset(frame->dirty, true, frame->rows);
    frame->lost = true;
    frame->allowance = 0;
    pool_sweep(frame);
}

/* Readies columns from..to-1 of a row to be overwritten, all of them. */
static uint64_t *open_span(struct frame *frame, int y, int from, int to)
{
    uint64_t *row = frame_cells(frame, y);
    if (cell_glyph(row[from]) == GLYPH_TAIL)
        row[from - 1] = cell_of(' ', cell_pen(row[from]));
    if (to < frame->cols && cell_glyph(row[to]) == GLYPH_TAIL)
        row[to] = cell_of(' ', cell_pen(row[to]));
    frame->dirty[y] = true;
    return row;
}

/* Stores the part of a glyph at `x` that lies in from..to-1. Half of a wide one is a blank. */
static inline void store(struct frame *frame, uint64_t *row, int x, int from, int to,
                         const struct vt_glyph *glyph, uint32_t pen)
{
    if (glyph->width != 2) {
        uint8_t first = glyph->len == 1 ? (uint8_t)glyph->text[0] : 0;
        bool ascii = first >= ' ' && first <= '~';
        row[x] = cell_of(ascii ? first : pool_glyph(frame, glyph->text, glyph->len, 1), pen);
    } else if (x < from || x + 1 >= to) {
        row[imax(x, from)] = cell_of(' ', pen);
    } else {
        row[x] = cell_of(pool_glyph(frame, glyph->text, glyph->len, 2), pen);
        row[x + 1] = cell_of(GLYPH_TAIL, pen);
    }
}

static void store_ascii(uint64_t *row, int x, int from, const struct vt_glyph *run, uint32_t pen)
{
    const uint8_t *text = (const uint8_t *)run->text;
    for (int i = imax(from - x, 0), count = (int)run->len; i < count; i++)
        row[x + i] = cell_of(text[i], pen);
}

static int glyph_width(const struct vt_glyph *glyph)
{
    return glyph->width == 2 ? 2 : 1;
}

void frame_put(struct frame *frame, int x, int y, const struct vt_glyph *glyph)
{
    int from = imax(x, 0), to = imin(x + glyph_width(glyph), frame->cols);
    if (y < 0 || y >= frame->rows || from >= to)
        return;
    pool_sweep(frame);
    uint32_t pen = pool_pen(frame, &glyph->style, glyph->link, glyph->link_len);
    store(frame, open_span(frame, y, from, to), x, from, to, glyph, pen);
}

void frame_fill(struct frame *frame, struct rect area, const struct vt_style *style)
{
    int from = imax(area.x, 0), to = imin(area.x + area.cols, frame->cols);
    if (from >= to)
        return;
    pool_sweep(frame);
    uint64_t blank = cell_of(' ', pool_pen(frame, style, NULL, 0));
    for (int y = imax(area.y, 0); y < imin(area.y + area.rows, frame->rows); y++)
        cells_fill(open_span(frame, y, from, to) + from, to - from, blank);
}

static bool same_pen(const struct vt_glyph *a, const struct vt_glyph *b)
{
    return memcmp(&a->style, &b->style, sizeof a->style) == 0 && a->link_len == b->link_len &&
           (!a->link_len || a->link == b->link);
}

static uint32_t row_pen(struct frame *frame, const struct vt_glyph *glyph, bool reverse_video)
{
    struct vt_style style = glyph->style;
    if (reverse_video)
        style.attrs ^= VT_REVERSE;
    return pool_pen(frame, &style, glyph->link, glyph->link_len);
}

void frame_put_row(struct frame *frame, int x, int y, int cols, const struct buf *row, int skip,
                   bool reverse_video)
{
    int from = imax(x, 0), to = imin(x + cols, frame->cols);
    if (y < 0 || y >= frame->rows || from >= to)
        return;
    pool_sweep(frame);
    uint64_t *cells = open_span(frame, y, from, to);
    struct vt_glyph styled = {0};
    uint32_t default_pen = row_pen(frame, &styled, reverse_video), pen = default_pen;

    struct vt_row_reader reader;
    vt_row_open(&reader, row->data, row->len);
    const struct vt_glyph *glyph = &reader.glyph;
    for (x -= imax(skip, 0); x < to;) {
        bool ascii = vt_row_next_ascii(&reader, to - x);
        if (!ascii && !vt_row_next(&reader))
            break;
        if (!same_pen(glyph, &styled)) {
            styled = *glyph;
            pen = row_pen(frame, glyph, reverse_video);
        }
        int width = ascii ? (int)glyph->len : glyph_width(glyph);
        if (ascii)
            store_ascii(cells, x, from, glyph, pen);
        else if (x + width > from)
            store(frame, cells, x, from, to, glyph, pen);
        x += width;
    }
    x = iclamp(x, from, to);
    cells_fill(cells + x, to - x, cell_of(' ', default_pen));
}

void frame_set_cursor(struct frame *frame, struct vt_cursor cursor)
{
    frame->cursor = cursor;
}
