#include "backend/base/text.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

static bool is_unsafe(utf8proc_int32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

void text_clean(const char *text, size_t len, const char *keep, struct buf *out)
{
    for (size_t at = 0; at < len;) {
        utf8proc_int32_t c;
        ssize_t size = utf8proc_iterate((const uint8_t *)text + at, len - at, &c);
        if (size > 0 && (!is_unsafe(c) || (c > 0 && c < 0x20 && strchr(keep, c))))
            buf_add(out, text + at, size);
        else
            buf_u8(out, '?');
        at += size > 0 ? size : 1;
    }
}

char *text_cleaned(const char *text)
{
    struct buf out = {0};
    text_clean(text, strlen(text), "", &out);
    return buf_take(&out);
}

bool text_is_clean(const char *text)
{
    AUTO_FREE char *clean = text_cleaned(text);
    return strcmp(clean, text) == 0;
}

size_t text_partial_tail(const char *text, size_t len)
{
    for (size_t back = 1; back <= 3 && back <= len; back++) {
        uint8_t byte = text[len - back];
        if ((byte & 0xc0) != 0x80)
            return (size_t)utf8proc_utf8class[byte] > back ? back : 0;
    }
    return 0;
}

char *text_trim(char *text)
{
    size_t len = strlen(text);
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        text[--len] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

enum {
    WORD_MAX = 64
};

static int edit_distance(const char *a, const char *b)
{
    int row[WORD_MAX + 1], len = (int)strnlen(b, WORD_MAX);
    for (int j = 0; j <= len; j++)
        row[j] = j;
    for (int i = 0; a[i] && i < WORD_MAX; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= len; j++) {
            int changed = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = imin(changed, imin(row[j], row[j - 1]) + 1);
        }
    }
    return row[len];
}

const char *text_nearest(const char *word, const char *const *choices)
{
    const char *nearest = NULL;
    int least = strlen(word) < 4 ? 2 : 3;
    for (; choices && *choices; choices++) {
        int distance = edit_distance(word, *choices);
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

void text_hex(const void *bytes, size_t len, struct buf *out)
{
    for (const uint8_t *at = bytes; len > 0; at++, len--) {
        buf_u8(out, "0123456789abcdef"[*at >> 4]);
        buf_u8(out, "0123456789abcdef"[*at & 0xf]);
    }
}
