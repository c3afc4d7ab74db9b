/* The command lines of ai-sandbox and agbx, brought into the order of ours. */
#pragma once

#include "tui/cli/command.h"

/* Fills `out` with the command's or the agent's name, and then its arguments. */
bool reorder_words(const struct cli *cli, char *const *argv, struct strv *out, struct err *err);
