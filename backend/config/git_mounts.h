/* What git needs mounted in a linked worktree, a subfolder of a repository or a submodule. */
#pragma once

#include "backend/config/plan.h"

/* The spec's first `count` mounts are the launch folder and those beside it. */
bool git_mounts_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                     size_t count, struct err *err);
