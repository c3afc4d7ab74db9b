#include "vt/reflow.h"

#include "vt/pack.h"

/* Reads rows and writes them to `out` at the width of `line`. */
struct flow {
    struct vt_history *out;
    struct vt_line line; /* the row being filled */
    struct vt_pool pool;
    struct vt_unpacker unpacker;
    int rows; /* written so far */
    /* Each new row repeats its link, so narrowing could multiply them without this. */
    long link_budget;
};

/* A column of a source row, and where it ends up: x may be just past the edge. */
struct mark {
    int column, x, y;
    bool placed;
};

static struct flow flow_begin(const struct vt_history *source, struct vt_history *out, int cols)
{
    return (struct flow){
        .out = out,
        .line.cols = cols,
        .link_budget = 8 * (long)(source->bytes + source->open.len) + VT_POOL_LIVE_MAX,
    };
}

static void emit(struct flow *flow, bool wrapped)
{
    flow->line.wrapped = wrapped;
    vt_history_add(flow->out, &flow->line, &flow->pool);
    vt_line_clear(&flow->line, VT_DEFAULT);
    flow->link_budget -= (long)flow->pool.bytes.len;
    flow->pool.bytes.len = 0;
    flow->unpacker = (struct vt_unpacker){0};
    flow->rows++;
}

static void flow_end(struct flow *flow, bool wrapped)
{
    if (flow->line.used)
        emit(flow, wrapped);
    vt_line_free(&flow->line);
    buf_free(&flow->pool.bytes);
}

static void place(struct flow *flow, struct vt_row_reader *row, bool ascii)
{
    struct vt_line *line = &flow->line;
    struct vt_glyph *glyph = &row->glyph;

    if (flow->link_budget < 0)
        glyph->link_len = 0;
    struct vt_cell cell = vt_unpack_pen(&flow->unpacker, row, &flow->pool);
    if (ascii) {
        vt_line_put_ascii(line, line->used, glyph->text, glyph->width, &cell);
        return;
    }
    vt_cell_set_text(&cell, &flow->pool, glyph->text, glyph->len, imin(glyph->width, line->cols));
    vt_line_put(line, line->used, cell, 1);
}

static bool is_blank(const struct vt_glyph *glyph)
{
    return glyph->len == 1 && glyph->text[0] == ' ' && !glyph->style.underline;
}

/* The end of the next glyph, from the current one on, that is not a blank; or NULL. */
static const uint8_t *next_ink(struct vt_row_reader row)
{
    while (is_blank(&row.glyph)) {
        if (!vt_row_next(&row))
            return NULL;
    }
    return row.in.at;
}

static void place_mark(struct mark *mark, int x, int y)
{
    *mark = (struct mark){.x = x, .y = y, .placed = true};
}

/* The blanks between the text and the cursor, as after a prompt, wrap like any other text. */
static void mark_past_text(struct flow *flow, struct mark *mark, int blanks)
{
    struct vt_line *line = &flow->line;
    while (line->used + blanks > line->cols) {
        blanks -= line->cols - line->used;
        vt_line_wrap(line, line->cols);
        emit(flow, true);
    }
    place_mark(mark, line->used + blanks, flow->rows);
}

static void flow_glyphs(struct flow *flow, struct vt_row_reader *row, struct mark *mark)
{
    struct vt_line *line = &flow->line;
    const uint8_t *ink = row->in.at;
    int column = 0;

    for (;; column += row->glyph.width) {
        int room = line->cols - line->used;
        bool ascii = vt_row_next_ascii(row, mark->placed ? room : imin(room, 1));
        if (!ascii && !vt_row_next(row))
            break;
        if (row->glyph.width > room && line->used) {
            /* A background that was painted to the old edge does not spill into a new row. */
            if (!row->wrapped && row->in.at > ink && (mark->placed || mark->column <= column))
                ink = next_ink(*row);
            if (!ink)
                break;
            emit(flow, true);
        }
        if (!mark->placed && mark->column < column + row->glyph.width)
            place_mark(mark, line->used + mark->column - column, flow->rows);
        place(flow, row, ascii || (row->glyph.len == 1 && row->glyph.width == 1));
    }
    if (!mark->placed)
        mark_past_text(flow, mark, row->wrapped ? 0 : mark->column - column);
}

/* `column` is negative when there is nothing to follow in this row. */
static struct mark flow_row(struct flow *flow, struct vt_history *source, int index, int column)
{
    struct mark mark = {.column = column, .placed = column < 0};
    struct vt_row_reader row;
    size_t len;
    const char *bytes = vt_history_row(source, index, &len);

    vt_row_open(&row, bytes, len);
    /* Only a glyph of one byte can be wider than it is long, and it has a heading. */
    if (mark.placed && !flow->line.used && !row.wrapped && row.in.left <= (size_t)flow->line.cols) {
        vt_history_add_row(flow->out, bytes, len);
        flow->rows++;
        return mark;
    }
    /* The last row's link lay in bytes that may be gone. */
    flow->unpacker = (struct vt_unpacker){0};
    flow_glyphs(flow, &row, &mark);
    if (!row.wrapped)
        emit(flow, false);
    return mark;
}

