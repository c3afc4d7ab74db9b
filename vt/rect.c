#include "vt/rect.h"

#include "vt/state.h"
#include "vt/unicode.h"

static struct vt_area bounds_of(const struct vt *vt)
{
    return vt->origin ? vt->margins : vt_whole_screen(vt);
}

/* From four parameters, starting at `first`. It may be empty or inside out. */
static struct vt_area area_from(const struct vt *vt, const struct vt_csi *csi, int first)
{
    struct vt_area bounds = bounds_of(vt);
    return (struct vt_area){
        .top = bounds.top + vt_param(csi, first, 1) - 1,
        .left = bounds.left + vt_param(csi, first + 1, 1) - 1,
        .bottom = imin(bounds.top + vt_param(csi, first + 2, vt->rows), bounds.bottom),
        .right = imin(bounds.left + vt_param(csi, first + 3, vt->cols), bounds.right),
    };
}

static void fill(struct vt *vt, struct vt_area area, int letter)
{
    char letters[VT_MAX_COLS];
    int width = area.right - area.left;
    if (!vt_is_printable_ascii(letter))
        return;
    memset(letters, letter, width);
    for (int y = area.top; y < area.bottom; y++)
        vt_line_put_ascii(vt->screen->grid.lines[y], area.left, letters, width, &vt->pen);
}

static void copy_cells(struct vt_line *line, int x, struct vt_line *source, int from, int count)
{
    struct vt_cell cells[VT_MAX_COLS];
    memcpy(cells, vt_line_cells(source, from + count) + from, count * sizeof *cells);
    if (vt_cell_is_tail(&cells[0]))
        cells[0] = vt_cell_blank(VT_DEFAULT);
    if (vt_cell_width(&cells[count - 1]) == 2)
        cells[count - 1] = vt_cell_blank(VT_DEFAULT);
    memcpy(vt_line_open(line, x) + x, cells, count * sizeof *cells);
    vt_line_close(line, x + count);
}

static void copy(struct vt *vt, struct vt_area area, const struct vt_csi *csi)
{
    struct vt_line **lines = vt->screen->grid.lines;
    struct vt_area bounds = bounds_of(vt), to = area_from(vt, csi, 5);
    int rows = imin(area.bottom - area.top, bounds.bottom - to.top);
    int cols = imin(area.right - area.left, bounds.right - to.left);

    for (int i = 0; i < rows && cols > 0; i++) {
        int y = to.top > area.top ? rows - 1 - i : i;
        copy_cells(lines[to.top + y], to.left, lines[area.top + y], area.left, cols);
    }
}

void vt_rect_csi(struct vt *vt, const struct vt_csi *csi, char final)
{
    struct vt_area area = area_from(vt, csi, final == 'x');
    if (area.left >= area.right)
        return;
    if (final == 'x')
        fill(vt, area, csi->params[0]);
    else if (final == 'v')
        copy(vt, area, csi);
    else
        vt_grid_erase(&vt->screen->grid, area, final == '{', vt->style.bg);
}
