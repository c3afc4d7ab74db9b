#pragma once

#include "tui/cli/command.h"

void help_overview(const struct cli *cli);
void help_manual(const struct cli *cli);
void help_command(const struct cli *cli, const struct command *command, const char *name);
