#include "config.h"

#include "vt/query.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "vt/control.h"
#include "vt/mode.h"
#include "vt/sgr.h"
#include "vt/state.h"

#define CSI "\033["
#define DCS "\033P"
#define ST "\033\\"

enum {
    REPLY_MAX = 256
};

void vt_reply(struct vt *vt, const char *format, ...)
{
    char text[REPLY_MAX];
    va_list args;

    if (!vt->events.reply || vt->replied + sizeof text > VT_REPLIES_MAX)
        return;
    va_start(args, format);
    size_t len = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (len >= sizeof text)
        return;
    vt->replied += len;
    vt->events.reply(vt->context, text, len);
}

/* 0xRRGGBB, or negative for a colour that the outer terminal has not told. */
static int rgb_of(const struct vt *vt, uint32_t color)
{
    int index = (int)(color & 0xff);
    if (VT_IS_INDEXED(color) && index < 16)
        color = vt->outer.palette[index];
    else if (VT_IS_INDEXED(color) && index >= 232)
        return (8 + 10 * (index - 232)) * 0x010101;
    else if (VT_IS_INDEXED(color)) {
        static const uint8_t levels[] = {0, 95, 135, 175, 215, 255};
        index -= 16;
        return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
    }
    return VT_IS_RGB(color) ? (int)(color & 0xffffff) : -1;
}

static void reply_color(struct vt *vt, const char *prefix, int number, uint32_t color,
                        const char *terminator)
{
    int rgb = rgb_of(vt, color);
    if (rgb >= 0)
        vt_reply(vt, "\033]%s%d;rgb:%04x/%04x/%04x%s", prefix, number, (rgb >> 16) * 0x101,
                 (rgb >> 8 & 0xff) * 0x101, (rgb & 0xff) * 0x101, terminator);
}

void vt_query_palette(struct vt *vt, int index, const char *terminator)
{
    if (index >= 0 && index < 256)
        reply_color(vt, "4;", index, VT_INDEXED(index), terminator);
}

void vt_query_color(struct vt *vt, int command, const char *terminator)
{
    const struct vt_outer *outer = &vt->outer;
    uint32_t colors[] = {outer->fg, outer->bg, outer->cursor ? outer->cursor : outer->fg};
    if (command >= 10 && command <= 12)
        reply_color(vt, "", command, colors[command - 10], terminator);
}

enum vt_scheme vt_query_scheme(const struct vt *vt)
{
    int rgb = rgb_of(vt, vt->outer.bg);
    if (rgb < 0)
        return VT_SCHEME_UNKNOWN;
    int luma = 299 * (rgb >> 16) + 587 * (rgb >> 8 & 0xff) + 114 * (rgb & 0xff);
    return luma < 128 * 1000 ? VT_SCHEME_DARK : VT_SCHEME_LIGHT;
}

void vt_query_report_scheme(struct vt *vt)
{
    enum vt_scheme scheme = vt_query_scheme(vt);
    if (scheme != VT_SCHEME_UNKNOWN)
        vt_reply(vt, CSI "?997;%dn", (int)scheme);
}

static void report_status(struct vt *vt, bool private, int what)
{
    int x = vt->cursor.x + 1 - (vt->origin ? vt->margins.left : 0);
    int y = vt->cursor.y + 1 - (vt->origin ? vt->margins.top : 0);

    if (what == 6)
        vt_reply(vt, CSI "%s%d;%dR", private ? "?" : "", y, x);
    else if (what == 5 && !private)
        vt_reply(vt, CSI "0n");
    else if (what == 15 && private) /* no printer */
        vt_reply(vt, CSI "?13n");
    else if (what == 996 && private)
        vt_query_report_scheme(vt);
}

static void report_size(struct vt *vt, int what)
{
    unsigned width = vt->outer.cell_width, height = vt->outer.cell_height;
    if (what == 14 && width && height)
        vt_reply(vt, CSI "4;%u;%ut", height * vt->rows, width * vt->cols);
    else if (what == 16 && width && height)
        vt_reply(vt, CSI "6;%u;%ut", height, width);
    else if (what == 18 || what == 19)
        vt_reply(vt, CSI "%d;%d;%dt", what - 10, vt->rows, vt->cols);
}

