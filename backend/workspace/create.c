#include "backend/workspace/create.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git_hooks.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/filters.h"
#include "backend/workspace/gitdir.h"
#include "backend/workspace/modules.h"

enum {
    NAME_TRIES = 100,
    HUSKY_FILES_MAX = 100,
    HUSKY_MAX = 1 << 20,
    COPY_MAX_GIB = 16
};

static bool check_git(const struct workspace *ws, struct err *err)
{
    AUTO_BUF struct buf version = {0};
    if (!git_run(repo_git(&ws->repo), &version, err, "version"))
        return false;
    const char *number = text_trim(buf_str(&version));
    number += strcspn(number, "0123456789");
    return strverscmp(number, "2.38") >= 0 ||
           fail(err, "a worktree needs git 2.38 or later on the host, and this is %s", number);
}

static bool check_lendable(const struct workspace *ws, struct err *err)
{
    AUTO_FREE char *alternates = xasprintf("%s/objects/info/alternates", ws->repo.common);
    struct stat info;
    return !ws->private || lstat(alternates, &info) < 0 || info.st_size == 0 ||
           fail(err,
                "the repository borrows objects from another, which a sandbox is not shown; run "
                "\"git repack -a -d\" there, and then remove %s",
                alternates);
}

static bool is_taken(const struct workspace *ws, const char *branch)
{
    AUTO_STRV struct strv ids = {0};
    workspace_list(ws->paths, &ids);
    for (size_t i = 0; i < ids.len; i++) {
        AUTO_JS json_object *other = workspace_read(ws->paths, ids.items[i], WORKSPACE_RECORD);
        if (strcmp(js_str(other, "branch", ""), branch) == 0 &&
            strcmp(js_str(other, "common_dir", ""), ws->repo.common) == 0)
            return true;
    }
    return false;
}

static bool resolve_base(struct workspace *ws, const char *name, struct err *err)
{
    const struct git own = {.dir = ws->repo.dir};
    AUTO_BUF struct buf ref = {0};
    struct oid base;
    if (!git_commit_of(own, name ? name : "HEAD", &base))
        return name ? fail(err, "--base: %s has no commit named \"%s\"", ws->repo.top, name)
                    : fail(err, "%s has no commit yet; a worktree starts from one", ws->repo.top);
    git_run(own, &ref, err, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options",
            name ? name : "HEAD");
    js_set_str(ws->record, "base", base.hex);
    js_set_str(ws->record, "base_ref",
               text_starts(buf_str(&ref), "refs/") ? text_trim(ref.data) : "");
    return true;
}

static bool make_branch(struct workspace *ws, const char *branch, struct err *err)
{
    const char *base = workspace_get(ws, "base");
    if (!repo_move_branch(&ws->repo, branch, "", base, "abx-tui: a new workspace", err))
        return fail_wrap(err, "cannot make the branch %s; name another with --branch", branch);
    js_set_str(ws->record, "branch", branch);
    js_set_str(ws->record, "branch_at", base);
    js_set_bool(ws->record, "owns_branch", true);
    return true;
}

static bool pick_branch(struct workspace *ws, const struct spec *spec, struct err *err)
{
    AUTO_FREE char *stem = xasprintf("abx/%s", spec->name);
    struct oid unused;
    if (!repo_check_branch(&ws->repo, stem, err)) {
        free(stem);
        stem = xasprintf("abx/%s", ws->id);
    }
    for (int number = 1; number <= NAME_TRIES; number++) {
        AUTO_FREE char *branch = number == 1 ? xstrdup(stem) : xasprintf("%s-%d", stem, number);
        if (strcmp(branch, workspace_get(ws, "integration")) != 0 && !is_taken(ws, branch) &&
            !repo_branch(&ws->repo, branch, &unused))
            return make_branch(ws, branch, err);
    }
    return fail(err, "%s and the next %d names are taken; give one with --branch", stem,
                NAME_TRIES);
}

