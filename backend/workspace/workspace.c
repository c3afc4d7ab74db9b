#include "backend/workspace/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/spec.h"
#include "backend/workspace/beneath.h"

enum {
    /* A FIFO in the place of a .gitignore makes git wait for ever. */
    SCAN_TIMEOUT_S = 60
};

char *workspace_path(const struct paths *paths, const char *id, const char *file)
{
    return xasprintf("%s/workspaces/%s%s%s", paths->state, id, *file ? "/" : "", file);
}

char *workspace_checkout(const struct paths *paths, const char *id)
{
    return xasprintf("%s/worktrees/%s", paths->state, id);
}

void workspace_list(const struct paths *paths, struct strv *ids)
{
    AUTO_FREE char *folder = xasprintf("%s/workspaces", paths->state);
    file_list(folder, ids);
}

json_object *workspace_read(const struct paths *paths, const char *id, const char *file)
{
    struct err ignored;
    AUTO_FREE char *path = workspace_path(paths, id, file);
    return js_load(path, WORKSPACE_VERSION, &ignored);
}

bool workspace_write(const struct paths *paths, const char *id, const char *file,
                     json_object *object, struct err *err)
{
    AUTO_FREE char *path = workspace_path(paths, id, file);
    return js_store(path, WORKSPACE_VERSION, object, err);
}

bool workspace_open(const struct paths *paths, const char *id, json_object *record,
                    struct workspace *ws, struct err *err)
{
    *ws = (struct workspace){.paths = paths,
                             .id = xstrdup(id),
                             .folder = workspace_path(paths, id, ""),
                             .checkout = workspace_checkout(paths, id),
                             .mirror = workspace_path(paths, id, "mirror"),
                             .record = record,
                             .lock = -1};
    AUTO_FREE char *lock = workspace_path(paths, id, "lock");
    AUTO_FREE char *path = workspace_path(paths, id, WORKSPACE_RECORD);
    if (!spec_check_name(id, err) || (record && !file_make_dirs(ws->folder, err)))
        return false;
    if (!file_is_dir(ws->folder))
        return fail(err, "the workspace %s has been discarded", id);
    if ((ws->lock = file_lock(lock, err)) < 0 ||
        !(record || (ws->record = js_load(path, WORKSPACE_VERSION, err))))
        return false;
    ws->repo = (struct repo){xstrdup(workspace_get(ws, "repository")),
                             xstrdup(workspace_get(ws, "git_dir")),
                             xstrdup(workspace_get(ws, "common_dir"))};
    ws->private = js_bool(ws->record, "private");
    return true;
}

void workspace_close(struct workspace *ws)
{
    if (!ws->id)
        return;
    free(ws->id);
    free(ws->folder);
    free(ws->checkout);
    free(ws->mirror);
    repo_free(&ws->repo);
    json_object_put(ws->record);
    strv_free(&ws->notes);
    fd_close(&ws->lock);
    *ws = (struct workspace){0};
}

bool workspace_save(const struct workspace *ws, struct err *err)
{
    return workspace_write(ws->paths, ws->id, WORKSPACE_RECORD, ws->record, err);
}

const char *workspace_get(const struct workspace *ws, const char *key)
{
    return js_str(ws->record, key, "");
}

struct git workspace_git(const struct workspace *ws)
{
    return (struct git){.dir = ws->mirror};
}

struct git workspace_files(const struct workspace *ws)
{
    return (struct git){.dir = ws->mirror, .tree = ws->checkout, .timeout_s = SCAN_TIMEOUT_S};
}

int workspace_open_git(const struct workspace *ws, enum git_of whose)
{
    AUTO_FREE char *path = !ws->private           ? xstrdup(workspace_get(ws, "worktree_dir"))
                           : whose == GIT_OF_HOST ? xasprintf("%s/.git", ws->checkout)
                                                  : workspace_path(ws->paths, ws->id, "private");
    return beneath_folder(AT_FDCWD, path);
}

bool workspace_pin(const struct workspace *ws, const char *name, const char *commit,
                   struct err *err)
{
    const struct git git = repo_git(&ws->repo);
    AUTO_FREE char *ref = xasprintf("refs/abx/%s/%s", ws->id, name);
    struct oid old;
    bool drops = git_commit_of(git, ref, &old) && !git_is_ancestor(git, old.hex, commit);
    AUTO_FREE char *aside = xasprintf("%s-%.12s", ref, old.hex);
    return (!drops || git_run(git, NULL, err, "update-ref", "--no-deref", aside, old.hex)) &&
           git_run(git, NULL, err, "update-ref", "--no-deref", ref, commit);
}

bool workspace_unpin_all(const struct workspace *ws, struct err *err)
{
    AUTO_FREE char *folder = xasprintf("refs/abx/%s/", ws->id);
    AUTO_BUF struct buf orders = {0};
    struct git git = repo_git(&ws->repo);
    if (!git_run(git, &orders, err, "for-each-ref", "--format=delete %(refname)", folder))
        return false;
    git.input = &orders;
    return git_run(git, NULL, err, "update-ref", "--no-deref", "--stdin");
}

bool workspace_put(const char *folder, const char *name, const char *text, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_FREE char *parent = xstrndup(path, path_base(path) - path - 1);
    return file_make_dirs(parent, err) && file_replace(path, text, strlen(text), 0644, false, err);
}

bool workspace_copy_index(const struct workspace *ws, const char *folder, struct err *err)
{
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, ws->mirror);
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, folder);
    uint64_t budget = UINT64_MAX;
    unlinkat(to, "index", 0);
    return beneath_copy(from, to, "index", &budget) == COPY_DONE ||
           fail_errno(err, "cannot write the index in %s", folder);
}
