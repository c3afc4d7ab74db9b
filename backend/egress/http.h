/* Reads one HTTP/1 message at a time from a stream, with llhttp; and writes its parts anew. */
#pragma once

#include <llhttp.h>

#include "backend/egress/stream.h"

enum {
    HTTP_HEAD_MAX = 65536,
    HTTP_FIELDS_MAX = 256,
};

enum http_step {
    STEP_WAIT,
    STEP_HEAD,
    STEP_BODY,
    STEP_END,    /* there may be some body as well */
    STEP_CLOSED, /* the stream ended before the message began */
    STEP_BAD,
};

struct field {
    char *name, *value;
};

struct http {
    /* From STEP_HEAD on. */
    const char *method;
    int status;
    char *line; /* a request's target, or a response's reason */
    struct field *fields;
    size_t field_count;
    bool chunked, sized, has_body, keep_alive, is_old; /* the last: HTTP/1.0 */
    uint64_t length;                                   /* if sized */
    const char *error;                                 /* with STEP_BAD */
    bool bodiless; /* set it beforehand, for the answer to HEAD or CONNECT */

    /* The rest is http.c's. */
    llhttp_t parser;
    struct buf text, *body;
    size_t head_size;
    enum http_step reached;
    bool in_name, paused;
};

/* Makes it ready for a message. It must be all zeros, or have been used before. */
void http_begin(struct http *http, llhttp_type_t type);
void http_free(struct http *http);
/* Appends to `body` with the chunking removed. Trailers are dropped. */
enum http_step http_read(struct http *http, struct stream *from, struct buf *body);

/* The first such field's value, or NULL. */
const char *http_get(const struct http *http, const char *name);
size_t http_count(const struct http *http, const char *name);
/* Whether a field of that name lists `token`. */
bool http_lists(const struct http *http, const char *name, const char *token);
/* Whether the field is about this connection or the framing, and so is not passed on. */
bool http_is_local(const struct http *http, const char *name);

void http_write_field(struct buf *out, const char *name, const char *value);
void http_write_body(struct buf *out, const struct buf *piece, bool chunked, bool last);
