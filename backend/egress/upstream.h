/* The user's own proxies, and which hosts go through them. */
#pragma once

#include "backend/base/js.h"
#include "backend/egress/host.h"

struct upstream {
    bool set;
    bool usable; /* if not, what would go through it fails, and does not go directly */
    bool secure; /* it is itself reached over TLS */
    struct host host;
    char *password, *token; /* NULL without credentials; the token is for Basic */
};

struct upstreams {
    struct upstream http, https;
    struct strv exceptions;
};

/* From "http", "https" and "no_proxy". */
void upstreams_read(json_object *json, struct upstreams *upstreams, struct strv *warnings);
void upstreams_free(struct upstreams *upstreams);
/* NULL for a direct connection. */
const struct upstream *upstream_for(const struct upstreams *upstreams, const struct host *host,
                                    bool secure);
/* Appends the Proxy-Authorization line, if there are credentials. */
void upstream_authorize(const struct upstream *upstream, struct buf *out);
