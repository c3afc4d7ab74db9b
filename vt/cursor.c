#include "vt/cursor.h"

#include <stdlib.h>

static bool between_sides(const struct vt *vt)
{
    return vt->cursor.x >= vt->margins.left && vt->cursor.x < vt->margins.right;
}

static bool between_ends(const struct vt *vt)
{
    return vt->cursor.y >= vt->margins.top && vt->cursor.y < vt->margins.bottom;
}

static int left_edge(const struct vt *vt)
{
    return vt->cursor.x >= vt->margins.left ? vt->margins.left : 0;
}

static int top_edge(const struct vt *vt)
{
    return vt->cursor.y >= vt->margins.top ? vt->margins.top : 0;
}

void vt_cursor_return(struct vt *vt)
{
    vt->cursor.x = left_edge(vt);
    vt->cursor.wrap_next = false;
}

void vt_cursor_index(struct vt *vt)
{
    vt->cursor.wrap_next = false;
    if (vt->cursor.y != vt->margins.bottom - 1)
        vt_cursor_go(vt, vt->cursor.x, vt->cursor.y + 1);
    else if (between_sides(vt))
        vt_engine_index(vt);
}

void vt_cursor_reverse_index(struct vt *vt)
{
    vt->cursor.wrap_next = false;
    if (between_sides(vt) || vt->cursor.y != vt->margins.top)
        vt_engine_send(vt, "\033M");
}

void vt_cursor_index_sideways(struct vt *vt, int by)
{
    vt->cursor.wrap_next = false;
    if (vt->cursor.x != (by > 0 ? vt->margins.right - 1 : vt->margins.left))
        vt_engine_csi(vt, 1, by > 0 ? "C" : "D");
    else if (between_ends(vt))
        vt_grid_shift(&vt->screen->grid, vt->margins, by, vt->style.bg);
}

void vt_cursor_up(struct vt *vt, int count)
{
    vt_cursor_go(vt, vt->cursor.x, imax(vt->cursor.y - count, top_edge(vt)));
}

void vt_cursor_down(struct vt *vt, int count)
{
    int edge = vt->cursor.y < vt->margins.bottom ? vt->margins.bottom : vt->rows;
    vt_cursor_go(vt, vt->cursor.x, imin(vt->cursor.y + count, edge - 1));
}

void vt_cursor_right(struct vt *vt, int count)
{
    vt_cursor_go(vt, imin(vt->cursor.x + count, vt_cursor_edge(vt) - 1), vt->cursor.y);
}

void vt_cursor_left(struct vt *vt, int count)
{
    int left = left_edge(vt), x = vt->cursor.x, y = vt->cursor.y;
    if (vt->reverse_wrap && vt->autowrap) {
        count -= vt->cursor.wrap_next;
        for (; count > x - left && y > top_edge(vt) && vt->screen->grid.lines[y - 1]->wrapped;
             y--) {
            count -= x - left + 1;
            x = vt->margins.right - 1;
        }
    }
    vt_cursor_go(vt, imax(x - count, left), y);
}

void vt_cursor_tab(struct vt *vt, int count)
{
    int edge = vt_cursor_edge(vt);
    if (count == 1)
        vt_engine_send(vt, "\t");
    else
        vt_engine_csi(vt, count, "I");
    vt->cursor.x = imin(vt->cursor.x, edge - 1);
}

void vt_cursor_shift_cells(struct vt *vt, int by)
{
    vt->cursor.wrap_next = false;
    if (!between_sides(vt))
        return;
    if (between_ends(vt))
        vt_engine_csi(vt, abs(by), by > 0 ? "P" : "@");
    else
        vt_line_shift(vt_cursor_line(vt), vt->cursor.x, vt->margins.right, by, vt->style.bg);
}

void vt_cursor_shift_lines(struct vt *vt, int by)
{
    if (!between_sides(vt) || !between_ends(vt))
        return;
    vt_cursor_return(vt);
    vt_engine_csi(vt, abs(by), by > 0 ? "M" : "L");
}

void vt_cursor_save(struct vt *vt)
{
    vt->screen->saved =
        (struct vt_saved){vt->cursor, vt->style, vt->charsets, vt->guarded, vt->origin};
}

void vt_cursor_restore(struct vt *vt)
{
    const struct vt_saved *saved = &vt->screen->saved;
    bool same_note = saved->style.underline_color == vt->style.underline_color;

    vt->style = saved->style;
    vt->charsets = saved->charsets;
    vt->guarded = saved->guarded;
    vt->pen.look = vt_look_of(&vt->style, vt->guarded);
    if (!same_note)
        vt_renew_pen(vt);
    if (vt->origin != saved->origin)
        vt_engine_set_mode(vt, 6, saved->origin);
    vt->origin = saved->origin;
    vt_cursor_go(vt, saved->spot.x, saved->spot.y);
    vt->cursor.wrap_next = saved->spot.wrap_next && vt->cursor.x == vt_cursor_edge(vt) - 1;
}
