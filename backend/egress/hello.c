#include "backend/egress/hello.h"

enum {
    CLIENT_HELLO = 1,
    SERVER_NAME = 0,
    RECORD_MAX = 16384,
    VERSION_AND_RANDOM = 34,
};

static size_t read_number(struct reader *in, int width)
{
    size_t number = 0;
    while (width-- > 0)
        number = number << 8 | reader_u8(in);
    return number;
}

/* A length, then that many bytes. */
static struct reader read_vector(struct reader *in, int width)
{
    size_t len = read_number(in, width);
    const void *bytes = reader_bytes(in, len);
    return in->bad ? (struct reader){.bad = true} : reader_of(bytes, len);
}

static bool read_name(struct reader *extension, struct host *host)
{
    struct reader list = read_vector(extension, 2);
    uint8_t type = reader_u8(&list);
    struct reader name = read_vector(&list, 2);
    return !name.bad && type == 0 && list.left == 0 && extension->left == 0 &&
           host_parse((const char *)name.at, name.left, host);
}

static enum hello_status read_hello(struct reader *in, struct host *name)
{
    reader_bytes(in, VERSION_AND_RANDOM);
    read_vector(in, 1); /* the session */
    read_vector(in, 2); /* ciphers */
    read_vector(in, 1); /* compression */
    if (!in->bad && in->left == 0)
        return HELLO_NAMELESS;
    struct reader extensions = read_vector(in, 2);
    bool named = false;
    while (extensions.left > 0 && !extensions.bad) {
        size_t type = read_number(&extensions, 2);
        struct reader extension = read_vector(&extensions, 2);
        if (type != SERVER_NAME)
            continue;
        if (named || !read_name(&extension, name))
            return HELLO_BAD;
        named = true;
    }
    return extensions.bad || in->left > 0 ? HELLO_BAD : named ? HELLO_NAMED : HELLO_NAMELESS;
}

enum hello_status hello_read(const void *bytes, size_t len, struct host *name)
{
    AUTO_BUF struct buf message = {0};
    struct reader in = reader_of(bytes, zmin(len, HELLO_MAX));
    /* A hello may be spread over any number of records. */
    while (in.left > 0) {
        if (reader_u8(&in) != HELLO_RECORD)
            return HELLO_BAD;
        size_t version = read_number(&in, 2), size = read_number(&in, 2);
        if (!in.bad && (version >> 8 != 3 || size == 0 || size > RECORD_MAX))
            return HELLO_BAD;
        const void *record = reader_bytes(&in, size);
        if (in.bad)
            break;
        buf_add(&message, record, size);

        struct reader whole = reader_of(message.data, message.len);
        if (reader_u8(&whole) != CLIENT_HELLO)
            return HELLO_BAD;
        struct reader hello = read_vector(&whole, 3);
        if (!hello.bad)
            return whole.left > 0 ? HELLO_BAD : read_hello(&hello, name);
    }
    return len >= HELLO_MAX ? HELLO_BAD : HELLO_MORE;
}
