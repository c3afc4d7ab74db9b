#include "backend/proto/wire.h"

void wire_write(struct buf *out, uint8_t type, const void *payload, size_t len)
{
    buf_u32(out, len);
    buf_u8(out, type);
    buf_add(out, payload, len);
}

enum wire_status wire_read(struct reader *in, size_t max, uint8_t *type, struct reader *payload)
{
    struct reader rest = *in;
    size_t len = reader_u32(&rest);
    if (len > max)
        return WIRE_TOO_LONG;
    *type = reader_u8(&rest);
    const void *bytes = reader_bytes(&rest, len);
    if (!bytes)
        return WIRE_MORE;
    *payload = reader_of(bytes, len);
    *in = rest;
    return WIRE_FRAME;
}
