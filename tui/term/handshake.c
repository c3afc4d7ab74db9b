#include "tui/term/handshake.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "tui/term/outer.h"

#include "vt/term.h"

enum {
    BASE_KITTY_FLAGS = VT_KITTY_DISAMBIGUATE | VT_KITTY_ALTERNATES,
    MODE_SET = 1,
    MODE_RESET = 2,
    CELL_PIXELS_MAX = 1000,
    ROUNDS_MAX = 8,
};

static void compose_farewell(struct handshake *handshake, bool end_graphemes)
{
    const struct caps *caps = &handshake->caps;
    char text[sizeof handshake->farewell] = "";
    /* The kitty flags belong to a screen, so they are popped before it is left. */
    snprintf(text, sizeof text, "\033\\%s%s%s\033[m\033[?7h\033[?25h\033>\033[r%s%s%s",
             caps->xterm_like ? "\033]8;;\033\\\033[?2026l\033[?69l\033[<u\033[>4m\033[?2031l"
                                "\033[?1004l\033[?1003l\033[?1002l\033[?1000l\033[?1006l"
                                "\033[23;0t"
                              : "",
             "\033[?2004l", caps->cursor_shapes ? "\033[0 q" : "",
             end_graphemes ? "\033[?2027l" : "", caps->alt_screen ? "" : "\033[H\033[2J",
             caps->alt_screen ? "\033[?1049l" : "");
    memcpy(handshake->farewell, text, sizeof text);
}

void handshake_fence(struct handshake *handshake, struct buf *out)
{
    buf_puts(out, "\033[c");
    handshake->unanswered++;
}

static void ask_colors(struct handshake *handshake, struct buf *out)
{
    buf_puts(out, "\033]10;?\033\\\033]11;?\033\\\033]12;?\033\\");
    for (size_t i = 0; i < COUNT(handshake->colors.palette); i++)
        buf_printf(out, "\033]4;%zu;?\033\\", i);
    handshake_fence(handshake, out);
}

void handshake_ask_cell_size(struct handshake *handshake, struct buf *out)
{
    if (!handshake->colors.cell_width || handshake->unanswered >= ROUNDS_MAX)
        return;
    buf_puts(out, "\033[16t");
    handshake_fence(handshake, out);
}

void handshake_greet(struct handshake *handshake, struct buf *out)
{
    compose_farewell(handshake, false);
    if (handshake->caps.alt_screen)
        buf_puts(out, "\033[?1049h");
    buf_puts(out, "\033[?7h\033[4l\033(B\033[?2004h");
    buf_puts(out, handshake->app_keypad ? "\033=" : "\033>");
    if (!handshake->caps.xterm_like)
        return;
    buf_puts(out, "\033[22;0t\033[?1000h\033[?1002h\033[?1006h\033[?1004h\033[?2031h");
    if (handshake->all_motion)
        buf_puts(out, "\033[?1003h");
    buf_printf(out, "\033[>4;2m\033[>%uu", handshake->kitty_flags | BASE_KITTY_FLAGS);
    buf_puts(out, "\033[?u\033[?2026$p\033[?2027$p\033[?69$p\033[>q\033[16t");
    ask_colors(handshake, out);
}

static void take_mode(struct handshake *handshake, uint32_t mode, uint32_t state, struct buf *out)
{
    bool changeable = state == MODE_SET || state == MODE_RESET;
    if (mode == 2026) {
        handshake->caps.synchronized = changeable;
    } else if (mode == 69) {
        handshake->caps.side_margins = changeable;
    } else if (mode == 2027 && state == MODE_RESET) {
        /* Panes measure whole graphemes, so a terminal that does the same draws them best. */
        compose_farewell(handshake, true);
        buf_puts(out, "\033[?2027h");
    }
}

static unsigned take_value(uint32_t *known, uint32_t value)
{
    bool changed = *known != value;
    *known = value;
    return changed ? HANDSHAKE_NEW_COLORS : 0;
}

