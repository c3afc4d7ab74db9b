/*
 * Which versions of a protected file are the user's. The record is kept in the state folder, for
 * each repository: the commits that came from a sandbox, and the verdicts so far.
 */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

enum history_verdict {
    HISTORY_UNKNOWN,
    HISTORY_USERS,
    HISTORY_SANDBOXS
};

/* `name` is a path from the top of the work tree. `id` is a blob's, in hexadecimal. */
struct version {
    const char *name, *id;
    unsigned mode; /* as git has it */
};

/* `common` is the repository's common directory, or a project that is no repository. */
struct history {
    const char *state, *common;
};

/* The caller frees it. */
char *history_folder(const struct history *history);
/* `ids` has one on each line. */
bool history_add_sandbox_commits(const struct history *history, const struct buf *ids);
/* The same for commits that are about to be copied in. Those that are there stay whoever's they
 * are. */
bool history_add_arriving(const struct history *history, const struct buf *ids, struct err *err);

enum history_verdict history_recall(const struct history *history, const struct version *version);
/* A later verdict replaces an earlier one. */
void history_record(const struct history *history, const struct version *version,
                    enum history_verdict verdict);
/* Records as the user's each version at these paths that a commit of no sandbox's brought in. */
void history_search(const struct history *history, const struct strv *names);
/* Whether a commit that no sandbox made has a submodule there. */
bool history_had_submodule(const struct history *history, const char *name);
/* Whether the user's history, as the HEAD of this git directory builds on it, lacks the file. */
bool history_lacks(const struct history *history, const char *git, const char *name);
