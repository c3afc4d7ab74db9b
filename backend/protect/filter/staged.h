/*
 * A clone of a local submodule copies objects straight to their names, and then sets their times.
 * Until then such a file has a name that git on the host ignores.
 */
#pragma once

#include "backend/protect/filter/target.h"

bool staged_is_allowed(const struct target *target);
/* The caller frees it. */
char *staged_path(const struct fs *fs, const char *path);
/* Whether the target's node stands for such a file. */
bool staged_is_pending(const struct target *target);
/* Checks it, and gives it its name. */
int staged_finish(struct fs *fs, const struct target *target);
