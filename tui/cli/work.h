/* The commands on a session's own checkout. */
#pragma once

#include "tui/cli/command.h"

extern const struct command command_diff, command_merge, command_discard, command_fan;

/* For a session that has gone, as last described: says where its work is, if it has a workspace. */
void work_say_kept(json_object *session);
/* The "list" reply, with the workspaces' figures as fresh as a short wait makes them. */
json_object *work_list(struct cli *cli, struct err *err);
