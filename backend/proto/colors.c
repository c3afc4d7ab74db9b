#include "backend/proto/colors.h"

enum {
    CELL_PIXELS_MAX = 1000
};

static uint32_t checked_color(int64_t value)
{
    return value >= VT_RGB(0) && value <= VT_RGB(0xffffff) ? (uint32_t)value : VT_DEFAULT;
}

static uint32_t checked_pixels(int64_t value)
{
    return value > 0 && value <= CELL_PIXELS_MAX ? (uint32_t)value : 0;
}

void colors_assume(struct vt_outer *colors)
{
    static const uint32_t palette[] = {0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
                                       0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
                                       0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
    *colors = (struct vt_outer){
        .fg = VT_RGB(palette[7]), .bg = VT_RGB(palette[0]), .cursor = VT_RGB(palette[7])};
    for (size_t i = 0; i < COUNT(palette); i++)
        colors->palette[i] = VT_RGB(palette[i]);
}

void colors_write(const struct vt_outer *colors, json_object *message)
{
    json_object *palette = json_object_new_array();
    for (size_t i = 0; i < COUNT(colors->palette); i++)
        json_object_array_add(palette, json_object_new_int64(colors->palette[i]));
    js_set(message, "palette", palette);
    js_set_int(message, "fg", colors->fg);
    js_set_int(message, "bg", colors->bg);
    js_set_int(message, "cursor", colors->cursor);
    js_set_int(message, "cell_width", colors->cell_width);
    js_set_int(message, "cell_height", colors->cell_height);
}

void colors_read(json_object *message, struct vt_outer *colors)
{
    *colors = (struct vt_outer){.fg = checked_color(js_int(message, "fg", 0)),
                                .bg = checked_color(js_int(message, "bg", 0)),
                                .cursor = checked_color(js_int(message, "cursor", 0)),
                                .cell_width = checked_pixels(js_int(message, "cell_width", 0)),
                                .cell_height = checked_pixels(js_int(message, "cell_height", 0))};
    json_object *palette = js_get(message, "palette");
    for (size_t i = 0; i < zmin(js_len(palette), COUNT(colors->palette)); i++)
        colors->palette[i] =
            checked_color(json_object_get_int64(json_object_array_get_idx(palette, i)));
}
