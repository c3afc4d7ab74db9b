#include "backend/workspace/repo.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git.h"

/* A submodule's git folder lies in that of a checkout around it. */
static bool is_module_of_parent(const char *top, const char *dir)
{
    AUTO_FREE char *above = xstrndup(top, path_base(top) - top - 1);
    struct err ignored;
    while (*above) {
        AUTO_REPO struct repo outer;
        if (!repo_find(above, &outer, &ignored))
            return false;
        AUTO_FREE char *modules = xasprintf("%s/modules", outer.dir);
        if (path_within(dir, modules))
            return true;
        above[path_base(outer.top) - outer.top - 1] = '\0';
    }
    return false;
}

/* An earlier agent may have left the pointer, to have another repository lent to the next. */
static bool follow_pointer(struct repo *repo, struct err *err)
{
    CLEANUP(git_link_free) struct git_link link;
    bool linked = git_find_link(repo->top, &link);
    if (!linked && !(link.own && is_module_of_parent(repo->top, link.own)))
        return fail(err,
                    "%s/.git points elsewhere, but this is neither a linked worktree nor a "
                    "submodule; for a worktree that has moved, run \"git worktree repair\"",
                    repo->top);
    repo->dir = xstrdup(link.own);
    repo->common = xstrdup(linked ? link.common : link.own);
    return true;
}

static bool check_common(const struct repo *repo, struct err *err)
{
    AUTO_FREE char *objects = xasprintf("%s/objects", repo->common);
    AUTO_FREE char *elsewhere = git_follow_pointer(repo->common, "commondir");
    struct stat info;
    if (!text_is_clean(repo->top) || !text_is_clean(repo->common))
        return fail(err, "the path of %s has control characters or is not UTF-8", repo->top);
    if (lstat(objects, &info) < 0 || !S_ISDIR(info.st_mode))
        return fail(err, "%s is missing or is a link, which is not followed", objects);
    if (info.st_uid != geteuid() && geteuid() != 0)
        return fail(err, "%s belongs to another user; work in a clone of your own", repo->common);
    return !elsewhere || strcmp(elsewhere, repo->common) == 0 ||
           fail(err, "%s/commondir sends git to %s; if you did not put it there, remove it",
                repo->common, elsewhere);
}

bool repo_find(const char *folder, struct repo *repo, struct err *err)
{
    *repo = (struct repo){.top = xstrdup(folder)};
    for (char *slash = repo->top + strlen(folder); slash > repo->top;
         slash = strrchr(repo->top, '/')) {
        *slash = '\0';
        AUTO_FREE char *marker = xasprintf("%s/.git", repo->top);
        AUTO_FREE char *head = xasprintf("%s/HEAD", marker);
        struct stat info;
        if (lstat(marker, &info) < 0 || (S_ISDIR(info.st_mode) && !file_exists(head)))
            continue;
        if (!S_ISDIR(info.st_mode))
            return follow_pointer(repo, err) && check_common(repo, err);
        repo->dir = xstrdup(marker);
        repo->common = xstrdup(marker);
        return check_common(repo, err);
    }
    return fail(err, "%s is not in a git repository; run \"git init\" and commit there first",
                folder);
}

void repo_free(struct repo *repo)
{
    free(repo->top);
    free(repo->dir);
    free(repo->common);
    *repo = (struct repo){0};
}

struct git repo_git(const struct repo *repo)
{
    return (struct git){.dir = repo->common};
}

bool repo_check_branch(const struct repo *repo, const char *branch, struct err *err)
{
    AUTO_FREE char *ref = xasprintf("refs/heads/%s", branch);
    return (*branch != '-' && strcmp(branch, "HEAD") != 0 && text_is_clean(branch) &&
            git_run(repo_git(repo), NULL, err, "check-ref-format", ref)) ||
           fail_usage(err, "\"%s\" is not a name that git takes for a branch", branch);
}

bool repo_branch(const struct repo *repo, const char *branch, struct oid *oid)
{
    struct err ignored;
    AUTO_FREE char *ref = xasprintf("refs/heads/%s", branch);
    return git_oid(repo_git(repo), oid, &ignored, "show-ref", "--verify", "--hash", ref);
}

bool repo_move_branch(const struct repo *repo, const char *branch, const char *old, const char *oid,
                      const char *why, struct err *err)
{
    AUTO_FREE char *ref = xasprintf("refs/heads/%s", branch);
    /* A branch that is a symbolic reference must not move the one that it names. */
    return *oid ? git_run(repo_git(repo), NULL, err, "update-ref", "--no-deref", "-m", why, ref,
                          oid, old)
                : git_run(repo_git(repo), NULL, err, "update-ref", "--no-deref", "-d", ref, old);
}

static bool is_on(const char *dir, const char *branch)
{
    static const char *const rebasing[] = {"rebase-merge/head-name", "rebase-apply/head-name"};
    AUTO_BUF struct buf head = {0};
    AUTO_FREE char *ref = xasprintf("refs/heads/%s", branch);
    struct err ignored;
    for (size_t i = 0; i < COUNT(rebasing) && head.len == 0; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", dir, rebasing[i]);
        file_read(path, 4096, &head, &ignored);
    }
    if (head.len == 0)
        git_run((struct git){.dir = dir}, &head, &ignored, "symbolic-ref", "--quiet", "HEAD");
    return strcmp(text_trim(buf_str(&head)), ref) == 0;
}

/* `marker` is where the checkout's ".git" is said to be, and the checkout must say the same. */
static bool is_checkout(const char *dir, const char *marker, const char *branch, struct repo *found)
{
    struct err ignored;
    if (!marker || strcmp(path_base(marker), ".git") != 0 || !is_on(dir, branch))
        return false;
    AUTO_FREE char *top = xstrndup(marker, path_base(marker) - marker - 1);
    repo_free(found);
    return repo_find(top, found, &ignored) && strcmp(found->dir, dir) == 0;
}

bool repo_checkout_of(const struct repo *repo, const char *branch, struct repo *checkout)
{
    AUTO_FREE char *own = xasprintf("%s/.git", repo->top);
    AUTO_FREE char *linked = xasprintf("%s/worktrees", repo->common);
    AUTO_STRV struct strv names = {0};
    *checkout = (struct repo){0};
    if (is_checkout(repo->common, strcmp(repo->dir, repo->common) == 0 ? own : repo->common, branch,
                    checkout))
        return true;
    file_list(linked, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *dir = xasprintf("%s/%s", linked, names.items[i]);
        AUTO_FREE char *marker = git_follow_pointer(dir, "gitdir");
        if (is_checkout(dir, marker, branch, checkout))
            return true;
    }
    return false;
}

bool repo_holds(const struct repo *repo, const char *commit, const char *except)
{
    AUTO_BUF struct buf out = {0};
    AUTO_FREE char *only = xasprintf("refs/heads/%s\n", except);
    struct err ignored;
    return git_run(repo_git(repo), &out, &ignored, "for-each-ref", "--count=2",
                   "--format=%(refname)", "--contains", commit, "refs/heads", "refs/tags",
                   "refs/remotes") &&
           out.len > 0 && strcmp(buf_str(&out), only) != 0;
}
