/* Facts about keys that encoding and decoding share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vt/input/event.h"

/* A function key is CSI number ; modifiers final. The number is 1 unless the final is '~'. */
struct vt_key_form {
    uint32_t code;
    uint8_t number;
    char final;
};

/* The form that xterm sends, or NULL. */
const struct vt_key_form *vt_key_form(uint32_t code);
/* The key that xterm, rxvt or the Linux console means by a form, or 0. */
uint32_t vt_key_from_form(uint32_t number, char final);

/* What follows SS3 for a key of the application keypad, and the reverse. Both give 0 for none. */
char vt_keypad_final(uint32_t code);
uint32_t vt_keypad_from_final(char final);

/* Whether a key's code is a character that can be typed. */
bool vt_key_is_text(uint32_t code);
/* The character on a text key, with Shift applied. */
uint32_t vt_key_symbol(const struct vt_key *key);
/* For a key of a non-Latin layout, the key at its place on a US one. Otherwise, its own code. */
uint32_t vt_key_latin(const struct vt_key *key);
/* What Shift makes of an ASCII key on a US layout. */
uint32_t vt_key_us_shifted(uint32_t code);
