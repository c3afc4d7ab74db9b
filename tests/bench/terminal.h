/* The user's terminal: a pty, with our emulator showing what arrives and answering queries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "backend/base/strv.h"
#include "vt/term.h"

struct terminal {
    int fd;
    pid_t pid;
    struct vt *vt;   /* NULL for a bare pty, whose speed parsing must not hold down */
    struct buf tail; /* then, the last bytes */
    size_t bytes;
    double started, last_read;
    double rate;    /* bytes a second that it takes: 0 for any number, and below 0 for none */
    int marked_row; /* where the last text awaited was found */
    bool ended;
    struct terminal *next;
};

/* From then on, the next wait ends the run after a signal. */
void terminal_catch_interrupts(void);

struct terminal *terminal_open(const struct strv *argv, const struct strv *env, const char *folder,
                               bool bare);
/* Hangs up, as a lost connection does. */
void terminal_close(struct terminal *terminal);
/* Gives the time just before. */
double terminal_type(struct terminal *terminal, const char *keys);

/* Every wait serves all open terminals, and ends the run if it takes far too long. */
void terminals_run(double seconds);
void terminals_await_fd(int fd);
/* Gives the time of the read that put `text` on the screen. */
double terminal_await(struct terminal *terminal, const char *text);
