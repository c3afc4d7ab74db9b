/* Makes each part of a flow fit for the audit: without secrets, bounded, and valid UTF-8. */
#pragma once

#include "backend/base/js.h"
#include "backend/egress/inspect/finder.h"

enum {
    SCRUB_TEXT_MAX = 1 << 20, /* of a body or a message */
    SCRUB_BINARY_MAX = 64 << 10,
};

struct scrub {
    struct finder *finder;
    struct strv headers, parameters; /* the names that the user has listed */
};

struct scrub_body {
    const char *type, *encoding; /* NULL for none */
    const char *bytes;
    size_t len;
    uint64_t size; /* of all that passed, of which `bytes` is the start */
    bool broken_off;
    bool binary; /* whatever it looks like */
};

/* The caller frees each result. */
char *scrub_line(const struct scrub *scrub, const char *text);
char *scrub_url(const struct scrub *scrub, const char *url);
char *scrub_header(const struct scrub *scrub, const char *name, const char *value);
/* Sets "size" and "text", with "encoding" if that is base64, and "comment" if it is not whole. */
void scrub_body(const struct scrub *scrub, const struct scrub_body *body, json_object *record);
