/* The little of URLs that a proxy needs. */
#pragma once

#include "backend/egress/host.h"

struct url {
    bool secure;
    struct host host;
    const char *user; /* "NAME:PASSWORD", still encoded; NULL for none */
    size_t user_len;
    const char *rest; /* empty, or from the "/" or "?" on */
};

/* An absolute http or https URL. `url` points into `text`. */
bool url_parse(const char *text, struct url *url);
/* Each appends. */
void url_decode(const char *text, size_t len, struct buf *out);
void url_encode(const char *text, struct buf *out);
/* Whether the path is one at which the usual model APIs take a prompt. */
bool url_is_model_api(const char *path);

static inline unsigned url_default_port(bool secure)
{
    return secure ? 443 : 80;
}
