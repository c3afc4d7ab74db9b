#include "vt/term.h"

#include <stdlib.h>

#include "vt/mode.h"
#include "vt/pack.h"
#include "vt/query.h"
#include "vt/reflow.h"
#include "vt/state.h"

struct vt *vt_new(int cols, int rows, int history)
{
    struct vt *vt = xcalloc(1, sizeof *vt);
    vt->cols = iclamp(cols, 1, VT_MAX_COLS);
    vt->rows = iclamp(rows, 1, VT_MAX_ROWS);
    vt->history.limit = iclamp(history, 0, VT_MAX_HISTORY);
    vt->margins = vt_whole_screen(vt);
    vt->gate.csi.count = 1;
    vt_engine_start(vt, NULL);
    vt_mode_hard_reset(vt);
    return vt;
}

void vt_free(struct vt *vt)
{
    if (!vt)
        return;
    struct buf *bufs[] = {&vt->link,   &vt->gate.string,  &vt->pool.bytes, &vt->title,
                          &vt->status, &vt->notice_title, &vt->notice_body};
    for (size_t i = 0; i < COUNT(bufs); i++)
        buf_free(bufs[i]);
    for (size_t i = 0; i < COUNT(vt->titles); i++)
        buf_free(&vt->titles[i]);
    for (size_t i = 0; i < COUNT(vt->screens); i++)
        vt_grid_free(&vt->screens[i].grid);
    vt_history_clear(&vt->history);
    vt_engine_stop(vt);
    free(vt);
}

void vt_set_events(struct vt *vt, const struct vt_events *events, void *context)
{
    vt->events = events ? *events : (struct vt_events){0};
    vt->context = context;
}

void vt_set_outer(struct vt *vt, const struct vt_outer *outer)
{
    enum vt_scheme before = vt_query_scheme(vt);
    vt->outer = *outer;
    vt->replied = 0;
    if (vt->modes.scheme_events && vt_query_scheme(vt) != before)
        vt_query_report_scheme(vt);
}

void vt_write(struct vt *vt, const void *bytes, size_t len)
{
    vt->replied = 0;
    if (len)
        vt_gate_write(vt, bytes, len);
}

void vt_resize(struct vt *vt, int cols, int rows)
{
    struct vt_tabs tabs;
    cols = iclamp(cols, 1, VT_MAX_COLS);
    rows = iclamp(rows, 1, VT_MAX_ROWS);
    if (cols == vt->cols && rows == vt->rows)
        return;
    vt_engine_tabs(vt, &tabs);
    vt_reflow_screens(vt, cols, rows);
    vt->margins = vt_whole_screen(vt);
    vt_engine_start(vt, &tabs);
}

void vt_limit_history(struct vt *vt, int history)
{
    vt->history.limit = iclamp(history, 0, VT_MAX_HISTORY);
    if (vt_history_count(&vt->history) > vt->history.limit)
        vt->history.first = vt->history.next - vt->history.limit;
}

void vt_release_hold(struct vt *vt)
{
    vt->modes.synchronized = false;
}

void vt_trim(struct vt *vt)
{
    for (size_t i = 0; i < COUNT(vt->screens); i++) {
        for (int y = 0; y < vt->screens[i].grid.rows; y++)
            vt_line_trim(vt->screens[i].grid.lines[y]);
    }
    if (vt->gate.state != VT_GATE_STRING && vt->gate.state != VT_GATE_STRING_ESCAPE)
        buf_free(&vt->gate.string);
    vt_history_trim(&vt->history);
}

void vt_collect_now(struct vt *vt)
{
    struct vt_pool fresh = {0};
    vt_pool_move(&fresh, &vt->pool, &vt->pen, 1);
    for (size_t i = 0; i < COUNT(vt->screens); i++) {
        for (int y = 0; y < vt->screens[i].grid.rows; y++) {
            struct vt_line *line = vt->screens[i].grid.lines[y];
            if (line->rich && !vt_pool_move(&fresh, &vt->pool, line->cells, line->used))
                line->stamp = 0;
        }
    }
    buf_free(&vt->pool.bytes);
    vt->pool = fresh;
    /* A collection looks at every cell, so the next waits for some garbage for each. */
    vt->pool_limit = 2 * (fresh.bytes.len + (size_t)vt->cols * vt->rows) + VT_LINK_MAX;
}

void vt_renew_pen(struct vt *vt)
{
    vt_collect(vt);
    vt->pen.look = vt_look_of(&vt->style, vt->guarded);
    vt_cell_set_note(&vt->pen, &vt->pool,
                     (struct vt_note){vt->style.underline_color, vt->link.data, vt->link.len});
}

int vt_cols(const struct vt *vt)
{
    return vt->cols;
}

int vt_rows(const struct vt *vt)
{
    return vt->rows;
}

int vt_history_rows(struct vt *vt)
{
    vt_reflow_history(vt);
    return vt_history_count(&vt->history);
}

uint64_t vt_scrolled(const struct vt *vt)
{
    return vt->scrolled;
}

struct vt_cursor vt_cursor(const struct vt *vt)
{
    return (struct vt_cursor){vt->cursor.x, vt->cursor.y, vt->cursor_visible, vt->cursor_shape};
}

const struct vt_modes *vt_modes(const struct vt *vt)
{
    return &vt->modes;
}

const char *vt_title(const struct vt *vt)
{
    return vt->title.len ? vt->title.data : "";
}

const char *vt_status(const struct vt *vt)
{
    return vt->status.len ? vt->status.data : "";
}

void vt_row(struct vt *vt, int y, struct buf *out)
{
    if (y >= 0 && y < vt->rows) {
        vt_pack(vt->screen->grid.lines[y], &vt->pool, out);
    } else if (y < 0 && y >= -vt_history_rows(vt)) {
        size_t len;
        const char *row = vt_history_row(&vt->history, vt_history_rows(vt) + y, &len);
        buf_add(out, row, len);
    } else {
        buf_u8(out, 0);
    }
}

uint64_t vt_row_stamp(struct vt *vt, int y)
{
    struct vt_line *line = vt->screen->grid.lines[iclamp(y, 0, vt->rows - 1)];
    if (!line->stamp)
        line->stamp = ++vt->last_stamp;
    return line->stamp;
}
