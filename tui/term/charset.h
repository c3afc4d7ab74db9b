/* The character set of the outer terminal, as the locale names it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a locale that names none, such as "C": text then passes as UTF-8. */
struct charset {
    bool utf8, legacy;
    uint32_t high[0x60]; /* for a legacy set, the characters of bytes 0xa0 and up, or 0 */
};

/* `locale` is a name such as "ru_RU.KOI8-R". It need not be installed. */
void charset_init(struct charset *charset, const char *locale);
/* For a legacy set: the byte for a character, or '?'. */
uint8_t charset_byte(const struct charset *charset, uint32_t code);
/* For a legacy set: the character for a byte from 0x80 up, or 0. */
uint32_t charset_code(const struct charset *charset, uint8_t byte);
