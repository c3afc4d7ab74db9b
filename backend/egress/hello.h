/* The server name in a TLS ClientHello, for tunnels that are not intercepted. */
#pragma once

#include "backend/egress/host.h"

enum {
    HELLO_RECORD = 22, /* the first byte of a handshake */
    HELLO_MAX = 65536, /* with its records' headers */
};

enum hello_status {
    HELLO_MORE,
    HELLO_BAD, /* also: too long, or with more than one name, or a name that is no host's */
    HELLO_NAMELESS,
    HELLO_NAMED,
};

/* `bytes` is all that the client has sent so far. */
enum hello_status hello_read(const void *bytes, size_t len, struct host *name);
