/*
 * A session's own checkout, and what we keep about it. In the state folder:
 *
 *   worktrees/ID/            the checkout, which the agent writes
 *   workspaces/ID/private/   a sandbox's git folder, which it sees as the checkout's ".git"
 *   workspaces/ID/mirror/    the git folder that our own commands use, and no agent sees
 *   workspaces/ID/lent/      the objects that the checkout's ".git" on the host borrows
 *   workspaces/ID/NAME.json  the record, the last summary, and the session once it has stopped
 */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"
#include "backend/workspace/repo.h"

#define WORKSPACE_RECORD "workspace.json"
#define WORKSPACE_SUMMARY "summary.json"
#define WORKSPACE_SESSION "session.json"

enum {
    WORKSPACE_VERSION = 1, /* of all three files */
    WORKSPACES_MAX = 256
};

/* The caller frees these. `file` may be "", for the folder. */
char *workspace_path(const struct paths *paths, const char *id, const char *file);
char *workspace_checkout(const struct paths *paths, const char *id);
void workspace_list(const struct paths *paths, struct strv *ids);
/* One of the three files, or NULL. */
json_object *workspace_read(const struct paths *paths, const char *id, const char *file);
bool workspace_write(const struct paths *paths, const char *id, const char *file,
                     json_object *object, struct err *err);

/* Open, it is locked against our other processes. */
struct workspace {
    const struct paths *paths;
    char *id, *folder, *checkout, *mirror;
    struct repo repo;
    bool private; /* rather than a plain git worktree */
    json_object *record;
    struct strv notes; /* for the user: what was passed over */
    int lock;
};
#define AUTO_WORKSPACE CLEANUP(workspace_close)

/* Takes over `record`, or reads it if that is NULL. Close `ws` whatever the result. */
bool workspace_open(const struct paths *paths, const char *id, json_object *record,
                    struct workspace *ws, struct err *err);
void workspace_close(struct workspace *ws);
bool workspace_save(const struct workspace *ws, struct err *err);
/* A text of the record, or "". It lasts until that key is set again. */
const char *workspace_get(const struct workspace *ws, const char *key);

/* The mirror, with no files. */
struct git workspace_git(const struct workspace *ws);
/* The mirror, over the checkout's files. */
struct git workspace_files(const struct workspace *ws);

enum git_of {
    GIT_OF_AGENT,
    GIT_OF_HOST /* the checkout's as the host sees it: the same, without a sandbox */
};

/* Opens one of the checkout's git folders, or gives -1. */
int workspace_open_git(const struct workspace *ws, enum git_of whose);
/* Keeps a commit from the repository's gc, as refs/abx/ID/NAME, and all that it has kept so far. */
bool workspace_pin(const struct workspace *ws, const char *name, const char *commit,
                   struct err *err);
bool workspace_unpin_all(const struct workspace *ws, struct err *err);
/* Writes a file below one of our own git folders, with the folders on the way. */
bool workspace_put(const char *folder, const char *name, const char *text, struct err *err);
/* Copies the mirror's index to another git folder. */
bool workspace_copy_index(const struct workspace *ws, const char *folder, struct err *err);
