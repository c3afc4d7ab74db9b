#include "tui/term/sgr.h"

#include <string.h>

enum {
    SGR_MAX = 128,
    FOREGROUND = 30,
    BACKGROUND = 40,
    UNDERLINE = 50,
    GREY_SPREAD = 40
};

static const struct {
    uint8_t attr, on, off;
} attr_codes[] = {
    {VT_BOLD, 1, 22},    {VT_DIM, 2, 22},     {VT_ITALIC, 3, 23}, {VT_BLINK, 5, 25},
    {VT_REVERSE, 7, 27}, {VT_CONCEAL, 8, 28}, {VT_STRIKE, 9, 29}, {VT_OVERLINE, 53, 55},
};

struct rgb {
    int r, g, b;
};

static int cube_level(int step)
{
    return step ? 55 + 40 * step : 0;
}

static int cube_step(int level)
{
    return level < 48 ? 0 : imax(1, (level - 35) / 40);
}

/* For a direct colour, or an index from 16 up. */
static struct rgb rgb_of(uint32_t color)
{
    int low = (int)(color & 0xff);
    if (VT_IS_RGB(color))
        return (struct rgb){(int)(color >> 16 & 0xff), (int)(color >> 8 & 0xff), low};
    if (low >= 232) {
        int grey = 8 + 10 * (low - 232);
        return (struct rgb){grey, grey, grey};
    }
    low -= 16;
    return (struct rgb){cube_level(low / 36), cube_level(low / 6 % 6), cube_level(low % 6)};
}

static int distance(struct rgb a, struct rgb b)
{
    return (a.r - b.r) * (a.r - b.r) + (a.g - b.g) * (a.g - b.g) + (a.b - b.b) * (a.b - b.b);
}

/* Never one of the first 16, which users change. */
static uint32_t nearest_of_256(struct rgb c)
{
    uint32_t cube = VT_INDEXED(16 + 36 * cube_step(c.r) + 6 * cube_step(c.g) + cube_step(c.b));
    uint32_t grey = VT_INDEXED(232 + iclamp(((c.r + c.g + c.b) / 3 - 3) / 10, 0, 23));
    return distance(c, rgb_of(grey)) < distance(c, rgb_of(cube)) ? grey : cube;
}

/* By hue, not by distance, which would turn a diff's pale red and green into the same grey. */
static int nearest_of_16(struct rgb c)
{
    int high = imax(c.r, imax(c.g, c.b)), low = imin(c.r, imin(c.g, c.b));
    int middle = (high + low) / 2;
    if (high - low < GREY_SPREAD)
        return middle < 56 ? 0 : middle < 160 ? 8 : middle < 232 ? 7 : 15;
    return (c.r > middle) | (c.g > middle) << 1 | (c.b > middle) << 2 | (high > 224) << 3;
}

static uint32_t degrade_color(uint32_t color, int colors, bool is_text)
{
    if (color == VT_DEFAULT || colors == 0)
        return VT_DEFAULT;
    if (colors >= 256)
        return colors == 256 && VT_IS_RGB(color) ? nearest_of_256(rgb_of(color)) : color;
    int index = color < VT_INDEXED(16) ? (int)(color & 15) : nearest_of_16(rgb_of(color));
    /* Grey text would vanish as black. */
    if (colors == 8 && index == 8 && is_text)
        return VT_INDEXED(7);
    return VT_INDEXED(index & (colors - 1));
}

struct vt_style sgr_degrade(const struct caps *caps, const struct vt_style *style)
{
    struct vt_style shown = {
        .fg = degrade_color(style->fg, caps->colors, true),
        .bg = degrade_color(style->bg, caps->colors, false),
        .attrs = style->attrs & caps->attrs,
        .underline = caps->underline_styles ? style->underline : style->underline != 0,
    };
    if (caps->underline_colors)
        shown.underline_color = degrade_color(style->underline_color, caps->colors, true);
    /* Two colours that became one would hide the text. */
    if (shown.fg == shown.bg && shown.fg != VT_DEFAULT && style->fg != style->bg &&
        caps->colors < 256)
        shown.fg = VT_INDEXED(shown.bg & 2 ? 0 : 7);
    return shown;
}

