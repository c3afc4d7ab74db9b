/* One thread that writes private files in order, and waits for the disk so that the loop need not.
 */
#pragma once

#include <uv.h>

#include "vt/buf.h"

enum scribe_verb {
    SCRIBE_REPLACE, /* after a power cut the file is the old one or the new, whole */
    SCRIBE_APPEND,  /* to a file that exists; a power cut can tear what was added */
    SCRIBE_REMOVE,  /* a file or a tree */
};

/* Once is enough for a process. */
void scribe_start(uv_loop_t *loop);

/* On the loop. `error` is NULL for success. */
typedef void scribe_done(void *context, const char *error);

/*
 * Takes over `bytes`, which may be NULL like `done`. To keep the queue short, give a path one job
 * with a `done` at a time. One without takes the place of a like job that still waits.
 */
void scribe_add(enum scribe_verb verb, const char *path, struct buf *bytes, scribe_done *done,
                void *context);
/* Its jobs are still carried out, but it hears no more of them. */
void scribe_forget(const void *context);
/* Waits until no job is left, those that a `done` adds included. */
void scribe_flush(void);
