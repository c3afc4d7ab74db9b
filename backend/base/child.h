/* The one way to run another program: no shell, bounded output, a time limit. */
#pragma once

#include <uv.h>

#include "backend/base/err.h"
#include "backend/base/strv.h"

enum {
    CHILD_OUTPUT_MAX = 4 << 20
}; /* of each stream; past it, the oldest is dropped */

struct child_result {
    int status; /* the exit code; 128 + n for a signal; 127 when it could not start */
    bool timed_out;
    const char *out; /* all of standard output */
    const char *why; /* the end of standard error, cleaned, or a sentence of ours */
};

struct child_options {
    const struct strv *argv; /* the program is looked up on $PATH unless it has a slash */
    const struct strv *env;  /* NULL for our own */
    const char *name;        /* for messages, where the program only leads up to another */
    int input_fd;            /* its standard input; 0 for none */
    int pass_fd;             /* becomes descriptor 3; 0 for none */
    int second_fd;           /* with that one, becomes descriptor 4; 0 for none */
    int log_fd;              /* takes both streams, for a child that outlives us; 0 for none */
    unsigned timeout_s; /* 0 for no limit; for podman, $ABX_PODMAN_TIMEOUT replaces any other */
    bool in_our_group;  /* rather than in a session of its own */
    /* Optional: each piece of either stream, raw, as it comes. */
    void (*output)(void *context, const char *bytes, size_t len);
    bool quiet_errors; /* `output` gets standard output only */
    /* Called exactly once, never from inside child_start. The child is gone afterwards. */
    void (*done)(void *context, const struct child_result *result);
    void *context;
};

struct child;

/* It runs in "/". */
struct child *child_start(uv_loop_t *loop, const struct child_options *options);
/* Asks it to end, and kills it after a few seconds. `done` is still called. */
void child_cancel(struct child *child);
/* Lets it run on, with no further call to its owner. */
void child_abandon(struct child *child);
/* For commands, never the server: waits, and fails unless the status is 0. `out` may be NULL. */
bool child_run(struct child_options options, struct buf *out, struct err *err);
/* Sets `seconds` to $ABX_PODMAN_TIMEOUT, if there is one. */
bool child_podman_timeout(unsigned *seconds, struct err *err);
/* An `output` function that passes it on, cleaned, to our standard output. */
void child_show(void *context, const char *bytes, size_t len);
