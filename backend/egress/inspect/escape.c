#include "backend/egress/inspect/escape.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <string.h>
#include <utf8proc.h>

/* One escape, or one byte. It is never longer than what it was read from. */
struct unit {
    uint8_t bytes[4];
    size_t len, read;
};

/* -1 unless there are that many hexadecimal digits. */
static int read_hex(const char *text, size_t len, size_t digits)
{
    int value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (i >= len || !isxdigit((unsigned char)text[i]))
            return -1;
        value = value * 16 + (text[i] <= '9' ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10);
    }
    return value;
}

static size_t count_backslashes(const char *text, size_t len)
{
    size_t run = 0;
    while (run < len && text[run] == '\\')
        run++;
    return run;
}

/* The value of a \uXXXX at `*at`, which then moves past it; or -1. */
static int read_utf16(const char *text, size_t len, size_t *at)
{
    size_t u = *at + count_backslashes(text + *at, len - *at);
    int value = u > *at && u < len && text[u] == 'u' ? read_hex(text + u + 1, len - u - 1, 4) : -1;
    if (value >= 0)
        *at = u + 5;
    return value;
}

static struct unit read_backslashes(const char *text, size_t len)
{
    static const char letters[] = "nrtbf\"/", meanings[] = "\n\r\t\b\f\"/";
    size_t run = count_backslashes(text, len);
    const char *letter = run < len && text[run] ? strchr(letters, text[run]) : NULL;
    if (letter)
        return (struct unit){{meanings[letter - letters]}, 1, run + 1};
    struct unit unit = {0};
    int code = read_utf16(text, len, &unit.read);
    if (code < 0)
        return (struct unit){{'\\'}, 1, run};
    size_t after = unit.read;
    int low = code >> 10 == 0xd800 >> 10 ? read_utf16(text, len, &after) : -1;
    if (low >= 0xdc00 && low <= 0xdfff) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        unit.read = after;
    }
    unit.len = utf8proc_encode_char(code, unit.bytes);
    return unit;
}

static struct unit read_unit(const char *text, size_t len, unsigned escapes)
{
    if (*text == '\\' && escapes & ESCAPE_BACKSLASH)
        return read_backslashes(text, len);
    int byte = *text == '%' && escapes & ESCAPE_PERCENT ? read_hex(text + 1, len - 1, 2) : -1;
    if (byte >= 0)
        return (struct unit){{byte}, 1, 3};
    return (struct unit){{*text == '+' && escapes & ESCAPE_PLUS ? ' ' : *text}, 1, 1};
}

/* How many bytes are known to stand for themselves. */
static size_t plain_run(const char *text, size_t len, unsigned escapes)
{
    if (escapes != ESCAPE_BACKSLASH)
        return 0;
    const char *backslash = memchr(text, '\\', len);
    return backslash ? (size_t)(backslash - text) : len;
}

void escape_undo(const char *text, size_t len, unsigned escapes, struct buf *out)
{
    char *to = buf_room(out, len + sizeof(struct unit));
    for (size_t at = 0; at < len;) {
        size_t run = plain_run(text + at, len - at, escapes);
        to = mempcpy(to, text + at, run);
        at += run;
        if (at == len)
            break;
        struct unit unit = read_unit(text + at, len - at, escapes);
        memcpy(to, unit.bytes, sizeof unit.bytes);
        to += unit.len;
        at += unit.read;
    }
    out->len = to - out->data;
}

size_t escape_locate(struct escape_walk *walk, size_t undone)
{
    while (walk->undone < undone && walk->at < walk->len) {
        const char *text = walk->text + walk->at;
        size_t left = walk->len - walk->at;
        size_t run = plain_run(text, zmin(left, undone - walk->undone), walk->escapes);
        struct unit unit =
            run ? (struct unit){.len = run, .read = run} : read_unit(text, left, walk->escapes);
        walk->at += unit.read;
        walk->undone += unit.len;
    }
    return walk->at;
}

void escape_percent(const char *text, size_t len, const char *keep, struct buf *out)
{
    for (size_t i = 0; i < len; i++) {
        unsigned char byte = text[i];
        if ((isascii(byte) && isalnum(byte)) || (byte && strchr(keep, byte)))
            buf_u8(out, byte);
        else
            buf_printf(out, "%%%02X", byte);
    }
}

void escape_base64(const char *bytes, size_t len, struct buf *out)
{
    uint8_t *room = (uint8_t *)buf_room(out, len / 3 * 4 + 5);
    out->len += EVP_EncodeBlock(room, (const uint8_t *)bytes, (int)len);
}