unsigned handshake_take_reply(struct handshake *handshake, const struct input *reply,
                              struct buf *out)
{
    struct vt_outer *colors = &handshake->colors;
    uint32_t which = reply->which, value = reply->value;
    switch (reply->kind) {
    case INPUT_ATTRIBUTES:
        handshake->unanswered = imax(handshake->unanswered - 1, 0);
        handshake->answers = true;
        return 0;
    case INPUT_KITTY_FLAGS:
        handshake->kitty = value & VT_KITTY_DISAMBIGUATE;
        return 0;
    case INPUT_MODE:
        take_mode(handshake, which, value, out);
        return 0;
    case INPUT_COLOR:
        return take_value(which == 10   ? &colors->fg
                          : which == 11 ? &colors->bg
                                        : &colors->cursor,
                          value);
    case INPUT_PALETTE:
        return which < COUNT(colors->palette) ? take_value(&colors->palette[which], value) : 0;
    case INPUT_CELL_SIZE:
        if (which > CELL_PIXELS_MAX || value > CELL_PIXELS_MAX)
            return 0;
        return take_value(&colors->cell_width, which) | take_value(&colors->cell_height, value);
    case INPUT_SCHEME:
        if (handshake->unanswered < ROUNDS_MAX)
            ask_colors(handshake, out);
        return 0;
    case INPUT_NAME:
        if (!caps_learn_name(&handshake->caps, reply->text, reply->len))
            return 0;
        return HANDSHAKE_REPAINT | HANDSHAKE_NEW_COLORS;
    default:
        return 0;
    }
}

void handshake_follow_modes(struct handshake *handshake, const struct vt_modes *modes,
                            struct buf *out)
{
    unsigned flags = modes->kitty_flags & (VT_KITTY_EVENTS | VT_KITTY_ALL_KEYS);
    bool all_motion = modes->mouse == VT_MOUSE_MOVE;
    /* Once every key is a sequence, only its text tells what it types. */
    if (flags & VT_KITTY_ALL_KEYS)
        flags |= VT_KITTY_TEXT;

    if (handshake->caps.xterm_like && flags != handshake->kitty_flags)
        buf_printf(out, "\033[=%uu", flags | BASE_KITTY_FLAGS);
    /* Ending one mouse mode ends them all. */
    if (handshake->caps.xterm_like && all_motion != handshake->all_motion)
        buf_puts(out, all_motion ? "\033[?1003h" : "\033[?1003l\033[?1000h\033[?1002h");
    if (modes->app_keypad != handshake->app_keypad)
        buf_puts(out, modes->app_keypad ? "\033=" : "\033>");
    handshake->kitty_flags = flags;
    handshake->all_motion = all_motion;
    handshake->app_keypad = modes->app_keypad;
}

static void add_text(const struct charset *charset, const char *text, struct buf *out)
{
    for (size_t at = 0, len = strnlen(text, VT_TITLE_MAX); at < len;) {
        int32_t code;
        ssize_t used = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(len - at), &code);
        bool printable = used > 0 && code >= ' ' && (code < 0x7f || code >= 0xa0);
        /* To a terminal that does not read UTF-8, a continuation byte may be the terminator. */
        if (printable && !charset->utf8)
            buf_u8(out, charset_byte(charset, code));
        else if (printable)
            buf_add(out, text + at, used);
        at += used > 0 ? used : 1;
    }
}

void handshake_set_title(const struct handshake *handshake, const char *title, struct buf *out)
{
    if (!handshake->caps.xterm_like)
        return;
    buf_puts(out, "\033]2;");
    add_text(&handshake->caps.charset, title, out);
    buf_puts(out, "\033\\");
}

void handshake_notify(const struct handshake *handshake, unsigned ways, const char *title,
                      const char *body, struct buf *out)
{
    static const char *const forms[][2] = {{"9;", ": "}, {"99;;", ": "}, {"777;notify;", ";"}};
    const struct caps *caps = &handshake->caps;
    if (ways & OUTER_NOTIFY_BEST)
        ways |= 1U << caps->notifications;
    for (size_t i = 0; caps->xterm_like && i < COUNT(forms); i++) {
        if (!(ways & 1U << i))
            continue;
        /* tmux passes it on only when it is wrapped, and only with allow-passthrough. */
        buf_printf(out, "%s\033]%s", caps->in_tmux ? "\033Ptmux;\033" : "", forms[i][0]);
        add_text(&caps->charset, title, out);
        buf_puts(out, forms[i][1]);
        add_text(&caps->charset, body, out);
        buf_puts(out, caps->in_tmux ? "\a\033\\" : "\a");
    }
}

void handshake_set_clipboard(const struct handshake *handshake, const char *bytes, size_t len,
                             struct buf *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!handshake->caps.xterm_like)
        return;
    buf_puts(out, "\033]52;c;");
    for (size_t at = 0; at < len; at += 3) {
        size_t count = zmin(len - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(uint8_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buf_u8(out, i <= count ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    buf_puts(out, "\033\\");
}
