#include "vt/line.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void vt_line_free(struct vt_line *line)
{
    free(line->plain);
    free(line->cells);
    *line = (struct vt_line){.cols = line->cols};
}

void vt_line_trim(struct vt_line *line)
{
    if (line->rich || !line->used) {
        free(line->plain);
        line->plain = NULL;
    }
    if (!line->rich) {
        free(line->cells);
        line->cells = NULL;
    }
}

static void fill_cells(struct vt_cell *cells, int from, int to, struct vt_cell cell)
{
    for (int x = from; x < to; x++)
        cells[x] = cell;
}

static inline void spell(struct vt_cell *cells, const char *text, int len, struct vt_cell pen)
{
    for (int i = 0; i < len; i++) {
        cells[i].cluster = htole32((uint8_t)text[i]); /* text[0], in one store with the rest */
        cells[i].meta = pen.meta | 1;
        cells[i].look = pen.look;
    }
}

static void enrich(struct vt_line *line)
{
    if (!line->cells)
        line->cells = xmalloc(line->cols * sizeof *line->cells);
    spell(line->cells, line->plain, line->used, (struct vt_cell){0});
    line->rich = true;
}

static inline struct vt_cell *store_cells(struct vt_line *line, int count)
{
    if (!line->rich)
        enrich(line);
    if (line->used < count) {
        fill_cells(line->cells, line->used, count, vt_cell_blank(line->fill));
        line->used = count;
    }
    line->stamp = 0;
    return line->cells;
}

struct vt_cell *vt_line_cells(struct vt_line *line, int count)
{
    return store_cells(line, count);
}

/* Stores at least `count` columns, as a string if they allow it. */
static inline void store(struct vt_line *line, int count)
{
    if (line->rich || (line->fill && line->used < count)) {
        store_cells(line, count);
        return;
    }
    if (!line->plain)
        line->plain = xmalloc(line->cols);
    if (line->used < count) {
        memset(line->plain + line->used, ' ', count - line->used);
        line->used = count;
    }
    line->stamp = 0;
}

static void blank_half(struct vt_cell *cell)
{
    *cell = vt_cell_blank(cell->look >> VT_LOOK_BG_SHIFT & VT_LOOK_COLOR);
}

/* Blanks a wide glyph that lies across the boundary before column `x`. */
static inline void split(struct vt_line *line, int x)
{
    if (line->rich && x < line->used && vt_cell_is_tail(&line->cells[x])) {
        blank_half(&line->cells[x - 1]);
        blank_half(&line->cells[x]);
    }
}

struct vt_cell *vt_line_open(struct vt_line *line, int from)
{
    store_cells(line, from);
    split(line, from);
    return line->cells;
}

void vt_line_close(struct vt_line *line, int to)
{
    if (to >= line->used)
        line->used = to;
    else if (vt_cell_is_tail(&line->cells[to]))
        blank_half(&line->cells[to]);
}

static __attribute__((noinline)) void put_ascii_anywhere(struct vt_line *line, int x,
                                                         const char *text, int len,
                                                         const struct vt_cell *pen)
{
    if (!line->rich && !pen->look && !pen->meta && (!line->fill || x <= line->used)) {
        store(line, x);
        line->used = imax(line->used, x + len);
        memcpy(line->plain + x, text, len);
    } else {
        spell(vt_line_open(line, x) + x, text, len, *pen);
        vt_line_close(line, x + len);
    }
}

void vt_line_put_ascii(struct vt_line *line, int x, const char *text, int len,
                       const struct vt_cell *pen)
{
    /* Words between colour changes come here, so this path calls nothing. */
    if (line->rich && x <= line->used) {
        line->stamp = 0;
        split(line, x);
        spell(line->cells + x, text, len, *pen);
        vt_line_close(line, x + len);
    } else {
        put_ascii_anywhere(line, x, text, len, pen);
    }
}

void vt_line_put(struct vt_line *line, int x, struct vt_cell glyph, int count)
{
    struct vt_cell *cells = vt_line_open(line, x);
    struct vt_cell tail = {.meta = glyph.meta & ~VT_CELL_SHAPE, .look = glyph.look};
    for (; count > 0; count--) {
        cells[x++] = glyph;
        if (glyph.meta & VT_CELL_WIDE)
            cells[x++] = tail;
    }
    vt_line_close(line, x);
}

static void erase_to_end(struct vt_line *line, int from, uint32_t bg)
{
    if (from == 0) {
        vt_line_clear(line, bg);
        return;
    }
    if (bg != line->fill)
        store(line, from);
    split(line, from);
    line->used = imin(line->used, from);
    line->fill = bg;
    line->wrapped = false;
    line->stamp = 0;
}

void vt_line_erase(struct vt_line *line, int from, int to, uint32_t bg)
{
    if (from >= to)
        return;
    if (to == line->cols) {
        erase_to_end(line, from, bg);
    } else if (line->rich || line->fill || bg) {
        vt_line_put(line, from, vt_cell_blank(bg), to - from);
    } else {
        store(line, to);
        memset(line->plain + from, ' ', to - from);
    }
}

void vt_line_erase_unguarded(struct vt_line *line, int from, int to, uint32_t bg)
{
    int stored = line->rich ? imin(to, line->used) : 0;
    for (int x = from; x < stored; x++) {
        if (line->cells[x].look & VT_LOOK_GUARDED) {
            if (from < x)
                vt_line_erase(line, from, x, bg);
            from = x + 1;
        }
    }
    vt_line_erase(line, from, to, bg);
}

void vt_line_shift(struct vt_line *line, int from, int to, int by, uint32_t bg)
{
    int gap = imin(abs(by), to - from);
    int kept = to - from - gap;
    struct vt_cell *cells = store_cells(line, to);

    split(line, from);
    split(line, to);
    if (by > 0) {
        split(line, from + gap);
        memmove(cells + from, cells + from + gap, kept * sizeof *cells);
        fill_cells(cells, to - gap, to, vt_cell_blank(bg));
        line->wrapped &= to < line->cols;
    } else {
        split(line, to - gap);
        memmove(cells + from + gap, cells + from, kept * sizeof *cells);
        fill_cells(cells, from, from + gap, vt_cell_blank(bg));
    }
}

void vt_line_copy(struct vt_line *line, struct vt_line *source, int from, int to)
{
    store_cells(source, to);
    split(source, from);
    split(source, to);
    struct vt_cell *cells = vt_line_open(line, from);
    memcpy(cells + from, source->cells + from, (to - from) * sizeof *cells);
    vt_line_close(line, to);
    line->wrapped &= to < line->cols;
}

void vt_line_wrap(struct vt_line *line, int len)
{
    store(line, len);
    split(line, len);
    line->used = len;
    line->fill = VT_DEFAULT;
    line->wrapped = true;
}

void vt_line_unwrap(struct vt_line *line)
{
    if (line->wrapped)
        line->stamp = 0;
    line->wrapped = false;
}
