/* A screen's lines. Scrolling moves pointers, so a line keeps its stamp. */
#pragma once

#include "vt/line.h"

/* All zeros is a grid that has not been needed yet, with no rows. */
struct vt_grid {
    struct vt_line **lines; /* a window that slides along `track` as the whole screen scrolls */
    struct vt_line **track;
    struct vt_line *storage;
    int cols, rows;
};

/* `bottom` and `right` lie just outside it. */
struct vt_area {
    int top, bottom, left, right;
};

void vt_grid_init(struct vt_grid *grid, int cols, int rows);
void vt_grid_free(struct vt_grid *grid);
void vt_grid_clear(struct vt_grid *grid, uint32_t bg);
/* A selective erase spares what DECSCA guards. */
void vt_grid_erase(struct vt_grid *grid, struct vt_area area, bool selective, uint32_t bg);
/* Moves rows top..bottom-1 up, or down when `by` is negative. */
void vt_grid_scroll_rows(struct vt_grid *grid, int top, int bottom, int by, uint32_t bg);
/* The same for an area between left and right margins, whose cells have to be copied. */
void vt_grid_scroll_columns(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg);
/* Moves the area's content left, or right. */
void vt_grid_shift(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg);
