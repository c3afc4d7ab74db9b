/* Reaches an approved host: resolves it, checks the answers, connects, and shakes hands. */
#pragma once

#include "backend/egress/proxy.h"

enum dial_mode {
    DIAL_TUNNEL, /* for bytes that are not ours */
    DIAL_HTTP,
    DIAL_HTTPS,
};

struct dial_result {
    struct stream *stream; /* NULL on failure. Set its `ready` and `context`. */
    /* With DIAL_HTTP: the stream leads to this proxy, and requests must be written for it. */
    const struct upstream *relay;
    int status; /* 403, 502 or 504 */
    const char *why;
};

struct dial;

/* `route` may be NULL. `done` is called once, never from in here; the dial is gone by then. */
struct dial *dial_start(struct proxy *proxy, const struct host *host, const struct route *route,
                        enum dial_mode mode,
                        void (*done)(void *context, const struct dial_result *result),
                        void *context);
/* NULL is allowed. */
void dial_cancel(struct dial *dial);
