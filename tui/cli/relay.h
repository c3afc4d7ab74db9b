#pragma once

#include "tui/cli/command.h"

/*
 * Copies between our three standard streams and a session's pipes, which it closes, and passes on
 * signals, until `*ended`. Output that goes to a terminal is cleaned of escape sequences.
 */
bool relay_run(struct cli *cli, uint32_t session, int pipes[3], const bool *ended, struct err *err);
/* Blocks the signals that are passed on to a command, and gives a signalfd for them. */
int relay_catch_signals(void);

struct relay_writer {
    int signals; /* from relay_catch_signals, or -1 */
    void (*take_signal)(void *context);
    void *context;
    bool signalled; /* from then on, a reader that has stalled is given up */
    int error;      /* of a write, unless its reader had gone */
};

/* In pieces that cannot block, so that a reader that has stalled does not make us deaf to signals.
 */
bool relay_write(struct relay_writer *writer, int fd, const char *bytes, size_t len);
