#include "tui/term/charset.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "vt/mem.h"

enum {
    FIRST_HIGH = 0xa0
};

/* Multibyte sets convert no single byte, and so come down to ASCII. */
static void learn_high_bytes(struct charset *charset, const char *name)
{
    iconv_t converter = iconv_open("WCHAR_T", name);
    if (converter == (iconv_t)-1)
        return;
    for (size_t i = 0; i < COUNT(charset->high); i++) {
        char byte = (char)(FIRST_HIGH + i), *from = &byte, *to = (char *)&charset->high[i];
        size_t from_left = 1, to_left = sizeof charset->high[i];
        iconv(converter, &from, &from_left, &to, &to_left);
        iconv(converter, NULL, NULL, &to, &to_left);
    }
    iconv_close(converter);
}

void charset_init(struct charset *charset, const char *locale)
{
    const char *dot = strchr(locale, '.');
    const char *set = dot ? dot + 1 : locale;
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(set, "@"), set);

    *charset = (struct charset){0};
    charset->utf8 = strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "UTF8") == 0;
    charset->legacy = dot && name[0] && !charset->utf8;
    if (charset->legacy)
        learn_high_bytes(charset, name);
}

uint8_t charset_byte(const struct charset *charset, uint32_t code)
{
    if (code < 0x80)
        return code;
    for (size_t i = 0; i < COUNT(charset->high); i++)
        if (charset->high[i] == code)
            return FIRST_HIGH + i;
    return '?';
}

uint32_t charset_code(const struct charset *charset, uint8_t byte)
{
    return byte >= FIRST_HIGH ? charset->high[byte - FIRST_HIGH] : 0;
}
