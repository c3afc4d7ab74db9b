/* The user's repository. Only commands that run nothing of its choosing are given its settings. */
#pragma once

#include "backend/workspace/plumbing.h"

struct repo {
    char *top;    /* of the checkout */
    char *dir;    /* the checkout's own git folder */
    char *common; /* the same, unless it is a linked worktree */
};
#define AUTO_REPO CLEANUP(repo_free)

/* The repository that `folder` is in. It runs no git. Free `repo` whatever the result. */
bool repo_find(const char *folder, struct repo *repo, struct err *err);
void repo_free(struct repo *repo);
struct git repo_git(const struct repo *repo);

bool repo_check_branch(const struct repo *repo, const char *branch, struct err *err);
/* Whether the branch exists. */
bool repo_branch(const struct repo *repo, const char *branch, struct oid *oid);
/* Fails unless the branch is still at `old`, which is "" for a new one. An empty `oid` deletes. */
bool repo_move_branch(const struct repo *repo, const char *branch, const char *old, const char *oid,
                      const char *why, struct err *err);
/* Whether a checkout is on the branch, or is rebasing it. Free `checkout` whatever the result. */
bool repo_checkout_of(const struct repo *repo, const char *branch, struct repo *checkout);
/* Whether a branch, a tag or a remote branch holds the commit. `except` is a branch, or "". */
bool repo_holds(const struct repo *repo, const char *commit, const char *except);
