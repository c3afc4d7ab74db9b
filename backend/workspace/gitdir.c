#include "backend/workspace/gitdir.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git.h"
#include "backend/config/git_settings.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/modules.h"

enum {
    SMALL_FILE_MAX = 16 << 20
};

static const char private_settings[] = "[include]\n\tpath = " GIT_SETTINGS_OF_REPOSITORY "\n";
/* Looking into a submodule would run git with the settings that it has there. */
static const char host_settings[] = "[diff]\n\tignoreSubmodules = all\n"
                                    "[status]\n\tsubmoduleSummary = false\n"
                                    "[submodule]\n\trecurse = false\n[gc]\n\tauto = 0\n";
/* Its loose objects are thrown away at each look. */
static const char mirror_settings[] = "[core]\n\tlooseCompression = 1\n[gc]\n\tauto = 0\n"
                                      "[include]\n\tpath = conversions\n";

static void append_file(const char *folder, const char *name, struct buf *out)
{
    struct err ignored;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    file_read(path, SMALL_FILE_MAX, out, &ignored);
}

/* The sandbox gets this file, so a link that an earlier agent left is not followed. */
static void append_attributes(const struct workspace *ws, struct buf *out)
{
    AUTO_CLOSE int common = beneath_folder(AT_FDCWD, ws->repo.common);
    beneath_read(common, "info/attributes", SMALL_FILE_MAX, out);
}

static bool make_folder(const struct workspace *ws, const char *folder, const char *branch,
                        const char *settings, struct err *err)
{
    bool sha256 = strlen(workspace_get(ws, "base")) == OID_SIZE - 1;
    /* `settings` come first, so that what git adds to [core] later outranks a file they include. */
    AUTO_FREE char *config =
        xasprintf("%s[core]\n\trepositoryformatversion = %d\n\tbare = %s\n%s", settings, sha256,
                  strcmp(folder, ws->mirror) == 0 ? "true" : "false",
                  sha256 ? "[extensions]\n\tobjectformat = sha256\n" : "");
    AUTO_FREE char *head = xasprintf("ref: refs/heads/%s\n", branch);
    AUTO_FREE char *lender = xasprintf("%s/objects\n", ws->repo.common);
    AUTO_FREE char *refs = xasprintf("%s/refs/heads", folder);
    AUTO_FREE char *hooks = xasprintf("%s/hooks", folder);
    AUTO_BUF struct buf shallow = {0};
    append_file(ws->repo.common, "shallow", &shallow);
    return file_make_dirs(refs, err) && file_make_dirs(hooks, err) &&
           workspace_put(folder, "config", config, err) &&
           workspace_put(folder, "HEAD", head, err) &&
           workspace_put(folder, "objects/info/alternates", lender, err) &&
           (shallow.len == 0 || workspace_put(folder, "shallow", buf_str(&shallow), err));
}

/* The host must turn files into blobs as the agent's git does, or it would see changes in them. */
static bool put_conversions(const struct workspace *ws, const struct git_config *config,
                            const struct strv *writable, struct err *err)
{
    static const char *const keys[] = {"core.autocrlf", "core.eol"};
    AUTO_FREE char *path = xasprintf("%s/user-attributes", ws->mirror);
    AUTO_BUF struct buf settings = {0}, users = {0}, all = {0}, own = {0};
    struct err told_at_launch;
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *value = git_config_get(config, GIT_USER | GIT_REPOSITORY, keys[i]);
        if (value)
            git_config_write(&settings, keys[i], value);
    }
    git_config_write(&settings, "core.attributesFile", path);
    git_config_user_file(config, ws->paths, "attributes", writable, &users, &told_at_launch);
    append_attributes(ws, &all);
    /* The host runs no filter, and "merge" would refuse every file that such a line matches. */
    for (char *rest = buf_str(&all), *line; (line = strsep(&rest, "\n"));)
        if (!strstr(line, "filter="))
            buf_printf(&own, "%s\n", line);
    /* No attribute may hide a change from the review. */
    buf_puts(&own, "* !diff\n");
    return workspace_put(ws->mirror, "conversions", buf_str(&settings), err) &&
           workspace_put(ws->mirror, "user-attributes", buf_str(&users), err) &&
           workspace_put(ws->mirror, "info/attributes", buf_str(&own), err);
}

