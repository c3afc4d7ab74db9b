/* What a launch needs to know of git. An agent may have written anything in the folder. */
#pragma once

#include "backend/base/strv.h"

struct git_link {
    char *written; /* the path in the ".git" file */
    char *own;     /* the same, resolved: COMMON/worktrees/NAME */
    char *common;
};

/* Whether `folder` is a linked worktree, and its repository says so too. Free `link` anyway. */
bool git_find_link(const char *folder, struct git_link *link);
void git_link_free(struct git_link *link);
/* The path in a file such as "commondir", resolved; or NULL. The caller frees it. */
char *git_follow_pointer(const char *folder, const char *name);

/* Adds the author and committer variables that `env` lacks, from git's settings for `folder`. */
void git_add_identity(const char *folder, struct strv *env);
/* Their names. Ends with NULL. */
extern const char *const git_identity_variables[];
