/* The server's end of one connection to abx-init, whose reports are not trusted. */
#pragma once

#include <uv.h>

#include "backend/proto/init.h"

struct process;

/* Any of them may call process_close. */
struct process_events {
    /* Once. Owns the descriptors: a pty master and its ring, or three pipes. */
    void (*started)(void *context, int fds[3]);
    /* Once, in place of `started`. The text is clean. */
    void (*failed)(void *context, const char *why);
    /* Once, after `started`. */
    void (*exited)(void *context, int code);
    /* abx-init has gone, or broke the protocol. Call process_close. */
    void (*lost)(void *context);
};

/* Owns the connected socket `fd`. NULL on failure. */
struct process *process_open(uv_loop_t *loop, int fd, bool piped,
                             const struct process_events *events, void *context);
/* NULL is allowed. */
void process_close(struct process *process);

void process_spawn(struct process *process, const struct init_spawn *spawn);
void process_adopt(struct process *process, uint32_t tag);
void process_signal(struct process *process, int number);
/* Continues it if it is suspended. */
void process_resume(struct process *process);
void process_release(struct process *process);
