/* "on_state" of this machine for a far host's sessions, of which this machine's server never hears.
 */
#pragma once

#include "tui/cockpit/host.h"

/* Runs it for this "state" event, after that host's earlier ones. */
void far_hook_run(struct host *host, json_object *event);
/* NULL is allowed. */
void far_hook_free(struct far_hook *hook);
