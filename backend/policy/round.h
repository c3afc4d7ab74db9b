/*
 * One look at all that a session's shield watches and carries. It touches only its own fields and
 * the disk, so any thread or process can take it, and they take turns.
 */
#pragma once

#include <sys/types.h>

#include "backend/base/js.h"

enum {
    ROUND_RETRY_MS = 10
};

struct round {
    const char *folder; /* the shield's */
    enum {
        ROUND_RUNNING,
        ROUND_BEFORE,
        ROUND_AFTER /* the last, which also deletes the folder */
    } moment;
    int retries;        /* for what a lock of git's holds up */
    bool done;          /* nothing had to be left for the next */
    struct strv alarms; /* all so far; the caller frees them */
};

/* Begins the record from which each round goes on. */
bool round_begin_record(const char *folder, json_object *shield, struct err *err);
void round_go(struct round *round);
/* The sandbox's first process, or 0 if it has not started. */
pid_t round_pid(const char *folder);
