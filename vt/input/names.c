/* Key names: tmux's, and the spelled-out form that help texts use. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "vt/input/event.h"
#include "vt/input/keys.h"

static const struct {
    const char *prefix;
    unsigned mod;
} modifiers[] = {
    {"C-", VT_CTRL},    {"M-", VT_ALT},   {"S-", VT_SHIFT},     {"^", VT_CTRL},
    {"Ctrl+", VT_CTRL}, {"Alt+", VT_ALT}, {"Shift+", VT_SHIFT}, {"Super+", VT_SUPER},
    {"Ctrl-", VT_CTRL}, {"Alt-", VT_ALT}, {"Shift-", VT_SHIFT}, {"Super-", VT_SUPER},
};

static const struct {
    const char *name;
    uint32_t code;
} names[] = {
    {"Enter", VT_KEY_ENTER},
    {"Return", VT_KEY_ENTER},
    {"Tab", VT_KEY_TAB},
    {"Escape", VT_KEY_ESCAPE},
    {"Esc", VT_KEY_ESCAPE},
    {"Space", ' '},
    {"BSpace", VT_KEY_BACKSPACE},
    {"Backspace", VT_KEY_BACKSPACE},
    {"Up", VT_KEY_UP},
    {"Down", VT_KEY_DOWN},
    {"Left", VT_KEY_LEFT},
    {"Right", VT_KEY_RIGHT},
    {"Home", VT_KEY_HOME},
    {"End", VT_KEY_END},
    {"Insert", VT_KEY_INSERT},
    {"IC", VT_KEY_INSERT},
    {"Delete", VT_KEY_DELETE},
    {"Del", VT_KEY_DELETE},
    {"DC", VT_KEY_DELETE},
    {"PageUp", VT_KEY_PAGE_UP},
    {"PgUp", VT_KEY_PAGE_UP},
    {"PPage", VT_KEY_PAGE_UP},
    {"PageDown", VT_KEY_PAGE_DOWN},
    {"PgDn", VT_KEY_PAGE_DOWN},
    {"NPage", VT_KEY_PAGE_DOWN},
    {"Menu", VT_KEY_MENU},
    {"KPEnter", VT_KEY_KP_ENTER},
};

/* The length of the modifier that `name` starts with, which is added to `*mods`. */
static size_t take_modifier(const char *name, unsigned *mods)
{
    for (size_t i = 0; i < COUNT(modifiers); i++) {
        size_t len = strlen(modifiers[i].prefix);
        if (strncasecmp(name, modifiers[i].prefix, len) == 0 && name[len]) {
            *mods |= modifiers[i].mod;
            return len;
        }
    }
    return 0;
}

static uint32_t named_key(const char *name)
{
    static const char keypad[] = "0123456789./*-+";
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcasecmp(name, names[i].name) == 0)
            return names[i].code;
    if (strlen(name) == 3 && strncasecmp(name, "KP", 2) == 0 && strchr(keypad, name[2]))
        return VT_KEY_KP_0 + (strchr(keypad, name[2]) - keypad);
    if ((name[0] == 'F' || name[0] == 'f') && name[1] >= '1' && name[1] <= '9') {
        char *end;
        unsigned long number = strtoul(name + 1, &end, 10);
        if (!*end && number <= 35)
            return VT_KEY_F1 + number - 1;
    }
    return 0;
}

static uint32_t single_character(const char *name)
{
    int32_t code;
    ssize_t len = (ssize_t)strlen(name);
    bool whole = len && utf8proc_iterate((const uint8_t *)name, len, &code) == len;
    return whole && vt_key_is_text(code) ? code : 0;
}

bool vt_key_parse(const char *name, struct vt_key *key)
{
    unsigned mods = 0;
    bool spelled_out = false;
    for (size_t len; (len = take_modifier(name, &mods)) > 0; name += len)
        spelled_out |= len > 2;

    uint32_t code = single_character(name);
    if (code) {
        /* "Ctrl+Q" and "C-Q" name the key as its cap does. Only tmux's "M-X" means Shift. */
        if (spelled_out || mods & VT_CTRL)
            code = utf8proc_tolower((int32_t)code);
    } else if (strcasecmp(name, "BTab") == 0) {
        code = VT_KEY_TAB;
        mods |= VT_SHIFT;
    } else {
        code = named_key(name);
    }
    *key = vt_key_of(code, mods);
    return code != 0;
}