static char *put_parameter(char *to, unsigned number, char separator)
{
    to = put_decimal(to, number);
    *to++ = separator;
    return to;
}

static char *put_color(char *to, unsigned base, uint32_t color)
{
    unsigned low = color & 0xff;
    if (color == VT_DEFAULT)
        return put_parameter(to, base + 9, ';');
    if (base != UNDERLINE && color < VT_INDEXED(16))
        return put_parameter(to, low < 8 ? base + low : base + 60 + low - 8, ';');
    /* With colons, a terminal that does not know underline colours skips all the numbers. */
    char separator = base == UNDERLINE ? ':' : ';';
    to = put_parameter(to, base + 8, separator);
    to = put_parameter(to, VT_IS_RGB(color) ? 2 : 5, separator);
    if (VT_IS_RGB(color)) {
        if (base == UNDERLINE)
            *to++ = ':';
        to = put_parameter(to, color >> 16 & 0xff, separator);
        to = put_parameter(to, color >> 8 & 0xff, separator);
    }
    return put_parameter(to, low, ';');
}

static char *put_attrs(char *to, unsigned have, unsigned want)
{
    /* One code ends both bold and dim. */
    if (have & ~want & (VT_BOLD | VT_DIM)) {
        to = put_parameter(to, attr_codes[0].off, ';');
        have &= ~(VT_BOLD | VT_DIM);
    }
    for (size_t i = 0; i < COUNT(attr_codes); i++) {
        unsigned attr = attr_codes[i].attr;
        if ((have ^ want) & attr)
            to = put_parameter(to, want & attr ? attr_codes[i].on : attr_codes[i].off, ';');
    }
    return to;
}

/* Each parameter is followed by a semicolon. */
static char *put_difference(char *to, const struct vt_style *have, const struct vt_style *want)
{
    if (have->attrs != want->attrs)
        to = put_attrs(to, have->attrs, want->attrs);
    if (have->underline != want->underline) {
        if (want->underline > VT_UNDERLINE_SINGLE)
            to = put_parameter(put_parameter(to, 4, ':'), want->underline, ';');
        else
            to = put_parameter(to, want->underline ? 4 : 24, ';');
    }
    if (have->fg != want->fg)
        to = put_color(to, FOREGROUND, want->fg);
    if (have->bg != want->bg)
        to = put_color(to, BACKGROUND, want->bg);
    return to;
}

static bool turns_something_off(const struct vt_style *from, const struct vt_style *to)
{
    return from->attrs & ~to->attrs || (from->underline && !to->underline) ||
           (from->fg && !to->fg) || (from->bg && !to->bg) ||
           (from->underline_color && !to->underline_color);
}

/* Closes the parameters that follow `start`, which has room for the CSI. */
static size_t finish(char *start, char *end)
{
    if (end == start + 2)
        return 0;
    start[0] = '\033';
    start[1] = '[';
    end[-1] = 'm';
    return end - start;
}

/* The underline's colour has an SGR to itself, as some terminals take only 16 numbers in one. */
static size_t put_change(char *start, bool reset, const struct vt_style *have,
                         const struct vt_style *want)
{
    char *to = reset ? put_parameter(start + 2, 0, ';') : start + 2;
    size_t len = finish(start, put_difference(to, have, want));
    if (have->underline_color != want->underline_color)
        len += finish(start + len, put_color(start + len + 2, UNDERLINE, want->underline_color));
    return len;
}

void sgr_change(const struct vt_style *from, const struct vt_style *to, struct buf *out)
{
    static const struct vt_style plain;
    if (memcmp(from, to, sizeof *to) == 0)
        return;
    if (memcmp(to, &plain, sizeof *to) == 0) {
        buf_add(out, "\033[m", 3);
        return;
    }
    char *start = buf_room(out, SGR_MAX);
    size_t len = put_change(start, false, from, to);
    if (turns_something_off(from, to)) {
        char anew[SGR_MAX];
        size_t anew_len = put_change(anew, true, &plain, to);
        if (anew_len < len) {
            memcpy(start, anew, anew_len);
            len = anew_len;
        }
    }
    out->len += len;
}
