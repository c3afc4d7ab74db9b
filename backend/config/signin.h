/* Where a sandboxed agent keeps its sign-in and its history. */
#pragma once

#include "backend/config/plan.h"

/* Adds the mounts, and appends to `script` the shell lines that must run before the agent. */
bool signin_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct buf *script, struct err *err);
/* Keeps the answer to the question of which sign-in to use. */
bool signin_remember(const struct paths *paths, const char *agent, const char *mode,
                     struct err *err);