void vt_reflow_history(struct vt *vt)
{
    if (!vt->history_stale)
        return;
    struct vt_history source = vt->history;
    vt->history = (struct vt_history){.limit = source.limit};

    struct flow flow = flow_begin(&source, &vt->history, vt->cols);
    for (int i = 0; i < vt_history_count(&source); i++)
        flow_row(&flow, &source, i, -1);
    flow_end(&flow, true);
    vt_history_clear(&source);
    vt->history_stale = false;
}

/* Appends the rows down to the cursor or the last with anything in it, and returns their number. */
static int pack_screen(struct vt *vt, int cursor_y, struct vt_history *out)
{
    const struct vt_grid *grid = &vt->screens[VT_MAIN].grid;
    AUTO_BUF struct buf row = {0};
    int count = grid->rows;

    for (; count - 1 > cursor_y; count--, row.len = 0) {
        vt_pack(grid->lines[count - 1], &vt->pool, &row);
        if (row.len > 1)
            break;
    }
    for (int y = 0; y < count; y++)
        vt_history_add(out, grid->lines[y], &vt->pool);
    vt_history_end_line(out);
    return count;
}

/* Shares the rows out: those before `top` to history, the next to the screen. */
static void deal(struct vt *vt, struct vt_history *flowed, int top, int cols, int rows)
{
    struct vt_grid *grid = &vt->screens[VT_MAIN].grid;
    vt_grid_free(grid);
    vt_grid_init(grid, cols, rows);
    for (int i = 0; i < imin(vt_history_count(flowed), top + rows); i++) {
        size_t len;
        const char *row = vt_history_row(flowed, i, &len);
        if (i < top) {
            vt_history_add_row(&vt->history, row, len);
        } else {
            vt_collect(vt);
            vt_unpack(grid->lines[i - top], &vt->pool, row, len);
        }
    }
}

static void reflow_main(struct vt *vt, int cols, int rows, struct vt_spot *cursor)
{
    struct vt_history source = vt_history_split(&vt->history, rows * (cols / vt->cols + 1));
    struct vt_history flowed = {.limit = VT_HISTORY_UNLIMITED};
    int old_top = vt_history_count(&source);
    bool was_full = pack_screen(vt, cursor->y, &source) == vt->rows;

    vt->history_stale = (vt->history_stale || cols != vt->cols) && vt_history_count(&vt->history);
    struct flow flow = flow_begin(&source, &flowed, cols);
    struct mark mark = {0};
    int top = 0;
    for (int i = 0; i < vt_history_count(&source); i++) {
        if (i == old_top)
            top = flow.rows + (flow.line.used == cols);
        if (i == old_top + cursor->y)
            mark = flow_row(&flow, &source, i, cursor->x + cursor->wrap_next);
        else
            flow_row(&flow, &source, i, -1);
    }
    flow_end(&flow, false);

    /* A full screen stays full, by taking rows back. Any other keeps its top while all fits. */
    int new_top = imin(imax(flow.rows - rows, was_full ? 0 : top), mark.y);
    new_top = imax(new_top, mark.y - rows + 1);
    deal(vt, &flowed, new_top, cols, rows);
    vt->scrolled += imax(new_top - top, 0);
    *cursor = (struct vt_spot){imin(mark.x, cols - 1), mark.y - new_top, mark.x == cols};
    vt_history_clear(&source);
    vt_history_clear(&flowed);
}

/* Programs on the alternate screen repaint it, so it is only cut or padded. */
static void crop_alternate(struct vt *vt, int cols, int rows, int skip)
{
    struct vt_grid *grid = &vt->screens[VT_ALTERNATE].grid;
    struct vt_history kept = {.limit = VT_HISTORY_UNLIMITED};

    for (int y = skip; y < imin(grid->rows, skip + rows); y++)
        vt_history_add(&kept, grid->lines[y], &vt->pool);
    vt_grid_free(grid);
    vt_grid_init(grid, cols, rows);
    for (int y = 0; y < vt_history_count(&kept); y++) {
        size_t len;
        const char *row = vt_history_row(&kept, y, &len);
        vt_collect(vt);
        vt_unpack(grid->lines[y], &vt->pool, row, len);
        grid->lines[y]->wrapped &= cols == vt->cols;
    }
    vt_history_clear(&kept);
}

static void confine(struct vt_spot *spot, int old_cols, int cols, int rows)
{
    spot->wrap_next &= cols == old_cols;
    spot->x = imin(spot->x, cols - 1);
    spot->y = imin(spot->y, rows - 1);
}

void vt_reflow_screens(struct vt *vt, int cols, int rows)
{
    bool alternate = vt->modes.alt_screen;
    struct vt_spot *main_cursor = alternate ? &vt->parked : &vt->cursor;
    struct vt_spot *saved = &vt->screens[VT_MAIN].saved.spot;
    bool saved_at_cursor = saved->x == main_cursor->x && saved->y == main_cursor->y;

    reflow_main(vt, cols, rows, main_cursor);
    if (saved_at_cursor)
        *saved = *main_cursor;
    else
        confine(saved, vt->cols, cols, rows);

    if (vt->screens[VT_ALTERNATE].grid.rows)
        crop_alternate(vt, cols, rows, alternate ? imax(vt->cursor.y - rows + 1, 0) : 0);
    confine(alternate ? &vt->cursor : &vt->parked, vt->cols, cols, rows);
    confine(&vt->screens[VT_ALTERNATE].saved.spot, vt->cols, cols, rows);
    vt->cols = cols;
    vt->rows = rows;
}
