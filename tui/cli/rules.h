#pragma once

#include "tui/cli/command.h"

extern const struct command command_rules, command_denials;
