/* The user's branches that a workspace follows: the base's own, and the integration branch. */
#pragma once

#include "backend/workspace/workspace.h"

/*
 * Shows a sandbox where they are now, so that it can merge or rebase as in any worktree. `from`
 * becomes the commit at which the agent's own work starts. The record is changed, and not saved.
 */
bool upstream_follow(struct workspace *ws, const struct oid *tip, struct oid *from,
                     struct err *err);
/* Whether it was we who put the checkout's reference there. */
bool upstream_was_given(const struct workspace *ws, const char *ref, const struct oid *oid);
