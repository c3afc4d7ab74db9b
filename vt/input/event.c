#include "vt/input/event.h"

#include <string.h>
#include <utf8proc.h>

#include "vt/input/keys.h"

enum {
    CODE_MAX = 0x10ffff,
    COORDINATE_MAX = 0xffff
};

struct vt_key vt_key_of(uint32_t symbol, unsigned mods)
{
    struct vt_key key = {.code = symbol, .mods = mods};
    if (!vt_key_is_text(symbol))
        return key;
    uint32_t lower = utf8proc_tolower((int32_t)symbol);
    if (lower != symbol) {
        key.code = lower;
        key.mods |= VT_SHIFT;
    }
    if (key.mods & VT_SHIFT)
        symbol = key.shifted = lower != symbol ? symbol : vt_key_us_shifted(symbol);
    if (!(mods & VT_CHORD))
        utf8proc_encode_char((int32_t)symbol, (uint8_t *)key.text);
    return key;
}

struct vt_key vt_key_without_keypad(const struct vt_key *key)
{
    static const char symbols[] = "0123456789./*-+\r=,";
    static const uint32_t moves[] = {
        VT_KEY_LEFT,      VT_KEY_RIGHT, VT_KEY_UP,  VT_KEY_DOWN,   VT_KEY_PAGE_UP,
        VT_KEY_PAGE_DOWN, VT_KEY_HOME,  VT_KEY_END, VT_KEY_INSERT, VT_KEY_DELETE,
    };
    struct vt_key twin = *key;
    if (key->code >= VT_KEY_KP_0 && key->code < VT_KEY_KP_LEFT)
        twin.shifted = twin.code = (uint32_t)symbols[key->code - VT_KEY_KP_0];
    else if (key->code >= VT_KEY_KP_LEFT && key->code < VT_KEY_KP_BEGIN)
        twin.code = moves[key->code - VT_KEY_KP_LEFT];
    return twin;
}

uint32_t vt_key_char(const struct vt_key *key)
{
    if (key->action == VT_RELEASE || key->mods & VT_CHORD)
        return 0;
    int32_t first;
    if (key->text[0] && utf8proc_iterate((const uint8_t *)key->text, -1, &first) > 0)
        return first;
    struct vt_key twin = vt_key_without_keypad(key);
    return vt_key_is_text(twin.code) ? vt_key_symbol(&twin) : 0;
}

bool vt_key_is_modifier(const struct vt_key *key)
{
    return (key->code >= VT_KEY_CAPS_LOCK && key->code <= VT_KEY_NUM_LOCK) ||
           (key->code >= VT_KEY_LEFT_SHIFT && key->code <= VT_KEY_LEVEL5_SHIFT);
}

/* One number for a key however it was encoded: Shift+5 and "%" are the same. */
static uint64_t identity(const struct vt_key *key)
{
    struct vt_key twin = vt_key_without_keypad(key);
    uint32_t symbol = twin.code;
    unsigned mods = twin.mods & ~VT_LOCKS;
    uint32_t typed = vt_key_char(&twin);
    if (symbol != ' ' && (typed || vt_key_is_text(symbol))) {
        symbol = typed ? typed : vt_key_symbol(&twin);
        if (symbol != twin.code || (uint32_t)utf8proc_toupper((int32_t)symbol) == symbol)
            mods &= ~VT_SHIFT;
    }
    return (uint64_t)mods << 32 | symbol;
}

bool vt_key_matches(const struct vt_key *pressed, const struct vt_key *bound)
{
    if (pressed->action == VT_RELEASE)
        return false;
    if (identity(pressed) == identity(bound))
        return true;
    uint32_t latin = vt_key_latin(pressed);
    /* Punctuation that types itself is not the letter at its place. */
    if (latin == pressed->code || (pressed->code < 0x80 && !(pressed->mods & VT_CHORD)))
        return false;
    struct vt_key moved = vt_key_of(latin, pressed->mods);
    return identity(&moved) == identity(bound);
}

static bool text_valid(const char *text, size_t size)
{
    size_t len = strnlen(text, size);
    if (len == size)
        return false;
    for (size_t at = 0; at < len;) {
        int32_t code;
        ssize_t used = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(len - at), &code);
        if (used <= 0 || code < ' ' || (code >= 0x7f && code < 0xa0))
            return false;
        at += used;
    }
    return true;
}

static bool code_valid(uint32_t code)
{
    return vt_key_is_text(code) || code == VT_KEY_TAB || code == VT_KEY_ENTER ||
           code == VT_KEY_ESCAPE || code == VT_KEY_BACKSPACE ||
           (code >= VT_KEY_BYTE + 0x80 && code <= VT_KEY_BYTE + 0xff) ||
           (code >= VT_KEY_INSERT && code <= VT_KEY_LEVEL5_SHIFT);
}

bool vt_key_valid(const struct vt_key *key)
{
    return (key->code ? code_valid(key->code) : key->text[0] != '\0') &&
           (!key->shifted || vt_key_is_text(key->shifted)) &&
           (!key->base || vt_key_is_text(key->base)) && key->action <= VT_RELEASE &&
           text_valid(key->text, sizeof key->text);
}

bool vt_mouse_valid(const struct vt_mouse *mouse)
{
    unsigned group = mouse->button & ~3u;
    return (group == 0 || group == VT_WHEEL_UP || group == VT_BUTTON_BACK) &&
           mouse->action <= VT_RELEASE && mouse->x >= 0 && mouse->x <= COORDINATE_MAX &&
           mouse->y >= 0 && mouse->y <= COORDINATE_MAX;
}

void vt_key_write(const struct vt_key *key, struct buf *out)
{
    buf_varint(out, key->code);
    buf_varint(out, key->shifted);
    buf_varint(out, key->base);
    buf_u8(out, key->mods);
    buf_u8(out, key->action);
    buf_blob(out, key->text, strnlen(key->text, sizeof key->text - 1));
}

void vt_key_read(struct reader *in, struct vt_key *key)
{
    *key = (struct vt_key){0};
    key->code = reader_varint(in, CODE_MAX);
    key->shifted = reader_varint(in, CODE_MAX);
    key->base = reader_varint(in, CODE_MAX);
    key->mods = reader_u8(in);
    key->action = reader_u8(in);
    size_t len;
    const char *text = reader_blob(in, sizeof key->text - 1, &len);
    memcpy(key->text, text, len);
    if (!vt_key_valid(key) || strlen(key->text) != len)
        in->bad = true;
}

void vt_mouse_write(const struct vt_mouse *mouse, struct buf *out)
{
    /* A drag may leave the pane on any side. */
    buf_varint(out, iclamp(mouse->x, 0, COORDINATE_MAX));
    buf_varint(out, iclamp(mouse->y, 0, COORDINATE_MAX));
    buf_u8(out, mouse->button);
    buf_u8(out, mouse->mods);
    buf_u8(out, mouse->action);
}

void vt_mouse_read(struct reader *in, struct vt_mouse *mouse)
{
    mouse->x = (int)reader_varint(in, COORDINATE_MAX);
    mouse->y = (int)reader_varint(in, COORDINATE_MAX);
    mouse->button = reader_u8(in);
    mouse->mods = reader_u8(in);
    mouse->action = reader_u8(in);
    if (!vt_mouse_valid(mouse))
        in->bad = true;
}
