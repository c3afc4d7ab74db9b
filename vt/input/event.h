/* Keys and mouse events, apart from any encoding. The values travel on the wire. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vt/buf.h"

/* Keys are numbered as in the kitty protocol; those it gives no number use its unassigned ones. */
enum vt_key_code {
    VT_KEY_TAB = 9,
    VT_KEY_ENTER = 13,
    VT_KEY_ESCAPE = 27,
    VT_KEY_BACKSPACE = 127,
    VT_KEY_INSERT = 57348,
    VT_KEY_DELETE,
    VT_KEY_LEFT,
    VT_KEY_RIGHT,
    VT_KEY_UP,
    VT_KEY_DOWN,
    VT_KEY_PAGE_UP,
    VT_KEY_PAGE_DOWN,
    VT_KEY_HOME,
    VT_KEY_END,
    VT_KEY_CAPS_LOCK,
    VT_KEY_SCROLL_LOCK,
    VT_KEY_NUM_LOCK,
    VT_KEY_MENU = 57363,
    VT_KEY_F1,           /* to F35 */
    VT_KEY_KP_0 = 57399, /* to 9, then . / * - + */
    VT_KEY_KP_ENTER = 57414,
    VT_KEY_KP_LEFT = 57417, /* then the other keys that move, in the order above */
    VT_KEY_KP_BEGIN = 57427,
    VT_KEY_LEFT_SHIFT = 57441, /* the first of the modifiers */
    VT_KEY_LEVEL5_SHIFT = 57454,
    /* Plus a byte from 0x80 up that is not UTF-8. No character has these numbers. */
    VT_KEY_BYTE = 0xdc00,
};

/* The flags of the kitty keyboard protocol. */
enum vt_kitty_flag {
    VT_KITTY_DISAMBIGUATE = 1 << 0,
    VT_KITTY_EVENTS = 1 << 1,
    VT_KITTY_ALTERNATES = 1 << 2,
    VT_KITTY_ALL_KEYS = 1 << 3,
    VT_KITTY_TEXT = 1 << 4,
};

enum vt_mod {
    VT_SHIFT = 1 << 0,
    VT_ALT = 1 << 1,
    VT_CTRL = 1 << 2,
    VT_SUPER = 1 << 3,
    VT_HYPER = 1 << 4,
    VT_META = 1 << 5,
    VT_CAPS_LOCK = 1 << 6,
    VT_NUM_LOCK = 1 << 7,
    VT_LOCKS = VT_CAPS_LOCK | VT_NUM_LOCK,
    /* With any of these a key is a command and types nothing. */
    VT_CHORD = VT_ALT | VT_CTRL | VT_SUPER | VT_HYPER | VT_META,
};

enum vt_action {
    VT_PRESS,
    VT_REPEAT, /* for the mouse: motion */
    VT_RELEASE,
};

struct vt_key {
    uint32_t code;    /* the key without Shift: a code point, a vt_key_code, or 0 for bare text */
    uint32_t shifted; /* the same key with Shift, or 0 when not known */
    uint32_t base;    /* the key at this place on a US layout, or 0 when the same or not known */
    uint8_t mods, action;
    char text[18]; /* what it types, as NUL-terminated UTF-8; often empty */
};

enum vt_button {
    VT_BUTTON_LEFT,
    VT_BUTTON_MIDDLE,
    VT_BUTTON_RIGHT,
    VT_BUTTON_NONE,
    VT_WHEEL_UP = 64,
    VT_WHEEL_DOWN,
    VT_WHEEL_LEFT,
    VT_WHEEL_RIGHT,
    VT_BUTTON_BACK = 128, /* and three more */
};

struct vt_mouse {
    int x, y; /* from 0 */
    uint8_t button, mods, action;
};

/* The press that gives `symbol`, a character or a vt_key_code. A capital implies Shift. */
struct vt_key vt_key_of(uint32_t symbol, unsigned mods);
/* Reads names such as "Enter", "C-c", "S-Enter", "M-g", "F5", "Ctrl+Q" and "%". */
bool vt_key_parse(const char *name, struct vt_key *key);
/* Whether `pressed` is the parsed key `bound`, in any encoding and layout. No release is. */
bool vt_key_matches(const struct vt_key *pressed, const struct vt_key *bound);
/* The character that `key` types into a text field, or 0. */
uint32_t vt_key_char(const struct vt_key *key);
/* Shift, Control and their kind, pressed alone. */
bool vt_key_is_modifier(const struct vt_key *key);

/* The key with a keypad key replaced by its twin on the main keyboard. */
struct vt_key vt_key_without_keypad(const struct vt_key *key);
/* Whether the event is safe to encode. */
bool vt_key_valid(const struct vt_key *key);
bool vt_mouse_valid(const struct vt_mouse *mouse);

/* The wire form. Reading sets in->bad unless the event is safe to encode. */
void vt_key_write(const struct vt_key *key, struct buf *out);
void vt_key_read(struct reader *in, struct vt_key *key);
void vt_mouse_write(const struct vt_mouse *mouse, struct buf *out);
void vt_mouse_read(struct reader *in, struct vt_mouse *mouse);
