/*
 * Brings the user's git settings into a sandbox, as a read-only folder whose "config" is git's
 * system file there. So the repository's settings, and any made inside, count for more.
 */
#pragma once

#include "backend/config/plan.h"
#include "backend/sandbox/facts.h"

#define GIT_SETTINGS_TARGET "/run/abx-git-settings"
/* What a workspace's private repository includes, in place of the user's repository's file. */
#define GIT_SETTINGS_OF_REPOSITORY GIT_SETTINGS_TARGET "/repository"

/* After the mounts and the environment. Appends the check for missing programs to `script`. */
bool git_settings_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                       struct buf *script, struct err *err);
/* Writes the folder, if the plan has one. */
bool git_settings_commit(const struct plan *plan, struct err *err);
/* Whether the user's files have another owner or group in a sandbox than on the host. */
bool git_settings_owner_differs(const struct facts *facts);
