/*
 * Keeps the user's next commit from taking back a held change that the sandbox has staged. Until it
 * is answered, git on the host passes over the file. Its entry has the times of the host's file, so
 * that git takes that for unchanged until the user edits it. Where times cannot do that, as for a
 * file that the host lacks, the entry is skip-worktree. A deleted file is in info/exclude.
 */
#pragma once

#include "backend/protect/held.h"

/* Both are relative to the tree. */
struct host_view {
    struct strv passed_over; /* all such files */
    /*
     * Those that have their entries' content, while the sandbox sees a copy with other times. A
     * command that goes by the times alone, such as "git apply --index", must not find them
     * changed.
     */
    struct strv clean;
};

/* `new_index` is as for checkout_settle. */
void host_view_index(const struct held *held, const struct tree *tree, const char *new_index,
                     const struct host_view *view);
/* Turns the host's index into the sandbox's, by LAYER_STAGED_LIST. False if they are the same. */
bool host_view_undo(struct buf *bytes, size_t id_len, const struct strv *list);
/* `names` are all such files of the repository. */
void host_view_exclude(const char *common, const struct strv *names);
