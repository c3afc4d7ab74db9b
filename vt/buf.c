#include "vt/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

char *buf_room(struct buf *buf, size_t extra)
{
    if (!buf->data || buf->cap - buf->len < extra) {
        size_t needed = buf->len + extra;
        size_t doubled = buf->cap ? buf->cap * 2 : 64;
        if (needed < extra)
            abort();
        buf->cap = needed > doubled ? needed : doubled;
        buf->data = xrealloc(buf->data, buf->cap, 1);
    }
    return buf->data + buf->len;
}

void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    if (len == 0)
        return;
    memcpy(buf_room(buf, len), bytes, len);
    buf->len += len;
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t room = 64;;) {
        va_list args;
        va_start(args, format);
        int len = vsnprintf(buf_room(buf, room), room, format, args);
        va_end(args);
        if (len < 0)
            return;
        if ((size_t)len < room) {
            buf->len += len;
            return;
        }
        room = (size_t)len + 1;
    }
}

void buf_drop(struct buf *buf, size_t len)
{
    len = zmin(len, buf->len);
    buf->len -= len;
    if (len && buf->len)
        memmove(buf->data, buf->data + len, buf->len);
}

char *buf_str(struct buf *buf)
{
    *buf_room(buf, 1) = '\0';
    return buf->data;
}

char *buf_take(struct buf *buf)
{
    char *text = buf_str(buf);
    *buf = (struct buf){0};
    return text;
}

bool buf_equal(const struct buf *a, const struct buf *b)
{
    return a->len == b->len && (a->len == 0 || memcmp(a->data, b->data, a->len) == 0);
}

void buf_u8(struct buf *buf, uint8_t value)
{
    *buf_room(buf, 1) = (char)value;
    buf->len++;
}

void buf_u32(struct buf *buf, uint32_t value)
{
    uint8_t bytes[] = {value, value >> 8, value >> 16, value >> 24};
    buf_add(buf, bytes, sizeof bytes);
}

void buf_varint(struct buf *buf, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buf_u8(buf, value | 0x80);
    buf_u8(buf, value);
}

void buf_blob(struct buf *buf, const void *bytes, size_t len)
{
    buf_varint(buf, len);
    buf_add(buf, bytes, len);
}

struct reader reader_of(const void *bytes, size_t len)
{
    return (struct reader){.at = bytes ? bytes : "", .left = len};
}

const void *reader_bytes(struct reader *reader, size_t len)
{
    if (reader->bad || len > reader->left) {
        reader->bad = true;
        reader->left = 0;
        return NULL;
    }
    reader->at += len;
    reader->left -= len;
    return reader->at - len;
}

uint8_t reader_u8(struct reader *reader)
{
    const uint8_t *byte = reader_bytes(reader, 1);
    return byte ? *byte : 0;
}

uint32_t reader_u32(struct reader *reader)
{
    const uint8_t *b = reader_bytes(reader, 4);
    return b ? b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24 : 0;
}

uint64_t reader_varint(struct reader *reader, uint64_t max)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (!reader->bad && value <= max)
            return value;
        break;
    }
    reader->bad = true;
    reader->left = 0;
    return 0;
}

const char *reader_blob(struct reader *reader, size_t max, size_t *len)
{
    *len = reader_varint(reader, max);
    const char *bytes = reader_bytes(reader, *len);
    if (!bytes)
        *len = 0;
    return bytes ? bytes : "";
}
