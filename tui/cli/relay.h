#pragma once

#include "tui/cli/command.h"

/*
 * Copies between our three standard streams and a session's pipes, which it closes, and passes on
 * signals, until `*ended`. Output that goes to a terminal is cleaned of escape sequences.
 */
bool relay_run(struct cli *cli, uint32_t session, int pipes[3], const bool *ended, struct err *err);
/* Blocks the signals that are passed on to a command, and gives a signalfd for them. */
int relay_catch_signals(void);
