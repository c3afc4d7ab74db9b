/* Keys in the three encodings: legacy, xterm's modifyOtherKeys and the kitty protocol. */
#include <string.h>
#include <utf8proc.h>

#include "vt/input/encode.h"
#include "vt/input/keys.h"

enum {
    ESC = 0x1b,
    NO_CONTROL = -1
};

static void add_character(struct buf *out, uint32_t code)
{
    out->len += utf8proc_encode_char((int32_t)code, (uint8_t *)buf_room(out, 4));
}

static bool types_text(const struct vt_key *key)
{
    return key->text[0] && (!key->code || !(key->mods & VT_CHORD));
}

static bool is_stray_byte(uint32_t code)
{
    return (code & ~0xffu) == VT_KEY_BYTE;
}

/* Enter, Tab and Backspace: they stay usable in a shell that a program left in kitty mode. */
static bool is_line_key(uint32_t code)
{
    return code == VT_KEY_ENTER || code == VT_KEY_TAB || code == VT_KEY_BACKSPACE;
}

/* The byte that Control makes of a text key. */
static int control_byte(const struct vt_key *key)
{
    static const char symbols[] = " 2345678/?~`-";
    static const char bytes[] = {0, 0, 27, 28, 29, 30, 31, 127, 31, 127, 30, 0, 31};
    uint32_t symbol = vt_key_latin(key);
    if (symbol == key->code)
        symbol = vt_key_symbol(key);
    if (symbol >= 0x80)
        return NO_CONTROL;
    const char *found = strchr(symbols, (int)symbol);
    if (found)
        return bytes[found - symbols];
    return symbol >= '@' ? (int)(symbol & 0x1f) : NO_CONTROL;
}

/* xterm has one modifier beyond Control, which it calls Meta. */
static unsigned xterm_mods(unsigned mods)
{
    return (mods & (VT_SHIFT | VT_ALT | VT_CTRL)) |
           (mods & (VT_SUPER | VT_HYPER | VT_META) ? VT_SUPER : 0);
}

static void legacy_function_key(const struct vt_modes *modes, const struct vt_key_form *form,
                                unsigned mods, struct buf *out)
{
    if (mods)
        buf_printf(out, "\033[%u;%u%c", form->number, mods + 1, form->final);
    else if (form->final == '~')
        buf_printf(out, "\033[%u~", form->number);
    else
        buf_printf(out, "\033%c%c", modes->app_cursor || form->final >= 'P' ? 'O' : '[',
                   form->final);
}

/* Level 1 takes the keys whose modifiers legacy bytes would lose, and level 2 takes them all. */
static bool wants_other_key(int level, const struct vt_key *key, unsigned mods)
{
    if (!level || !mods || (key->code == VT_KEY_TAB && mods == VT_SHIFT))
        return false;
    if (vt_key_is_text(key->code) && mods == VT_SHIFT)
        return level > 1 && key->code == ' ';
    if (level > 1 || mods & VT_SUPER)
        return true;
    if (vt_key_is_text(key->code))
        return mods & VT_CTRL && control_byte(key) == NO_CONTROL;
    return mods != VT_ALT && key->code != VT_KEY_BACKSPACE;
}

static void other_key(const struct vt_key *key, unsigned mods, struct buf *out)
{
    uint32_t symbol = vt_key_is_text(key->code) ? vt_key_symbol(key) : key->code;
    uint32_t latin = vt_key_latin(key);
    /* This form has no room for the US key, and Ctrl+C must work on any layout. */
    if (mods & VT_CTRL && latin != key->code)
        symbol = mods & VT_SHIFT ? vt_key_us_shifted(latin) : latin;
    buf_printf(out, "\033[27;%u;%u~", mods + 1, symbol);
}

static void legacy_bytes(const struct vt_modes *modes, const struct vt_key *key, unsigned mods,
                         struct buf *out)
{
    /* A shortcut that the desktop let through must not type its letter. */
    if (mods & VT_SUPER)
        return;
    if (mods & VT_ALT)
        buf_u8(out, ESC);
    if (key->code == VT_KEY_ENTER)
        buf_puts(out, modes->newline ? "\r\n" : "\r");
    else if (key->code == VT_KEY_TAB && mods & VT_SHIFT)
        buf_puts(out, "\033[Z");
    else if (key->code == VT_KEY_BACKSPACE && mods & VT_CTRL)
        buf_u8(out, '\b');
    else if (!vt_key_is_text(key->code))
        buf_u8(out, key->code);
    else if (mods & VT_CTRL && control_byte(key) != NO_CONTROL)
        buf_u8(out, control_byte(key));
    else
        add_character(out, vt_key_symbol(key));
}

