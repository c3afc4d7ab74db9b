#include "backend/workspace/modules.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/snapshot.h"

enum {
    MODULES_MAX = 1000
};

const char *modules_read_entry(const char *entry, struct oid *commit)
{
    static const char mode[] = "160000 ";
    const char *tab = strchr(entry, '\t');
    return text_starts(entry, mode) && tab && oid_parse(entry + strlen(mode), commit) ? tab + 1
                                                                                      : NULL;
}

static char *index_path(const struct workspace *ws, size_t number)
{
    return xasprintf("%s/module-%zu.index", ws->mirror, number);
}

static bool fill_all(struct workspace *ws, const char *prefix, struct buf *entries,
                     struct strv *filled, struct err *err);

static bool fill(struct workspace *ws, const char *path, const struct oid *commit,
                 struct strv *filled, struct err *err)
{
    AUTO_FREE char *source = xasprintf("%s/%s", ws->repo.top, path);
    AUTO_FREE char *marker = xasprintf("%s/.git", source);
    AUTO_FREE char *real = realpath(source, NULL);
    AUTO_REPO struct repo repo = {0};
    /* One that the user has not initialised stays empty, as it is for them. */
    if (!real || strcmp(real, source) != 0 || !file_exists(marker))
        return true;
    if (filled->len == MODULES_MAX)
        return fail(err, "the repository has more than the limit of %d submodules", MODULES_MAX);
    if (!repo_find(source, &repo, err))
        return fail_wrap(err, "the submodule %s", path);
    AUTO_FREE char *objects = xasprintf("%s/objects", repo.common);
    AUTO_FREE char *tree = xasprintf("%s/%s", ws->checkout, path);
    AUTO_FREE char *index = index_path(ws, filled->len), *prefix = xasprintf("%s/", path);
    AUTO_BUF struct buf entries = {0};
    const struct git git = {.dir = ws->mirror, .tree = tree, .index = index, .objects = objects};
    struct oid found;
    if (!git_commit_of(git, commit->hex, &found))
        return fail(err, "the submodule %s lacks the commit %.12s; fetch it there first", path,
                    commit->hex);
    strv_add(filled, path);
    return git_run(git, NULL, err, "read-tree", "--reset", "-u", commit->hex) &&
           git_run(git, &entries, err, "ls-files", "-z", "--stage") &&
           fill_all(ws, prefix, &entries, filled, err);
}

static bool fill_all(struct workspace *ws, const char *prefix, struct buf *entries,
                     struct strv *filled, struct err *err)
{
    each_field(entry, entries)
    {
        struct oid commit;
        const char *name = modules_read_entry(entry, &commit);
        AUTO_FREE char *path = name ? xasprintf("%s%s", prefix, name) : NULL;
        if (path && !fill(ws, path, &commit, filled, err))
            return false;
    }
    return true;
}

bool modules_fill(struct workspace *ws, struct buf *entries, struct err *err)
{
    AUTO_STRV struct strv filled = {0};
    bool ok = fill_all(ws, "", entries, &filled, err);
    js_set_strv(ws->record, "modules", &filled);
    return ok;
}

static bool differs(const struct workspace *ws, const char *path, size_t number)
{
    AUTO_FREE char *tree = xasprintf("%s/%s", ws->checkout, path);
    AUTO_FREE char *index = index_path(ws, number);
    AUTO_BUF struct buf paths = {0};
    struct git git = workspace_files(ws);
    struct err ignored;
    git.tree = tree;
    git.index = index;
    return !snapshot_list_changes(git, &paths, &ignored) || paths.len > 0;
}

bool modules_changed(const struct workspace *ws, struct strv *folders, struct err *err)
{
    AUTO_STRV struct strv filled = {0};
    AUTO_BUF struct buf entries = {0};
    AUTO_CLOSE int root = beneath_folder(AT_FDCWD, ws->checkout);
    js_strv(ws->record, "modules", &filled);
    if (!git_run(workspace_files(ws), &entries, err, "ls-files", "-z", "--stage"))
        return false;
    for (size_t i = 0; i < filled.len; i++) {
        AUTO_CLOSE int folder = beneath_folder(root, filled.items[i]);
        if (folder >= 0 && differs(ws, filled.items[i], i))
            strv_add(folders, filled.items[i]);
    }
    each_field(entry, &entries)
    {
        AUTO_STRV struct strv names = {0};
        struct oid commit;
        const char *path = modules_read_entry(entry, &commit);
        if (path && !strv_has(&filled, path) && !beneath_list(root, path, 0, &names))
            strv_add(folders, path);
    }
    return true;
}
