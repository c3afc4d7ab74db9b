/* Movement and editing at the cursor, in the cases where libvterm alone would differ from xterm. */
#pragma once

#include "vt/state.h"

/* The column before which text and movement to the right stop. */
static inline int vt_cursor_edge(const struct vt *vt)
{
    return vt->cursor.x < vt->margins.right ? vt->margins.right : vt->cols;
}

/* To a position on the screen, or as near as libvterm allows. Neither may be negative. */
static inline void vt_cursor_go(struct vt *vt, int x, int y)
{
    vt->cursor.wrap_next = false;
    if (vt->origin || x >= vt->cols || y >= vt->rows) {
        vt_engine_move(vt, x, y);
    } else {
        vt->cursor.x = x;
        vt->cursor.y = y;
    }
}

void vt_cursor_return(struct vt *vt);
void vt_cursor_index(struct vt *vt);
void vt_cursor_reverse_index(struct vt *vt);
/* DECFI for 1, DECBI for -1. */
void vt_cursor_index_sideways(struct vt *vt, int by);
void vt_cursor_up(struct vt *vt, int count);
void vt_cursor_down(struct vt *vt, int count);
void vt_cursor_left(struct vt *vt, int count);
void vt_cursor_right(struct vt *vt, int count);
void vt_cursor_tab(struct vt *vt, int count);

/* DCH, or ICH when `by` is negative. */
void vt_cursor_shift_cells(struct vt *vt, int by);
/* DL, or IL. */
void vt_cursor_shift_lines(struct vt *vt, int by);

void vt_cursor_save(struct vt *vt);
void vt_cursor_restore(struct vt *vt);
