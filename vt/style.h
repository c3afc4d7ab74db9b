/* How a cell looks. These values travel in rows and checkpoints, so they are only added to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A colour is a kind in the top byte over a palette index or 0xRRGGBB. */
#define VT_DEFAULT 0u
#define VT_INDEXED(index) (1u << 24 | (uint32_t)(index))
#define VT_RGB(rgb) (2u << 24 | (uint32_t)(rgb))
#define VT_IS_INDEXED(color) ((color) >> 24 == 1)
#define VT_IS_RGB(color) ((color) >> 24 == 2)

enum vt_attr {
    VT_BOLD = 1 << 0,
    VT_DIM = 1 << 1,
    VT_ITALIC = 1 << 2,
    VT_BLINK = 1 << 3,
    VT_REVERSE = 1 << 4,
    VT_CONCEAL = 1 << 5,
    VT_STRIKE = 1 << 6,
    VT_OVERLINE = 1 << 7,
};

/* Numbered as in SGR 4:n. */
enum vt_underline {
    VT_UNDERLINE_NONE,
    VT_UNDERLINE_SINGLE,
    VT_UNDERLINE_DOUBLE,
    VT_UNDERLINE_CURLY,
    VT_UNDERLINE_DOTTED,
    VT_UNDERLINE_DASHED,
};

/* All zeros is the default. There is no padding, so memcmp compares two. */
struct vt_style {
    uint32_t fg, bg, underline_color;
    uint16_t attrs, underline;
};
_Static_assert(sizeof(struct vt_style) == 16, "a style has no padding");

/* What the user's real terminal looks like. VT_DEFAULT, or zero, is "not known". */
struct vt_outer {
    uint32_t fg, bg, cursor, palette[16];
    uint32_t cell_width, cell_height; /* pixels */
};
