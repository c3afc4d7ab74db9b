/* The commands on a session's own checkout. */
#pragma once

#include "tui/cli/command.h"

extern const struct command command_diff, command_merge, command_discard, command_fan;

/* The "list" reply, with the workspaces' figures as fresh as a short wait makes them. */
json_object *work_list(struct cli *cli, struct err *err);