bool gitdir_make_mirror(const struct workspace *ws, const struct git_config *config,
                        const struct strv *copied, struct err *err)
{
    AUTO_BUF struct buf ignored = {0};
    AUTO_STRV struct strv writable = {0};
    struct err told_at_launch;
    strv_add(&writable, ws->repo.top);
    git_config_user_file(config, ws->paths, "ignore", &writable, &ignored, &told_at_launch);
    buf_u8(&ignored, '\n');
    append_file(ws->repo.common, "info/exclude", &ignored);
    for (size_t i = 0; i < copied->len; i++)
        buf_printf(&ignored, "\n%s\n", copied->items[i]);
    /* A branch that never exists: some versions of git take attributes from a bare HEAD. */
    return put_conversions(ws, config, &writable, err) &&
           make_folder(ws, ws->mirror, "none", mirror_settings, err) &&
           workspace_put(ws->mirror, "info/exclude", buf_str(&ignored), err);
}

static bool put_ref(const char *folder, const char *ref, const char *commit, struct err *err)
{
    AUTO_FREE char *line = xasprintf("%s\n", commit);
    return workspace_put(folder, ref, line, err);
}

/* Only names whose commits the pin keeps: the base's own, and the tags behind it. */
static bool make_for_work(const struct workspace *ws, const char *folder, const char *settings,
                          struct buf *tags, struct err *err)
{
    const char *base = workspace_get(ws, "base"), *base_ref = workspace_get(ws, "base_ref");
    AUTO_FREE char *own = xasprintf("refs/heads/%s", workspace_get(ws, "branch"));
    AUTO_BUF struct buf ignored = {0}, attributes = {0}, refs = {0};
    append_attributes(ws, &attributes);
    append_file(ws->mirror, "info/exclude", &ignored);
    if (*base_ref && !text_starts(base_ref, "refs/tags/"))
        buf_printf(&refs, "%s %s\n", base, base_ref);
    buf_puts(&refs, buf_str(tags));
    return make_folder(ws, folder, workspace_get(ws, "branch"), settings, err) &&
           workspace_put(folder, "info/exclude", buf_str(&ignored), err) &&
           workspace_put(folder, "info/attributes", buf_str(&attributes), err) &&
           workspace_put(folder, "packed-refs", buf_str(&refs), err) &&
           put_ref(folder, own, base, err);
}

/* The mirror's packs, without its loose objects: git would rely on those, and they do not last. */
static bool lend_packs(const struct workspace *ws, const char *borrower, struct err *err)
{
    AUTO_FREE char *lent = workspace_path(ws->paths, ws->id, "lent");
    AUTO_FREE char *link = xasprintf("%s/pack", lent), *line = xasprintf("%s\n", lent);
    AUTO_FREE char *packs = xasprintf("%s/objects/pack", ws->mirror);
    AUTO_FREE char *lender = xasprintf("%s/objects\n", ws->repo.common);
    return file_make_dirs(packs, err) && workspace_put(lent, "info/alternates", lender, err) &&
           (symlink(packs, link) == 0 || fail_errno(err, "cannot make %s", link)) &&
           workspace_put(borrower, "objects/info/alternates", line, err);
}

