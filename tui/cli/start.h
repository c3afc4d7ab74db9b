/* The three ways to start a session: detached, on pipes, or in the cockpit. */
#pragma once

#include "tui/cli/command.h"
#include "tui/cockpit/run.h"

/* `request` is a "launch", an "exec" or a "restart". */
bool start_session(struct cli *cli, json_object *request, bool detach, struct err *err);
/* Runs an "exec" on this input, and fails with what it says unless it succeeds. */
bool start_fed(struct cli *cli, json_object *request, const struct buf *input, struct err *err);
/* Prints what an exited session showed, and removes it. With a trace, the caller does this. */
bool start_take_leave(struct cli *cli, uint32_t id, struct err *err);
/* Shows the sessions in `names`, or what `request` starts, or else the last view. */
bool start_cockpit(struct cli *cli, const struct strv *names, json_object *request,
                   struct err *err);
/* Only the cockpit itself, on this process's terminal. `cli->link` may be NULL afterwards. */
bool start_cockpit_here(struct cli *cli, const struct strv *names, json_object *request,
                        struct cockpit_outcome *outcome, struct err *err);
