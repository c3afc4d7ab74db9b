/* "network learn": a launch with every host allowed, and then the list of those that it reached. */
#pragma once

#include "tui/cli/command.h"

/* The words are "learn", an agent, perhaps a folder, and the agent's arguments. */
bool learn_run(struct cli *cli, struct err *err);