static void encode_legacy(const struct vt_modes *modes, const struct vt_key *pressed,
                          struct buf *out)
{
    struct vt_key key = vt_key_without_keypad(pressed);
    unsigned mods = xterm_mods(key.mods);
    bool has_bytes = key.code && (key.code < 0x80 || vt_key_is_text(key.code));
    char keypad = vt_keypad_final(pressed->code);
    const struct vt_key_form *form;

    if (has_bytes && wants_other_key(modes->other_keys, &key, mods))
        other_key(&key, mods, out);
    else if (types_text(&key))
        buf_puts(out, key.text);
    else if (keypad && modes->app_keypad && !mods && !(key.mods & VT_NUM_LOCK))
        buf_printf(out, "\033O%c", keypad);
    else if (has_bytes)
        legacy_bytes(modes, &key, mods, out);
    else if ((form = vt_key_form(key.code)))
        legacy_function_key(modes, form, mods, out);
}

/* The protocol keeps the legacy forms up to F12, but for F3, which looks like a cursor report. */
static const struct vt_key_form *kitty_form(uint32_t code)
{
    static const struct vt_key_form f3 = {VT_KEY_F1 + 2, 13, '~'};
    if (code == f3.code)
        return &f3;
    const struct vt_key_form *form = vt_key_form(code);
    return form && form->number <= 24 ? form : NULL;
}

static void kitty_alternates(const struct vt_key *key, struct buf *out)
{
    uint32_t shifted = vt_key_symbol(key);
    uint32_t base = key->base ? key->base : vt_key_latin(key);
    if (shifted != key->code)
        buf_printf(out, ":%u", shifted);
    if (base != key->code)
        buf_printf(out, "%s:%u", shifted != key->code ? "" : ":", base);
}

static void kitty_text(const char *text, struct buf *out)
{
    int32_t code;
    for (char mark = ';'; *text; mark = ':') {
        text += utf8proc_iterate((const uint8_t *)text, -1, &code);
        buf_printf(out, "%c%d", mark, code);
    }
}

static void kitty_sequence(unsigned flags, const struct vt_key *key, struct buf *out)
{
    const struct vt_key_form *form = kitty_form(key->code);
    unsigned mods = flags & VT_KITTY_ALL_KEYS ? key->mods : key->mods & ~VT_LOCKS;
    bool action = flags & VT_KITTY_EVENTS && key->action != VT_PRESS;
    bool text = flags & VT_KITTY_TEXT && types_text(key) && key->action != VT_RELEASE;

    buf_puts(out, "\033[");
    if (!form || form->final == '~' || mods || action || text)
        buf_printf(out, "%u", form ? form->number : key->code);
    if (flags & VT_KITTY_ALTERNATES && vt_key_is_text(key->code))
        kitty_alternates(key, out);
    if (mods || action || text)
        buf_u8(out, ';');
    if (mods || action)
        buf_printf(out, "%u", mods + 1);
    if (action)
        buf_printf(out, ":%u", key->action + 1u);
    if (text)
        kitty_text(key->text, out);
    buf_u8(out, form ? form->final : 'u');
}

/* Whether, under these flags, the event is one that has a kitty sequence. */
static bool wants_kitty(unsigned flags, const struct vt_key *key)
{
    bool release = key->action == VT_RELEASE;
    if (is_stray_byte(key->code) || (release && !(flags & VT_KITTY_EVENTS)))
        return false;
    if (flags & VT_KITTY_ALL_KEYS)
        return key->code || (flags & VT_KITTY_TEXT && !release);
    if (!key->code || vt_key_is_modifier(key))
        return false;
    if (is_line_key(key->code) && (release || !(key->mods & ~VT_LOCKS)))
        return false;
    if (release)
        return true;
    if (types_text(key) || (vt_key_is_text(key->code) && !(key->mods & VT_CHORD)))
        return false;
    return flags & VT_KITTY_DISAMBIGUATE || (flags & VT_KITTY_EVENTS && key->action == VT_REPEAT);
}

void vt_encode_key(const struct vt_modes *modes, const struct vt_key *key, struct buf *out)
{
    if (!vt_key_valid(key))
        return;
    if (wants_kitty(modes->kitty_flags, key)) {
        kitty_sequence(modes->kitty_flags, key, out);
    } else if (key->action != VT_RELEASE) {
        struct vt_modes legacy = *modes;
        /* Programs ask for both protocols, and then expect only the better one. */
        if (modes->kitty_flags & (VT_KITTY_DISAMBIGUATE | VT_KITTY_ALL_KEYS))
            legacy.other_keys = 0;
        if (is_stray_byte(key->code))
            legacy_bytes(&legacy, key, key->mods & VT_ALT, out);
        else
            encode_legacy(&legacy, key, out);
    }
}