static bool make_private(struct workspace *ws, struct err *err)
{
    AUTO_FREE char *private = workspace_path(ws->paths, ws->id, "private");
    AUTO_FREE char *shown = xasprintf("%s/.git", ws->checkout);
    AUTO_BUF struct buf tags = {0}, settings = {0};
    buf_puts(&settings, host_settings);
    append_file(ws->mirror, "conversions", &settings);
    js_set_str(ws->record, "shown", workspace_get(ws, "base"));
    return git_run(repo_git(&ws->repo), &tags, err, "for-each-ref", "--merged",
                   workspace_get(ws, "base"), "--format=%(objectname) %(refname)", "refs/tags") &&
           make_for_work(ws, private, private_settings, &tags, err) &&
           make_for_work(ws, shown, buf_str(&settings), &tags, err) && lend_packs(ws, shown, err);
}

bool gitdir_make_own(struct workspace *ws, struct err *err)
{
    CLEANUP(git_link_free) struct git_link link = {0};
    if (!file_make_dirs(ws->checkout, err))
        return false;
    if (ws->private)
        return make_private(ws, err);
    if (!git_run(repo_git(&ws->repo), NULL, err, "worktree", "add", "--quiet", "--no-checkout",
                 ws->checkout, workspace_get(ws, "branch")))
        return false;
    if (!git_find_link(ws->checkout, &link))
        return fail(err, "git made no worktree in %s", ws->checkout);
    js_set_str(ws->record, "worktree_dir", link.own);
    return workspace_save(ws, err);
}

/*
 * A .gitmodules of the agent's outranks the setting that keeps git out of nested repositories, but
 * not this mark.
 */
static bool copy_index_for_host(const struct workspace *ws, const char *folder, struct err *err)
{
    AUTO_FREE char *index = xasprintf("%s/index", folder);
    AUTO_BUF struct buf entries = {0}, nested = {0};
    struct git git = workspace_files(ws);
    git.index = index;
    if (!file_make_dirs(folder, err) || !workspace_copy_index(ws, folder, err) ||
        !git_run(git, &entries, err, "ls-files", "-z", "--stage"))
        return false;
    each_field(entry, &entries)
    {
        struct oid commit;
        const char *path = modules_read_entry(entry, &commit);
        if (path)
            buf_add(&nested, path, strlen(path) + 1);
    }
    git.input = &nested;
    return nested.len == 0 ||
           git_run(git, NULL, err, "update-index", "-z", "--skip-worktree", "--stdin");
}

bool gitdir_hand_over(const struct workspace *ws, struct err *err)
{
    AUTO_FREE char *private = workspace_path(ws->paths, ws->id, "private");
    AUTO_FREE char *shown = xasprintf("%s/.git", ws->checkout);
    return ws->private
               ? workspace_copy_index(ws, private, err) && copy_index_for_host(ws, shown, err)
               : workspace_copy_index(ws, workspace_get(ws, "worktree_dir"), err);
}

/* Files are made in a folder of our own and then moved, so no link of the agent's leads us off. */
static bool deliver(const char *fresh, const char *name, int dir)
{
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, fresh);
    return beneath_move(from, dir, name);
}

bool gitdir_set_ref(const struct workspace *ws, int dir, const char *ref, const char *commit)
{
    AUTO_FREE char *fresh = workspace_path(ws->paths, ws->id, "shown");
    struct err ignored;
    return put_ref(fresh, ref, commit, &ignored) && deliver(fresh, ref, dir);
}

bool gitdir_show(struct workspace *ws, const char *commit, struct err *err)
{
    AUTO_FREE char *fresh = workspace_path(ws->paths, ws->id, "shown");
    AUTO_FREE char *ref = xasprintf("refs/heads/%s", workspace_get(ws, "branch"));
    AUTO_CLOSE int dir = workspace_open_git(ws, GIT_OF_HOST);
    js_set_str(ws->record, "shown", commit);
    file_remove_tree(fresh);
    if (!copy_index_for_host(ws, fresh, err))
        return false;
    if (!gitdir_set_ref(ws, dir, ref, commit) || !deliver(fresh, "index", dir))
        strv_addf(&ws->notes, "%s/.git is not as it was made; do not run git there", ws->checkout);
    return true;
}
