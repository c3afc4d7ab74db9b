/* The seccomp filter that holds every exec until we have answered for it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "backend/base/err.h"

/* An exec that waits, in the terms of execveat whichever call it was. */
struct held {
    uint64_t id;
    pid_t thread;
    int folder, flags;
    uint64_t path, argv; /* addresses in the caller */
    size_t pointer_size;
};

/* Binds this process and all that it starts, for good. Returns the listener, or -1. */
int filter_install(struct err *err);
/* False when no exec waits. */
bool filter_receive(int listener, struct held *held);
/* Whether it still waits, so that what was read by its thread id was really its own. */
bool filter_holds(int listener, const struct held *held);
/* Fails the exec with `error`, or with 0 lets it go on. False when it no longer waits. */
bool filter_answer(int listener, const struct held *held, int error);
