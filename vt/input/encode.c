/* Mouse events, focus and pastes. Keys are in encode_key.c. */
#include "vt/input/encode.h"

#include <utf8proc.h>

enum {
    MOUSE_MOTION = 32,
    MOUSE_OFFSET = 32,
    ARROWS_PER_NOTCH = 3
};

static bool is_wheel(const struct vt_mouse *mouse)
{
    return mouse->button >= VT_WHEEL_UP && mouse->button <= VT_WHEEL_RIGHT;
}

static bool mouse_wanted(enum vt_mouse_mode mode, const struct vt_mouse *mouse)
{
    if (mouse->action == VT_REPEAT)
        return mode == VT_MOUSE_MOVE || (mode == VT_MOUSE_DRAG && mouse->button != VT_BUTTON_NONE);
    if (mode == VT_MOUSE_X10)
        return mouse->action == VT_PRESS && mouse->button < VT_BUTTON_NONE;
    return mouse->action == VT_PRESS ? mouse->button != VT_BUTTON_NONE : !is_wheel(mouse);
}

static void wheel_as_arrows(const struct vt_modes *modes, const struct vt_mouse *mouse,
                            struct buf *out)
{
    if (mouse->action != VT_PRESS ||
        (mouse->button != VT_WHEEL_UP && mouse->button != VT_WHEEL_DOWN))
        return;
    struct vt_key arrow = {.code = mouse->button == VT_WHEEL_UP ? VT_KEY_UP : VT_KEY_DOWN};
    for (int i = 0; i < ARROWS_PER_NOTCH; i++)
        vt_encode_key(modes, &arrow, out);
}

/* The two oldest formats give each number one character, so large ones stop at the limit. */
static void mouse_characters(bool utf8, const int numbers[3], struct buf *out)
{
    buf_puts(out, "\033[M");
    for (int i = 0; i < 3; i++) {
        int value = imin(numbers[i] + MOUSE_OFFSET, utf8 ? 0x7ff : 0xff);
        if (utf8)
            out->len += utf8proc_encode_char(value, (uint8_t *)buf_room(out, 4));
        else
            buf_u8(out, value);
    }
}

void vt_encode_mouse(const struct vt_modes *modes, const struct vt_mouse *mouse, struct buf *out)
{
    if (modes->mouse == VT_MOUSE_OFF) {
        if (modes->alt_screen && modes->alt_scroll)
            wheel_as_arrows(modes, mouse, out);
        return;
    }
    if (!vt_mouse_valid(mouse) || !mouse_wanted(modes->mouse, mouse))
        return;

    bool release = mouse->action == VT_RELEASE, sgr = modes->mouse_format == VT_MOUSE_SGR;
    int x = mouse->x + 1, y = mouse->y + 1;
    int code = release && !sgr ? VT_BUTTON_NONE : mouse->button;
    if (modes->mouse != VT_MOUSE_X10)
        code |= (mouse->mods & (VT_SHIFT | VT_ALT | VT_CTRL)) << 2;
    if (mouse->action == VT_REPEAT)
        code |= MOUSE_MOTION;

    if (sgr)
        buf_printf(out, "\033[<%d;%d;%d%c", code, x, y, release ? 'm' : 'M');
    else if (modes->mouse_format == VT_MOUSE_URXVT)
        buf_printf(out, "\033[%d;%d;%dM", code + MOUSE_OFFSET, x, y);
    else
        mouse_characters(modes->mouse_format == VT_MOUSE_UTF8, (int[]){code, x, y}, out);
}

void vt_encode_focus(const struct vt_modes *modes, bool focused, struct buf *out)
{
    if (modes->focus_events)
        buf_puts(out, focused ? "\033[I" : "\033[O");
}

/*
 * Without ESC and C1 no terminator can be spelled, whatever the removal joins. The other controls
 * go too: Ctrl+C would make the tty discard the opening bracket, and the rest would be typed.
 */
static bool may_paste(int32_t code)
{
    return code >= 0xa0 || (code >= ' ' && code < 0x7f) || (code >= '\t' && code <= '\r');
}

void vt_encode_paste(const struct vt_modes *modes, const char *text, size_t len, struct buf *out)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (modes->bracketed_paste)
        buf_puts(out, "\033[200~");
    char *start = buf_room(out, len), *to = start;
    for (size_t at = 0, size; at < len; at += size) {
        int32_t code = bytes[at];
        ssize_t used = code < 0x80 ? 1 : utf8proc_iterate(bytes + at, zmin(len - at, 4), &code);
        size = used > 0 ? used : 1;
        if (!may_paste(used > 0 ? code : bytes[at]))
            continue;
        if (code == '\n' && !modes->bracketed_paste) {
            /* Unbracketed, a paste is typing, and a line ends with the Enter key. */
            if (at == 0 || bytes[at - 1] != '\r')
                *to++ = '\r';
            continue;
        }
        for (size_t i = 0; i < size; i++)
            *to++ = text[at + i];
    }
    out->len += to - start;
    if (modes->bracketed_paste)
        buf_puts(out, "\033[201~");
}
