/* A pack's index says which bytes each name stands for, so a forged one would replace objects. */
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/workspace/plumbing.h"

enum {
    INDEX_MAX = 1 << 30
};

static bool record_commits(const struct monitor *monitor, const char *git, const char *scratch,
                           struct err *err)
{
    AUTO_BUF struct buf all = {0}, commits = {0};
    if (!git_run(((struct git){.dir = git, .objects = scratch}), &all, err, "cat-file",
                 "--unordered", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)"))
        return false;
    for (char *line, *rest = buf_str(&all); (line = strsep(&rest, "\n"));)
        if (text_starts(line, "commit "))
            buf_printf(&commits, "%s\n", line + strlen("commit "));
    return history_add_arriving(&(struct history){monitor->held.state, git}, &commits, err);
}

static bool check_in(const struct monitor *monitor, const char *scratch, const char *offered,
                     const char *path, struct err *err)
{
    const char *name = path_base(path);
    int stem = (int)(strlen(path) - strlen(".idx"));
    AUTO_FREE char *git = xstrndup(path, name - path - strlen("/objects/pack/"));
    AUTO_FREE char *pack = xasprintf("%.*s.pack", stem, path);
    AUTO_FREE char *link = xasprintf("%s/pack/pack-new.pack", scratch);
    AUTO_FREE char *index = xasprintf("%s/pack/pack-new.idx", scratch);
    AUTO_BUF struct buf theirs = {0}, ours = {0};
    if (nofollow_type(pack) != S_IFREG || !nofollow_make_parents(link, 0700) ||
        symlink(pack, link) < 0)
        return fail(err, "there is no such pack");
    if (!git_run((struct git){.dir = git}, NULL, err, "index-pack", "--index-version=2", "-o",
                 index, link))
        return false;
    if (!nofollow_read(offered, INDEX_MAX, &theirs) || !nofollow_read(index, INDEX_MAX, &ours) ||
        !buf_equal(&theirs, &ours))
        return fail(err, "it is not the index that git makes for that pack");
    return record_commits(monitor, git, scratch, err);
}

bool pack_check_index(const struct monitor *monitor, const char *offered, const char *path,
                      struct err *err)
{
    AUTO_FREE char *scratch = monitor_file(monitor, "pack");
    const char *folder = strstr(path, "/objects/pack/pack-");
    file_remove_tree(scratch);
    bool ok = folder && text_ends(path, ".idx") ? check_in(monitor, scratch, offered, path, err)
                                                : fail(err, "that is no name for one");
    file_remove_tree(scratch);
    return ok || fail_wrap(err, "cannot add the index %s", path_base(path));
}
