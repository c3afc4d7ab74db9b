/* Undoes a Content-Encoding, piece by piece. */
#pragma once

#include "vt/buf.h"

enum decoding {
    DECODE_MORE, /* the stream has not ended yet */
    DECODE_ENDED,
    DECODE_BROKEN,
    DECODE_TOO_LARGE,
    DECODE_UNKNOWN, /* not gzip, deflate, zstd or br */
};

struct inflater;

/* Whether the header's value, which may be NULL, says that there is nothing to undo. */
bool decode_is_plain(const char *encoding);
/* `sink` gets at most `max` bytes in all. */
struct inflater *inflater_new(const char *encoding, size_t max,
                              void (*sink)(void *context, const char *bytes, size_t len),
                              void *context);
/* After a failure it does nothing more, and gives the same again. */
enum decoding inflater_feed(struct inflater *inflater, const char *bytes, size_t len);
/* NULL is allowed. */
void inflater_free(struct inflater *inflater);

/* Appends as much as could be decoded. */
enum decoding decode_all(const char *encoding, const char *bytes, size_t len, size_t max,
                         struct buf *out);
