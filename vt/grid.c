#include "vt/grid.h"

#include <stdlib.h>
#include <string.h>

#include "vt/term.h"

void vt_grid_init(struct vt_grid *grid, int cols, int rows)
{
    *grid = (struct vt_grid){
        .lines = xcalloc(rows, sizeof *grid->lines),
        .storage = xcalloc(rows, sizeof *grid->storage),
        .cols = cols,
        .rows = rows,
    };
    for (int y = 0; y < rows; y++) {
        grid->storage[y].cols = cols;
        grid->lines[y] = &grid->storage[y];
    }
}

void vt_grid_free(struct vt_grid *grid)
{
    for (int y = 0; y < grid->rows; y++)
        vt_line_free(grid->lines[y]);
    free(grid->lines);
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
static void rotate_once(struct vt_line **lines, int count, uint32_t bg)
{
    struct vt_line *leaving = lines[0];
    vt_line_clear(leaving, bg);
    memmove(lines, lines + 1, (count - 1) * sizeof *lines);
    lines[count - 1] = leaving;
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

static void scroll_columns(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg)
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

void vt_grid_scroll(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg)
{
    int count = area.bottom - area.top;
    by = iclamp(by, -count, count);
    if (area.left > 0 || area.right < grid->cols)
        scroll_columns(grid, area, by, bg);
    else if (by == 1)
        rotate_once(grid->lines + area.top, count, bg);
    else
        rotate(grid->lines + area.top, count, by, bg);
}

void vt_grid_shift(struct vt_grid *grid, struct vt_area area, int by, uint32_t bg)
{
    for (int y = area.top; y < area.bottom; y++)
        vt_line_shift(grid->lines[y], area.left, area.right, by, bg);
}
