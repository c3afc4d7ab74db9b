/* Framing, on every socket of ours: a 32-bit little-endian length, a type byte, the payload. */
#pragma once

#include "vt/buf.h"

enum {
    WIRE_HEADER = 5
};

enum wire_status {
    WIRE_FRAME,
    WIRE_MORE,
    WIRE_TOO_LONG
};

void wire_write(struct buf *out, uint8_t type, const void *payload, size_t len);
/* Takes one frame from `in` if it is all there. `payload` then points into the input. */
enum wire_status wire_read(struct reader *in, size_t max, uint8_t *type, struct reader *payload);
