/* Points a sandbox's git at the host for its signatures. It runs in the client. */
#pragma once

#include "backend/config/plan.h"

/* If the user signs in the project: sets `*settings`, and adds git's to the environment. */
bool signing_launch_plan(const struct paths *paths, struct plan *plan, json_object **settings,
                         struct err *err);