static bool continue_branch(struct workspace *ws, const struct spec *spec, const struct oid *tip,
                            struct err *err)
{
    AUTO_REPO struct repo checkout = {0};
    if (spec->base_ref && !oid_is(tip, workspace_get(ws, "base")))
        return fail(err,
                    "the branch %s exists, and is not at %s; leave out --base to continue it, or "
                    "name a new branch",
                    spec->branch, spec->base_ref);
    if (repo_checkout_of(&ws->repo, spec->branch, &checkout))
        return fail(err, "the branch %s is checked out in %s; name a new one, with --base %s",
                    spec->branch, checkout.top, spec->branch);
    js_set_str(ws->record, "branch", spec->branch);
    js_set_str(ws->record, "base", tip->hex);
    js_set_str(ws->record, "base_ref", "");
    return true;
}

/* Under a lock, so that sessions that start together never choose the same one. */
static bool claim_branch(struct workspace *ws, const struct spec *spec, struct err *err)
{
    AUTO_FREE char *path = workspace_path(ws->paths, ".branches", "");
    AUTO_CLOSE int lock = file_lock(path, err);
    struct oid tip;
    if (lock < 0 || (spec->branch && !repo_check_branch(&ws->repo, spec->branch, err)))
        return false;
    if (spec->branch && is_taken(ws, spec->branch))
        return fail(err, "another session works on the branch %s; name another with --branch",
                    spec->branch);
    bool ok = !spec->branch                                ? pick_branch(ws, spec, err)
              : repo_branch(&ws->repo, spec->branch, &tip) ? continue_branch(ws, spec, &tip, err)
                                                           : make_branch(ws, spec->branch, err);
    js_set_str(ws->record, "tip", workspace_get(ws, "base"));
    js_set_str(ws->record, "indexed", workspace_get(ws, "base"));
    return ok && workspace_save(ws, err);
}

static bool check_lfs(const struct workspace *ws, const struct spec *spec, struct buf *entries,
                      struct err *err)
{
    AUTO_BUF struct buf paths = {0};
    AUTO_STRV struct strv filters = {0};
    js_strv(ws->record, "filters", &filters);
    if (spec->lfs == LFS_POINTERS ||
        (spec->lfs == LFS_FILES && ws->private && strv_has(&filters, "lfs")) ||
        !memmem(buf_str(entries), entries->len, ".gitattributes", sizeof ".gitattributes"))
        return true;
    return git_run(workspace_files(ws), &paths, err, "ls-files", "-z", "--",
                   ":(attr:filter=lfs)") &&
           (paths.len == 0 ||
            fail(err,
                 "%s is kept in Git LFS, whose filter is not run for a worktree; with "
                 "--lfs pointers the agent gets the pointer files",
                 buf_str(&paths)));
}

static bool check_out(struct workspace *ws, const struct spec *spec, struct err *err)
{
    struct git git = workspace_files(ws);
    AUTO_BUF struct buf entries = {0};
    git.timeout_s = 0;
    return git_run(git, NULL, err, "read-tree", "--reset", "-u", workspace_get(ws, "base")) &&
           git_run(git, &entries, err, "ls-files", "-z", "--stage") &&
           check_lfs(ws, spec, &entries, err) && modules_fill(ws, &entries, err);
}

static bool copy_ignored(struct workspace *ws, const struct spec *spec, struct err *err)
{
    AUTO_STRV struct strv args = {0};
    AUTO_BUF struct buf paths = {0};
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, ws->repo.top);
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, ws->checkout);
    uint64_t budget = (uint64_t)COPY_MAX_GIB << 30;
    if (spec->copy.len == 0)
        return true;
    strv_add_all(&args, "ls-files", "-z", "--others", "--ignored");
    for (size_t i = 0; i < spec->copy.len; i++)
        strv_addf(&args, "--exclude=%s", spec->copy.items[i]);
    if (!git_runv((struct git){.dir = ws->mirror, .tree = ws->repo.top},
                  (const char *const *)args.items, &paths, err))
        return false;
    size_t count = 0;
    each_field(path, &paths)
    {
        enum copied result = beneath_copy(from, to, path, &budget);
        if (result == COPY_FAILED)
            return errno == EFBIG
                       ? fail(err, "--copy names more than the limit of %d GiB", COPY_MAX_GIB)
                       : fail_errno(err, "cannot copy %s", path);
        count += result == COPY_DONE;
    }
    printf("Copied %zu file%s from %s\n", count, count == 1 ? "" : "s", ws->repo.top);
    return true;
}

