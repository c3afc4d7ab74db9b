/* UTF-8, and what each code point does to the cell under the cursor. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "vt/buf.h"

enum {
    VT_CODE_POINTS = 0x110000,
    VT_REPLACEMENT = 0xfffd,
};

/* The low two bits are the width of a code point that stands alone. */
enum vt_class {
    VT_CLASS_WIDTH = 3,
    VT_CLASS_EMOJI = 1 << 2,     /* joins a cluster that ends in a zero-width joiner */
    VT_CLASS_MARK = 1 << 3,      /* joins any cluster */
    VT_CLASS_SKIN = 1 << 4,      /* joins an emoji */
    VT_CLASS_FLAG_HALF = 1 << 5, /* joins another */
    VT_CLASS_IGNORED = 1 << 6,   /* controls and invisible formatting */
};

/* Zero where nothing has been looked up yet, so only the pages in use take memory. */
extern uint8_t vt_class_cache[VT_CODE_POINTS];
unsigned vt_class_look_up(uint32_t code);

static inline unsigned vt_class_of(uint32_t code)
{
    unsigned known = vt_class_cache[code];
    return known ? known : vt_class_look_up(code);
}

static inline bool vt_is_printable_ascii(unsigned byte)
{
    return byte - 0x20 < 0x5f;
}

/* The number of printable ASCII bytes at the start, found eight at a time. */
static inline size_t vt_ascii_span(const uint8_t *bytes, size_t len)
{
    const uint64_t each = 0x0101010101010101;
    size_t span = 0;
    for (; span + 8 <= len; span += 8) {
        uint64_t word;
        memcpy(&word, bytes + span, 8);
        word = le64toh(word);
        uint64_t others = (word | (word + each) | ~(word + each * 0x60)) & each * 0x80;
        if (others)
            return span + __builtin_ctzll(others) / 8;
    }
    while (span < len && vt_is_printable_ascii(bytes[span]))
        span++;
    return span;
}

/*
 * The length of the first code point; 0 when the bytes end inside it, which utf8proc cannot tell
 * from an error; or minus the number of bytes to replace. `len` is at least 1.
 */
static inline int vt_utf8_decode(const uint8_t *bytes, size_t len, uint32_t *code)
{
    unsigned lead = bytes[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return -1;
    int size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    /* The second byte's range excludes overlong forms, surrogates and what lies past U+10FFFF. */
    unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    *code &= 0x7f >> size;
    for (int i = 1; i < size; i++, low = 0x80, high = 0xbf) {
        if ((size_t)i == len)
            return 0;
        if (bytes[i] < low || bytes[i] > high)
            return -i;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return size;
}

/* The width that a cluster has once `code` joins it, or 0 when `code` does not join it. */
int vt_cluster_join(const char *text, size_t len, int width, uint32_t code);

/* Appends whole, visible characters of `text` while `out` stays within `max` bytes. */
void vt_clean_text(struct buf *out, const char *text, size_t len, size_t max);
