/* The server's end of one connection to abx-init, whose reports are not trusted. */
#pragma once

#include <uv.h>

#include "backend/proto/init.h"

struct process;

/* Any of them may call process_close. */
struct process_events {
    /* Once. Owns the descriptors: a pty master and its ring, or three pipes unless adopted. */
    void (*started)(void *context, int fds[3]);
    /* Once, in place of `started`. The text is clean. */
    void (*failed)(void *context, const char *why);
    /* Once, after `started`. */
    void (*exited)(void *context, int code);
    /* abx-init has gone, or broke the protocol. Call process_close. */
    void (*lost)(void *context);
    /*
     * A block rule stopped an exec anywhere in the session; only its first process hears of it,
     * after `started`. The texts are clean. `rule` is "" when `command_line` is a remark in
     * brackets: on an exec that could not be inspected, or on how many denials were lost. May be
     * NULL.
     */
    void (*denied)(void *context, const char *rule, const char *command_line);
    /* Likewise, of an exec that waits for process_answer, and of one that no longer does. */
    void (*asked)(void *context, uint32_t id, const char *rule, const char *command_line);
    void (*ask_gone)(void *context, uint32_t id);
    /* For pane_catch_up. May be NULL. */
    void (*read_ahead)(void *context);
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

/* After `started`: whether the session began with block rules, and so can have them changed. */
bool process_has_filter(const struct process *process);
/* Replaces them all. Without a filter, or with a list that rule.h refuses, nothing changes. */
void process_set_rules(struct process *process, const struct strv *rules);
void process_answer(struct process *process, uint32_t id, bool allowed);
/* After `started`: whether a first process on pipes would outlast this connection. */
bool process_keeps_pipes(const struct process *process);
/* After `started`: the version of Landlock that confines its writes, or 0. */
unsigned process_landlock(const struct process *process);

/* For abx-guard's reports too. The texts are clean, and the caller frees them. */
void process_read_command(struct reader *payload, char **rule, char **command_line);
char *process_lost_remark(uint64_t count);
