/*
 * Small files that read differently on the two sides. The host's has the host's paths, and nothing
 * that makes git run a program. The sandbox's is a copy in the session's layer, which lasts until
 * the host's changes.
 */
#pragma once

#include "backend/protect/filter/target.h"

enum {
    TRANSLATE_MAX = 16 << 20
};

/* The file that the sandbox sees, or NULL if it seems deleted. The caller frees it. */
char *translate_resolve(struct fs *fs, const struct target *target);
/* Gives the host its version of what the copy now has. Content that is unsafe stays inside. */
int translate_export(struct fs *fs, const struct target *target, struct buf *bytes);
/* The same for new content, with a copy only if one is needed. */
int translate_store(struct fs *fs, const struct target *target, struct buf *bytes);
/* For a target in a worktree's git directory: whether its checkout is out of the sandbox's sight.
 */
bool translate_is_foreign(const struct fs *fs, const struct target *target);
