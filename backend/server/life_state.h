/* What life.c and life_start.c share. Nothing else includes it. */
#pragma once

#include "backend/server/life.h"

enum {
    LIFE_ANSWER_MS = 120000,
    LIFE_REMOVE_TRIES = 2
};

struct life {
    struct session *session;
    struct strv env; /* only until it has started */
    unsigned umask;
    struct boot *boot;
    struct process *process;
    struct blocking *blocking;
    struct child *remover;
    struct timer *deadline;
    int removals;            /* how many tries at removing its container are left */
    char *trouble;           /* why the last of them failed */
    struct restart *restart; /* what starts once the old has gone */
    uint64_t protect_ticket; /* while an exec's start, or any exit, waits for abx-protect */
    int code;                /* of that exit */
    bool awaits_proxy, awaits_protection, has_exited;
    bool holds_exit; /* until its last questions and its last output have arrived */
    bool adopting, ending, failed, stopped, restarted;
};

/* Records the exit, unless there is one or a restart follows, and ends all that still runs. */
void life_end(struct life *life, int code, const char *reason);
/* Owns `socket`, a connection to abx-init or -1. */
bool life_open_process(struct life *life, int socket);
void life_close_process(struct life *life);
/* That connection has gone. `context` is the life. */
void life_lose_init(void *context);
/* Nothing runs until all that it depends on is in place. */
void life_spawn_when_ready(struct life *life);
