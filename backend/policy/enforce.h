/* Holding a launch to the policy: in the planner, and again in the server, on the final spec. */
#pragma once

#include "backend/config/plan.h"

/* Once the options are settled: reads the policy, and raises or lowers them to meet it. */
bool enforce_options(const struct paths *paths, const struct wish *wish, struct plan *plan,
                     struct err *err);
/* Once all but the command is planned: applies the mode, the lists and the shield, or refuses. */
bool enforce_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err);
/* For the server. It reads the files anew, and adds to `spec` what it lacks of their lists. */
bool enforce_launch(const struct paths *paths, struct spec *spec, struct strv *env,
                    struct err *err);
/* The same, and the repository's policy that the `earlier` spec had still holds. */
bool enforce_restart(const struct paths *paths, const struct spec *earlier, struct spec *spec,
                     struct strv *env, struct err *err);
/* For a command in a running session's sandbox. */
bool enforce_exec(const struct paths *paths, const struct spec *spec, struct err *err);
