/* "abx-tui --host HOST ...": a command that runs on another machine, with its cockpit here. */
#pragma once

#include "tui/cli/command.h"

/* Runs the command that has been parsed into `cli->args` on `cli->machine`. */
bool far_command(struct cli *cli, const struct command *command, const char *name, struct err *err);
/* The same for a command line that means nothing here, which a newer abx-tui there may know. */
bool far_unparsed(struct cli *cli, char *const *argv, struct err *err);
/*
 * For a launch in `dir` that needs a sandbox, which `err` says that this machine lacks: runs it on
 * the first configured host that has one, and that folder.
 */
bool far_place(struct cli *cli, const char *dir, struct err *err);
