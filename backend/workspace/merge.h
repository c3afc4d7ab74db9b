/* Merging a workspace's work onto a branch of the user's repository. It needs no checkout. */
#pragma once

#include "backend/workspace/workspace.h"

struct merge {
    /* What is asked. These are borrowed. */
    const char *name;    /* the session's */
    const char *into;    /* a branch, which is made at the base if there is none */
    const char *message; /* NULL for ours */
    bool squash;
    bool reviewed; /* only if the files are as the last diff showed them */
    bool force;    /* even in the middle of the agent's own merge or rebase */

    /* What came of it. */
    struct oid result;     /* empty when there was nothing to merge */
    struct oid target;     /* where the branch was */
    struct strv conflicts; /* if that is why it failed */
    char *updated;         /* the checkout that was on the branch, and was moved with it; or NULL */
};

/* A failure changes no branch and no file. */
bool merge_run(struct workspace *ws, struct merge *merge, struct err *err);
void merge_free(struct merge *merge);
/* After a conflict: keeps the target within the agent's reach, and words the prompt for it. */
char *merge_hand_back(struct workspace *ws, const struct merge *merge, struct err *err);
/* Appends the first few paths, cleaned, with `separator` between them. */
void merge_name_paths(const struct strv *paths, const char *separator, struct buf *out);
