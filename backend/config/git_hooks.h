/* A repository's hooks, and the programs that they need in a sandbox. */
#pragma once

#include "backend/config/git_config.h"

/* The repository's core.hooksPath if it is relative and stays in the checkout, or else NULL. */
const char *git_hooks_path(const struct git_config *config);
/* The untracked folder that husky generates, relative to the top, or NULL. The caller frees it. */
char *git_hooks_husky_folder(const struct git_config *config);
/* Adds PROGRAM=HOOK for each program that a hook starts. A workspace has no .git/hooks. */
void git_hooks_find_programs(const struct git_config *config, bool workspace, struct strv *needs);
/* The same for the text of one hook. It errs on the side of naming too few. */
void git_hooks_scan(const char *hook, const char *text, struct strv *needs);
