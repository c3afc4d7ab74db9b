/*
 * Keeps the user's next commit from taking back a held change that the sandbox has staged. Until it
 * is answered, git on the host passes over the file: a changed one is assume-unchanged, which the
 * sandbox is not shown, and a deleted one is in info/exclude.
 */
#pragma once

#include "backend/protect/held.h"

/* `names` are all such files of the tree. `new_index` is as for checkout_settle. */
void host_view_assume(const struct held *held, const struct tree *tree, const char *new_index,
                      const struct strv *names);
/* `names` are all such files of the repository. */
void host_view_exclude(const char *common, const struct strv *names);
