#include "backend/workspace/follow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/refs.h"

#define ELSEWHERE "or merge --into another branch"

static bool check_at_rest(const struct workspace *ws, const struct repo *checkout, struct err *err)
{
    AUTO_FREE char *ours = workspace_checkout(ws->paths, "");
    AUTO_FREE char *lock = xasprintf("%s/index.lock", checkout->dir);
    AUTO_CLOSE int dir = beneath_folder(AT_FDCWD, checkout->dir);
    AUTO_BUF struct buf sparse = {0};
    const char *unfinished = refs_unfinished(dir);
    if (text_starts(checkout->top, ours))
        return fail(err, "that is a session's checkout; merge --into another branch");
    if (file_exists(lock))
        return fail(err, "git is busy there; try again, or remove %s if no git is running", lock);
    if (unfinished)
        return fail(err, "%s is under way there; finish it, " ELSEWHERE, unfinished);
    git_run((struct git){.dir = checkout->dir}, &sparse, err, "config", "--bool",
            "core.sparseCheckout");
    return !text_starts(buf_str(&sparse), "true") ||
           fail(err, "the checkout is sparse; leave that branch first, " ELSEWHERE);
}

/* Cuts a new file's path down to what stands in its way. False if nothing does. */
static bool find_obstacle(const char *top, char *name)
{
    for (char *end = name;; *end++ = '/') {
        end = strchrnul(end, '/');
        bool whole = !*end;
        *end = '\0';
        AUTO_FREE char *path = xasprintf("%s/%s", top, name);
        struct stat info;
        if (lstat(path, &info) < 0)
            return false;
        if (whole || !S_ISDIR(info.st_mode))
            return true;
    }
}

/* git itself would write over an ignored file, such as .env, or delete a folder of them. */
static bool check_new_files(struct git git, const char *from, const char *to, struct err *err)
{
    AUTO_BUF struct buf added = {0}, untracked = {0};
    AUTO_FREE char *cleared = xstrdup("");
    if (!git_run(git, &added, err, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=AT", from,
                 to))
        return false;
    each_field(name, &added)
    {
        AUTO_FREE char *obstacle = xstrdup(name);
        if (!find_obstacle(git.tree, obstacle) || strcmp(obstacle, cleared) == 0)
            continue;
        if (!git_run(git, &untracked, err, "--literal-pathspecs", "ls-files", "-z", "--others",
                     "--", obstacle))
            return false;
        if (untracked.len > 0)
            return fail(err, "your %s would be overwritten; move it, " ELSEWHERE, untracked.data);
        free(cleared);
        cleared = xstrdup(obstacle);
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
