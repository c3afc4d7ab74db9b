#include "vt/sgr.h"

#include "vt/state.h"

static const struct {
    uint8_t set, clear;
} attr_changes[] = {
    [1] = {VT_BOLD, 0},      [2] = {VT_DIM, 0},     [3] = {VT_ITALIC, 0},
    [5] = {VT_BLINK, 0},     [6] = {VT_BLINK, 0},   [7] = {VT_REVERSE, 0},
    [8] = {VT_CONCEAL, 0},   [9] = {VT_STRIKE, 0},  [22] = {0, VT_BOLD | VT_DIM},
    [23] = {0, VT_ITALIC},   [25] = {0, VT_BLINK},  [27] = {0, VT_REVERSE},
    [28] = {0, VT_CONCEAL},  [29] = {0, VT_STRIKE}, [53] = {VT_OVERLINE, 0},
    [55] = {0, VT_OVERLINE},
};

/* Reads what follows 38, 48 or 58, and returns how many parameters that was. */
static inline int read_color(const int *params, int count, uint32_t *color)
{
    if (count >= 2 && params[0] == 5) {
        if (params[1] < 256)
            *color = VT_INDEXED(params[1]);
        return 2;
    }
    if (count >= 4 && params[0] == 2) {
        if ((params[1] | params[2] | params[3]) < 256)
            *color = VT_RGB(params[1] << 16 | params[2] << 8 | params[3]);
        return 4;
    }
    return count && (params[0] == 2 || params[0] == 5) ? count : imin(count, 1);
}

static inline uint32_t *color_of(struct vt_style *style, int code)
{
    return code == 38 ? &style->fg : code == 48 ? &style->bg : &style->underline_color;
}

static inline bool takes_color(int code)
{
    return code == 38 || code == 48 || code == 58;
}

/* A parameter and its `count` colon-separated parts. */
static void apply_parts(struct vt_style *style, int code, const int *parts, int count)
{
    if (code == 4 && parts[0] <= VT_UNDERLINE_DASHED)
        style->underline = parts[0];
    else if (takes_color(code) && parts[0] == 2 && count > 4) /* a colour space comes first */
        read_color((int[]){2, parts[2], parts[3], parts[4]}, 4, color_of(style, code));
    else if (takes_color(code))
        read_color(parts, count, color_of(style, code));
}

static inline void apply(struct vt_style *style, int code)
{
    switch (code) {
    case 0:
        *style = (struct vt_style){0};
        break;
    case 4:
        style->underline = VT_UNDERLINE_SINGLE;
        break;
    case 21:
        style->underline = VT_UNDERLINE_DOUBLE;
        break;
    case 24:
        style->underline = VT_UNDERLINE_NONE;
        break;
    case 30 ... 37:
        style->fg = VT_INDEXED(code - 30);
        break;
    case 40 ... 47:
        style->bg = VT_INDEXED(code - 40);
        break;
    case 90 ... 97:
        style->fg = VT_INDEXED(code - 90 + 8);
        break;
    case 100 ... 107:
        style->bg = VT_INDEXED(code - 100 + 8);
        break;
    case 39:
    case 49:
    case 59:
        *color_of(style, code - 1) = VT_DEFAULT;
        break;
    default:
        if (code < (int)COUNT(attr_changes))
            style->attrs = (style->attrs | attr_changes[code].set) & ~attr_changes[code].clear;
    }
}

void vt_sgr(struct vt *vt, const struct vt_csi *csi)
{
    struct vt_style *style = &vt->style;
    uint32_t underline_color = style->underline_color;

    for (int i = 0; i < csi->count;) {
        int code = csi->params[i++];
        uint64_t colons = csi->colons >> (i - 1) >> 1;
        if (colons & 1) {
            int parts = __builtin_ctzll(~colons);
            apply_parts(style, code, csi->params + i, parts);
            i += parts;
        } else if (takes_color(code)) {
            i += read_color(csi->params + i, csi->count - i, color_of(style, code));
        } else {
            apply(style, code);
        }
    }
    vt->pen.look = vt_look_of(style, vt->guarded);
    if (style->underline_color != underline_color)
        vt_renew_pen(vt);
}

/* `base` is 30, 40 or 50. */
static void describe_color(uint32_t color, int base, struct buf *out)
{
    int value = (int)(color & 0xffffff);
    if (VT_IS_RGB(color))
        buf_printf(out, ";%d;2;%d;%d;%d", base + 8, value >> 16, value >> 8 & 255, value & 255);
    else if (color && (value >= 16 || base == 50))
        buf_printf(out, ";%d;5;%d", base + 8, value);
    else if (color)
        buf_printf(out, ";%d", value < 8 ? base + value : base + 60 + value - 8);
}

void vt_sgr_describe(const struct vt_style *style, struct buf *out)
{
    unsigned attrs = style->attrs;
    buf_puts(out, "0");
    for (int code = 1; attrs && code < (int)COUNT(attr_changes); code++) {
        if (attrs & attr_changes[code].set)
            buf_printf(out, ";%d", code);
        attrs &= ~attr_changes[code].set;
    }
    if (style->underline == VT_UNDERLINE_SINGLE)
        buf_puts(out, ";4");
    else if (style->underline)
        buf_printf(out, ";4:%d", style->underline);
    describe_color(style->fg, 30, out);
    describe_color(style->bg, 40, out);
    describe_color(style->underline_color, 50, out);
}
