/* Starting a session from the cockpit, and giving it a pane. */
#pragma once

#include "tui/cockpit/hosts.h"

/*
 * Takes over a "launch" or "exec" request, and opens the session when the server has made it.
 * Typing waits for it, unless the user goes to another pane first.
 */
void launch_start(struct host *host, json_object *request, enum opening where);
/* Opens a shell in the focused session's sandbox. */
void launch_shell(struct cockpit *cockpit, enum opening where);
/* The user has gone to a pane, so a far host that is slow to answer gets neither keys nor focus. */
void launch_let_go(struct cockpit *cockpit);

/* For the server's events "started" and "ended", and after its list. */
void launch_started(struct host *host, json_object *event);
void launch_ended(struct host *host, json_object *event);
void launch_follow_roster(struct cockpit *cockpit);
