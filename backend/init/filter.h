/*
 * The seccomp filter that holds every exec, or each call that makes or removes a name, until we
 * have answered for it. A process can have only one such filter.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "backend/base/err.h"

enum held_kind {
    HELD_EXEC,
    HELD_UNLINK,
    HELD_RMDIR,
    HELD_MKDIR,
    HELD_CREATE, /* with O_EXCL */
    HELD_RENAME,
    HELD_SENDFILE, /* `folder` is the file that is read */
    HELD_SYMLINK   /* `new_path` is where it leads */
};

/* A call that waits, in the terms of its *at() form whichever it was. */
struct held {
    uint64_t id;
    pid_t thread;
    enum held_kind kind;
    int folder, new_folder, flags;
    mode_t mode;
    uint64_t path, new_path, argv; /* addresses in the caller */
    size_t pointer_size;
};

/* Binds this process and all that it starts, for good. Returns the listener, or -1. */
int filter_install(bool execs, bool files, struct err *err);
/* False when no call waits. */
bool filter_receive(int listener, struct held *held);
/* Whether it still waits, so that what was read by its thread id was really its own. */
bool filter_holds(int listener, const struct held *held);
/* Ends the call as a success, with a copy of `fd` as its result unless that is -1. */
bool filter_complete(int listener, const struct held *held, int fd);
/* Fails the call with `error`, or with 0 lets it go on. False when it no longer waits. */
bool filter_answer(int listener, const struct held *held, int error);