/* husky generates this folder when it is installed, and no hook runs without it. */
static bool copy_husky(const struct workspace *ws, const char *folder, struct err *err)
{
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, ws->repo.top);
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, ws->checkout);
    AUTO_STRV struct strv names = {0};
    uint64_t budget = HUSKY_MAX;
    if (!beneath_list(from, folder, HUSKY_FILES_MAX, &names))
        return fail(err, "%s has more than the limit of %d files", folder, HUSKY_FILES_MAX);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        if (beneath_copy(from, to, path, &budget) == COPY_FAILED && errno != EEXIST)
            return errno == EFBIG
                       ? fail(err, "%s is past the limit of %d MiB", folder, HUSKY_MAX >> 20)
                       : fail_errno(err, "cannot copy %s", path);
    }
    return true;
}

static bool make_files(struct workspace *ws, const struct spec *spec, struct err *err)
{
    AUTO_GIT_CONFIG struct git_config config = {0};
    AUTO_STRV struct strv copied = {0};
    struct err told_at_launch;
    printf("Checking out %.12s as %s\n", workspace_get(ws, "base"), workspace_get(ws, "branch"));
    fflush(stdout);
    git_config_read(ws->repo.top, &config, &told_at_launch);
    js_set_bool(ws->record, "git_settings", true);
    filters_record(ws, &config);
    /* A plain worktree is left as "git worktree add" makes it. */
    AUTO_FREE char *husky = ws->private ? git_hooks_husky_folder(&config) : NULL;
    strv_append(&copied, &spec->copy);
    if (husky)
        strv_addf(&copied, "/%s/", husky);
    return workspace_pin(ws, "base", workspace_get(ws, "base"), err) &&
           gitdir_make_mirror(ws, &config, &copied, err) && gitdir_make_own(ws, err) &&
           check_out(ws, spec, err) && gitdir_hand_over(ws, err) && copy_ignored(ws, spec, err) &&
           (!husky || copy_husky(ws, husky, err)) && file_make_dirs(spec->workdir, err);
}

bool workspace_create(const struct paths *paths, const struct spec *spec, json_object *session,
                      struct err *err)
{
    AUTO_JS json_object *old = workspace_read(paths, spec->workspace, WORKSPACE_RECORD);
    AUTO_WORKSPACE struct workspace ws = {0};
    AUTO_REPO struct repo repo = {0};
    if (old)
        return js_bool(old, "ready") || fail(err, "its checkout was never finished; discard it");
    if (!repo_find(spec->dir, &repo, err))
        return false;
    json_object *record = js_new("repository", repo.top);
    js_set_str(record, "git_dir", repo.dir);
    js_set_str(record, "common_dir", repo.common);
    js_set_bool(record, "private", spec_sandboxed(spec));
    js_set_str(record, "integration", spec->integration);
    if (!workspace_open(paths, spec->workspace, record, &ws, err) || !workspace_save(&ws, err) ||
        !workspace_write(paths, ws.id, WORKSPACE_SESSION, session, err) || !check_git(&ws, err) ||
        !check_lendable(&ws, err) || !resolve_base(&ws, spec->base_ref, err) ||
        !claim_branch(&ws, spec, err) || !make_files(&ws, spec, err))
        return false;
    js_set_bool(ws.record, "ready", true);
    return workspace_save(&ws, err);
}
