#include "backend/workspace/follow.h"

#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"

#define ELSEWHERE "or merge --into another branch"

static bool check_at_rest(const struct workspace *ws, const struct repo *checkout, struct err *err)
{
    static const char *const signs[][2] = {{"MERGE_HEAD", "a merge is under way"},
                                           {"CHERRY_PICK_HEAD", "a cherry-pick is under way"},
                                           {"REVERT_HEAD", "a revert is under way"},
                                           {"rebase-merge", "a rebase is under way"},
                                           {"rebase-apply", "a rebase is under way"},
                                           {"info/sparse-checkout", "the checkout is sparse"}};
    AUTO_FREE char *ours = workspace_checkout(ws->paths, "");
    if (strncmp(checkout->top, ours, strlen(ours)) == 0)
        return fail(err, "that is a session's checkout; merge --into another branch");
    for (size_t i = 0; i < COUNT(signs); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", checkout->dir, signs[i][0]);
        if (file_exists(path))
            return fail(err, "%s there; leave that branch first, " ELSEWHERE, signs[i][1]);
    }
    return true;
}

/* git itself would write over an ignored file, such as the user's own .env. */
static bool check_new_files(struct git git, const char *from, const char *to, struct err *err)
{
    AUTO_BUF struct buf added = {0};
    if (!git_run(git, &added, err, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from,
                 to))
        return false;
    each_field(name, &added)
    {
        AUTO_FREE char *path = xasprintf("%s/%s", git.tree, name);
        struct stat info;
        if (lstat(path, &info) == 0 && !S_ISDIR(info.st_mode))
            return fail(err, "your %s would be overwritten; move it, " ELSEWHERE, name);
    }
    return true;
}

/* The answer is three fields for each path: the path, "filter" and the value. */
static bool check_filters(struct git git, const char *from, const char *to, struct err *err)
{
    AUTO_BUF struct buf paths = {0}, answer = {0};
    if (!git_run(git, &paths, err, "diff-tree", "-r", "-z", "--name-only", from, to))
        return false;
    git.input = &paths;
    if (!git_run(git, &answer, err, "check-attr", "-z", "--stdin", "filter"))
        return false;
    const char *path = "";
    size_t count = 0;
    each_field(field, &answer)
    {
        path = count % 3 == 0 ? field : path;
        if (count++ % 3 == 2 && strcmp(field, "unspecified") != 0 && strcmp(field, "unset") != 0)
            return fail(err,
                        "%s needs the filter \"%s\", which is not run; leave that branch "
                        "first, " ELSEWHERE,
                        path, field);
    }
    return true;
}

bool follow_check(const struct workspace *ws, const struct repo *checkout, const char *from,
                  const char *to, struct err *err)
{
    AUTO_FREE char *index = xasprintf("%s/index", checkout->dir);
    const struct git git = {.dir = ws->mirror, .tree = checkout->top, .index = index};
    if (!check_at_rest(ws, checkout, err) || !check_new_files(git, from, to, err) ||
        !check_filters(git, from, to, err) ||
        !git_run(git, NULL, err, "update-index", "-q", "--ignore-submodules", "--refresh"))
        return false;
    return git_run(git, NULL, err, "read-tree", "--dry-run", "-m", "-u", from, to) ||
           fail(err, "your changes there are in the way; commit or stash them, " ELSEWHERE "\n%s",
                err->text);
}

bool follow_move(const struct workspace *ws, const struct repo *checkout, const char *from,
                 const char *to, struct err *err)
{
    AUTO_FREE char *index = xasprintf("%s/index", checkout->dir);
    const struct git git = {.dir = ws->mirror, .tree = checkout->top, .index = index};
    return git_run(git, NULL, err, "read-tree", "-m", "-u", from, to);
}