void vt_query_csi(struct vt *vt, const struct vt_csi *csi, int name)
{
    int what = vt_param(csi, 0, 0);
    switch (name) {
    case 'c': /* a VT220 with selective erase, colour and a clipboard */
        if (!what)
            vt_reply(vt, CSI "?62;6;22;52c");
        break;
    case VT_CSI('>', 0, 'c'):
        if (!what)
            vt_reply(vt, CSI ">1;10;0c");
        break;
    case VT_CSI('=', 0, 'c'):
        if (!what)
            vt_reply(vt, DCS "!|00000000" ST);
        break;
    case VT_CSI('>', 0, 'q'):
        if (!what)
            vt_reply(vt, DCS ">|" PACKAGE_NAME "(" PACKAGE_VERSION ")" ST);
        break;
    case 'n':
    case VT_CSI('?', 0, 'n'):
        report_status(vt, csi->leader, what);
        break;
    case VT_CSI(0, '$', 'p'):
    case VT_CSI('?', '$', 'p'):
        vt_reply(vt, CSI "%s%d;%d$y", csi->leader ? "?" : "", what,
                 (int)vt_mode_state(vt, csi->leader, what));
        break;
    case VT_CSI('?', 0, 'u'):
        vt_reply(vt, CSI "?%du", vt->modes.kitty_flags);
        break;
    case VT_CSI('?', 0, 'm'):
        if (what == 4)
            vt_reply(vt, CSI ">4;%dm", vt->modes.other_keys);
        break;
    case 't':
        report_size(vt, what);
        break;
    }
}

/* DECRQSS. */
static void report_setting(struct vt *vt, const char *name)
{
    AUTO_BUF struct buf value = {0};
    if (strcmp(name, "m") == 0) {
        vt_sgr_describe(&vt->style, &value);
        buf_puts(&value, "m");
    } else if (strcmp(name, "r") == 0) {
        buf_printf(&value, "%d;%dr", vt->margins.top + 1, vt->margins.bottom);
    } else if (strcmp(name, "s") == 0) {
        buf_printf(&value, "%d;%ds", vt->margins.left + 1, vt->margins.right);
    } else if (strcmp(name, " q") == 0) {
        buf_printf(&value, "%d q", vt->cursor_shape);
    } else if (strcmp(name, "\"q") == 0) {
        buf_printf(&value, "%d\"q", vt->guarded);
    } else if (strcmp(name, "\"p") == 0) {
        buf_puts(&value, "62;1\"p");
    } else if (strcmp(name, ">4m") == 0) {
        buf_printf(&value, ">4;%dm", vt->modes.other_keys);
    }
    vt_reply(vt, DCS "%d$r%s" ST, value.len > 0, buf_str(&value));
}

/* What programs ask for because the terminfo entry does not say. A flag has no value. */
static const struct {
    const char *name, *value;
} capabilities[] = {
    {"TN", "xterm-256color"},
    {"name", "xterm-256color"},
    {"Co", "256"},
    {"colors", "256"},
    {"RGB", "8"},
    {"Tc", NULL},
    {"Su", NULL},
    {"bce", NULL},
    {"indn", CSI "%p1%dS"},
    {"Ms", "\033]52;%p1%s;%p2%s\a"},
    {"Se", CSI "0 q"},
    {"Ss", CSI "%p1%d q"},
    {"Smulx", CSI "4:%p1%dm"},
    {"Setulc", CSI "58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm"},
    {"Sync", CSI "?2026%?%p1%{1}%-%tl%eh%;"},
    {"setrgbf", CSI "38;2;%p1%d;%p2%d;%p3%dm"},
    {"setrgbb", CSI "48;2;%p1%d;%p2%d;%p3%dm"},
};

static char *to_hex(char *out, const char *text)
{
    for (; *text; text++) {
        *out++ = "0123456789ABCDEF"[*text >> 4];
        *out++ = "0123456789ABCDEF"[*text & 15];
    }
    *out = '\0';
    return out;
}

static bool report_capability(struct vt *vt, const char *hex, size_t len)
{
    for (size_t i = 0; i < COUNT(capabilities); i++) {
        char answer[REPLY_MAX];
        char *end = to_hex(answer, capabilities[i].name);
        if ((size_t)(end - answer) != len || strncasecmp(answer, hex, len) != 0)
            continue;
        if (capabilities[i].value) {
            *end = '=';
            to_hex(end + 1, capabilities[i].value);
        }
        vt_reply(vt, DCS "1+r%s" ST, answer);
        return true;
    }
    return false;
}

/* XTGETTCAP. As in xterm, the first unknown name ends the list. */
static void report_capabilities(struct vt *vt, const char *names)
{
    for (;; names++) {
        size_t len = strcspn(names, ";");
        if (!report_capability(vt, names, len)) {
            vt_reply(vt, DCS "0+r" ST);
            return;
        }
        names += len;
        if (!*names)
            return;
    }
}

void vt_query_dcs(struct vt *vt, const char *text)
{
    if (strncmp(text, "$q", 2) == 0)
        report_setting(vt, text + 2);
    else if (strncmp(text, "+q", 2) == 0)
        report_capabilities(vt, text + 2);
}
