#include "vt/input/keys.h"

#include <string.h>
#include <utf8proc.h>

#define F(number) (VT_KEY_F1 - 1 + (number))

/* The first row for a key is the one that is sent. */
static const struct vt_key_form forms[] = {
    {VT_KEY_UP, 1, 'A'},
    {VT_KEY_DOWN, 1, 'B'},
    {VT_KEY_RIGHT, 1, 'C'},
    {VT_KEY_LEFT, 1, 'D'},
    {VT_KEY_KP_BEGIN, 1, 'E'},
    {VT_KEY_END, 1, 'F'},
    {VT_KEY_HOME, 1, 'H'},
    {VT_KEY_INSERT, 2, '~'},
    {VT_KEY_DELETE, 3, '~'},
    {VT_KEY_PAGE_UP, 5, '~'},
    {VT_KEY_PAGE_DOWN, 6, '~'},
    {F(1), 1, 'P'},
    {F(2), 1, 'Q'},
    {F(3), 1, 'R'},
    {F(4), 1, 'S'},
    {F(5), 15, '~'},
    {F(6), 17, '~'},
    {F(7), 18, '~'},
    {F(8), 19, '~'},
    {F(9), 20, '~'},
    {F(10), 21, '~'},
    {F(11), 23, '~'},
    {F(12), 24, '~'},
    {F(13), 25, '~'},
    {F(14), 26, '~'},
    {F(15), 28, '~'},
    {F(16), 29, '~'},
    {F(17), 31, '~'},
    {F(18), 32, '~'},
    {F(19), 33, '~'},
    {F(20), 34, '~'},
    {VT_KEY_MENU, 29, '~'},
    {VT_KEY_HOME, 1, '~'},
    {VT_KEY_END, 4, '~'},
    {VT_KEY_HOME, 7, '~'},
    {VT_KEY_END, 8, '~'},
    {F(1), 11, '~'},
    {F(2), 12, '~'},
    {F(3), 13, '~'},
    {F(4), 14, '~'},
    {VT_KEY_KP_BEGIN, 1, 'G'},
};

/* From VT_KEY_KP_0 on. */
static const char keypad_finals[] = "pqrstuvwxynojmkMXl";

/* A script's letters, over the keys that carry them on its usual layout. */
static const struct {
    uint32_t first;
    const char *places;
} layouts[] = {
    {0x3b1, "abgdezhuiklmnjoprwstyfxcv"},                  /* Greek */
    {0x430, "f,dult;pbqrkvyjghcnea[wxio]sm'.z `  ' s]"},   /* Russian and Ukrainian */
    {0x5d0, "tcdsvuzjyhlfkonibxg;p.mera,"},                /* Hebrew */
    {0x621, "x  c zhfmje[po]`v.sawq'/uy      tr;glki,nd"}, /* Arabic */
};

const struct vt_key_form *vt_key_form(uint32_t code)
{
    for (size_t i = 0; i < COUNT(forms); i++)
        if (forms[i].code == code)
            return &forms[i];
    return NULL;
}

uint32_t vt_key_from_form(uint32_t number, char final)
{
    for (size_t i = 0; i < COUNT(forms); i++)
        if (forms[i].number == number && forms[i].final == final)
            return forms[i].code;
    return 0;
}

char vt_keypad_final(uint32_t code)
{
    uint32_t index = code - VT_KEY_KP_0;
    return index < sizeof keypad_finals ? keypad_finals[index] : '\0';
}

uint32_t vt_keypad_from_final(char final)
{
    const char *found = final ? strchr(keypad_finals, final) : NULL;
    return found ? VT_KEY_KP_0 + (found - keypad_finals) : 0;
}

bool vt_key_is_text(uint32_t code)
{
    if (code < 0xa0)
        return code >= ' ' && code < 0x7f;
    /* Surrogates stand for stray bytes, and private use starts with the function keys. */
    return code < 0xd800 || (code > 0xf8ff && code <= 0x10ffff);
}

uint32_t vt_key_us_shifted(uint32_t code)
{
    static const char plain[] = "`1234567890-=[]\\;',./";
    static const char shifted[] = "~!@#$%^&*()_+{}|:\"<>?";
    const char *found = code && code < 0x80 ? strchr(plain, (int)code) : NULL;
    return found ? (uint32_t)shifted[found - plain] : (uint32_t)utf8proc_toupper((int32_t)code);
}

uint32_t vt_key_symbol(const struct vt_key *key)
{
    if (!(key->mods & VT_SHIFT))
        return key->code;
    return key->shifted ? key->shifted : vt_key_us_shifted(key->code);
}

uint32_t vt_key_latin(const struct vt_key *key)
{
    uint32_t code = key->code;
    /* Greek and Hebrew put punctuation on Q and W. Other ASCII keys are AZERTY's or Dvorak's. */
    if ((key->base == 'q' && (code == ';' || code == '/')) || (key->base == 'w' && code == '\''))
        return key->base;
    if (code < 0x80 || !vt_key_is_text(code))
        return code;
    if (key->base)
        return key->base;
    for (size_t i = 0; i < COUNT(layouts); i++) {
        uint32_t index = code - layouts[i].first;
        if (index < strlen(layouts[i].places) && layouts[i].places[index] != ' ')
            return (uint32_t)layouts[i].places[index];
    }
    return code;
}
