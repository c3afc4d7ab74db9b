/* A child of the bridge, for what must not hold up its loop. console.h is the child's side. */
#pragma once

#include "backend/base/paths.h"
#include "backend/proto/conn.h"

struct helper;

struct helper_options {
    const char *verb;   /* of "abx-tui server" */
    json_object *start; /* its first message */
    const int *streams; /* optional: its three standard streams, which stay the caller's */
    void (*message)(void *context, json_object *message);
    /* The helper is gone afterwards. */
    void (*done)(void *context, int status, const char *why);
    void *context;
};

struct helper *helper_start(uv_loop_t *loop, const struct paths *paths,
                            const struct helper_options *options, struct err *err);
void helper_send(struct helper *helper, json_object *message);
size_t helper_backlog(const struct helper *helper);
/* Ends it. Nothing more is called. NULL is allowed. */
void helper_stop(struct helper *helper);
