/* The one growable byte buffer, and the one bounds-checked reader for wire and stored data. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vt/mem.h"

/* All zeros is an empty buffer. Adding to it invalidates pointers into `data`. */
struct buf {
    char *data;
    size_t len, cap;
};
#define AUTO_BUF CLEANUP(buf_free)

void buf_free(struct buf *buf);
/* Room for `extra` bytes at the end. Fill some, then add their number to `len`. */
char *buf_room(struct buf *buf, size_t extra);
void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* Removes the first `len` bytes. */
void buf_drop(struct buf *buf, size_t len);
/* The content with a NUL after it, which `len` does not count. */
char *buf_str(struct buf *buf);
/* The same, but the caller owns it and the buffer is left empty. */
char *buf_take(struct buf *buf);
bool buf_equal(const struct buf *a, const struct buf *b);

void buf_u8(struct buf *buf, uint8_t value);
/* Little-endian. */
void buf_u32(struct buf *buf, uint32_t value);
/* LEB128. */
void buf_varint(struct buf *buf, uint64_t value);
/* A varint length, then the bytes. */
void buf_blob(struct buf *buf, const void *bytes, size_t len);

/* A read past the end or out of range gives zero and sets `bad` for good: check it once, last. */
struct reader {
    const uint8_t *at;
    size_t left;
    bool bad;
};

struct reader reader_of(const void *bytes, size_t len);
uint8_t reader_u8(struct reader *reader);
uint32_t reader_u32(struct reader *reader);
uint64_t reader_varint(struct reader *reader, uint64_t max);
/* Points into the input, or is NULL when that is too short. */
const void *reader_bytes(struct reader *reader, size_t len);
/* Points into the input. On failure it is "" with a length of zero. */
const char *reader_blob(struct reader *reader, size_t max, size_t *len);
