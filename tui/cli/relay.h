#pragma once

#include "tui/cli/command.h"

/*
 * Copies between our three standard streams and a session's pipes, which it closes, and passes on
 * signals, until `*ended`. Output that goes to a terminal is cleaned of escape sequences.
 */
bool relay_run(struct cli *cli, uint32_t session, int pipes[3], const bool *ended, struct err *err);
