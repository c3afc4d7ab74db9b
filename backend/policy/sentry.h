/* The files that the host runs and that no mount can hold: absent, links, or replaced outside. */
#pragma once

#include "backend/base/js.h"

/*
 * Raises each of the shield's `watched` that is not what it was at the call that left `memory`,
 * and makes it read-only in the sandbox whose first process is `pid`, unless that is 0.
 */
void sentry_check(json_object *watched, pid_t pid, json_object *memory, struct strv *alarms);
