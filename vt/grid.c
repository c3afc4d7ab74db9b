#include "vt/grid.h"

#include <stdlib.h>
#include <string.h>

#include "vt/term.h"

void vt_grid_init(struct vt_grid *grid, int cols, int rows)
{
    *grid = (struct vt_grid){
        .track = xcalloc(2 * rows, sizeof *grid->track),
        .storage = xcalloc(rows, sizeof *grid->storage),
        .cols = cols,
        .rows = rows,
    };
    grid->lines = grid->track;
    for (int y = 0; y < rows; y++) {
        grid->storage[y].cols = cols;
        grid->lines[y] = &grid->storage[y];
    }
}

void vt_grid_free(struct vt_grid *grid)
{
    for (int y = 0; y < grid->rows; y++)
        vt_line_free(grid->lines[y]);
    free(grid->track);
    free(grid->storage);
    *grid = (struct vt_grid){0};
}

void vt_grid_clear(struct vt_grid *grid, uint32_t bg)
{
    for (int y = 0; y < grid->rows; y++)
        vt_line_clear(grid->lines[y], bg);
}

void vt_grid_erase(struct vt_grid *grid, struct vt_area area, bool selective, uint32_t bg)
{
    for (int y = area.top; y < area.bottom; y++)
        (selective ? vt_line_erase_unguarded : vt_line_erase)(grid->lines[y], area.left, area.right,
                                                              bg);
}

/* What every line of a flood costs. */
static void slide(struct vt_grid *grid, uint32_t bg)
{
    if (grid->lines == grid->track + grid->rows)
        grid->lines = memcpy(grid->track, grid->lines, grid->rows * sizeof *grid->lines);
    vt_line_clear(grid->lines[0], bg);
    grid->lines[grid->rows] = grid->lines[0];
    grid->lines++;
}

static void rotate(struct vt_line **lines, int count, int by, uint32_t bg)
{
    struct vt_line *leaving[VT_MAX_ROWS];
    int gap = abs(by);
    int kept = count - gap;

    for (int i = 0; i < gap; i++) {
        leaving[i] = lines[by > 0 ? i : kept + i];
        vt_line_clear(leaving[i], bg);
    }
    memmove(by > 0 ? lines : lines + gap, by > 0 ? lines + gap : lines, kept * sizeof *lines);
    for (int i = 0; i < gap; i++)
        lines[by > 0 ? kept + i : i] = leaving[i];
}

void vt_grid_scroll_rows(struct vt_grid *grid, int top, int bottom, int by, uint32_t bg)
{
    int count = bottom - top;
    if (by == 1 && count == grid->rows)
        slide(grid, bg);
    else
        rotate(grid->lines + top, count, iclamp(by, -count, count), bg);
}

void vt_grid_scroll_columns(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg)
{
    int count = area.bottom - area.top;
    for (int i = 0; i < count; i++) {
        int y = by > 0 ? area.top + i : area.bottom - 1 - i;
        if (i + abs(by) < count)
            vt_line_copy(grid->lines[y], grid->lines[y + by], area.left, area.right);
        else
            vt_line_erase(grid->lines[y], area.left, area.right, bg);
    }
}

void vt_grid_shift(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg)
{
    for (int y = area.top; y < area.bottom; y++)
        vt_line_shift(grid->lines[y], area.left, area.right, by, bg);
}
