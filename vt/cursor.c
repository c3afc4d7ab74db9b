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

void vt_cursor_return(struct vt *vt)
{
    vt->cursor.x = left_edge(vt);
    vt->cursor.wrap_next = false;
}

void vt_cursor_index(struct vt *vt)
{
    vt->cursor.wrap_next = false;
    if (between_sides(vt) || vt->cursor.y != vt->margins.bottom - 1)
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

/* libvterm takes 0 for 1. */
static void step(struct vt *vt, int count, const char *direction)
{
    vt->cursor.wrap_next = false;
    if (count > 0)
        vt_engine_csi(vt, count, direction);
}

void vt_cursor_up(struct vt *vt, int count)
{
    int stop = vt->cursor.y >= vt->margins.top ? vt->margins.top : 0;
    step(vt, imin(count, vt->cursor.y - stop), "A");
}

void vt_cursor_down(struct vt *vt, int count)
{
    int stop = vt->cursor.y < vt->margins.bottom ? vt->margins.bottom : vt->rows;
    step(vt, imin(count, stop - 1 - vt->cursor.y), "B");
}

void vt_cursor_right(struct vt *vt, int count)
{
    step(vt, imin(count, vt_cursor_edge(vt) - 1 - vt->cursor.x), "C");
}

void vt_cursor_left(struct vt *vt, int count)
{
    int left = left_edge(vt);
    if (vt->reverse_wrap && vt->autowrap) {
        int x = vt->cursor.x, y = vt->cursor.y;
        int top = y >= vt->margins.top ? vt->margins.top : 0;
        count -= vt->cursor.wrap_next;
        for (; count > x - left && y > top && vt->screen->grid.lines[y - 1]->wrapped; y--) {
            count -= x - left + 1;
            x = vt->margins.right - 1;
        }
        vt_engine_move(vt, x, y);
    }
    step(vt, imin(count, vt->cursor.x - left), "D");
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
    vt_engine_move(vt, saved->spot.x, saved->spot.y);
    vt->cursor.wrap_next = saved->spot.wrap_next && vt->cursor.x == vt_cursor_edge(vt) - 1;
}
