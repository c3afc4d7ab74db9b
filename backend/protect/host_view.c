#include "backend/protect/host_view.h"

#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/exclude.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/layer.h"

#define EXCLUDE_NOTE "\n# Deleted in a sandbox; see \"abx-tui held\":\n"

/* git trusts an index less for the files that are not older than it, so its time stays. */
static bool write_index(int fd, const struct buf *bytes, const struct stat *like)
{
    return fd >= 0 && fd_write_all(fd, bytes->data, bytes->len) &&
           futimens(fd, (struct timespec[]){like->st_atim, like->st_mtim}) == 0;
}

static bool change_assumed(struct buf *bytes, size_t id_len, const struct strv *old,
                           const struct strv *names)
{
    AUTO_STRV struct strv gone = {0};
    for (size_t i = 0; i < old->len; i++)
        if (!strv_has(names, old->items[i]))
            strv_add(&gone, old->items[i]);
    bool cleared = gitindex_assume(bytes, id_len, &gone, false);
    return gitindex_assume(bytes, id_len, names, true) || cleared;
}

static bool assume_unchanged(const struct tree *tree, const char *new_index, const struct strv *old,
                             const struct strv *names)
{
    AUTO_FREE char *index = path_join(tree->git, "index");
    AUTO_FREE char *lock = xasprintf("%s.lock", index);
    AUTO_BUF struct buf bytes = {0};
    const char *source = new_index ? new_index : index;
    uint64_t stamp = nofollow_stamp(source);
    struct stat info;
    if (!nofollow_stat(source, &info) || !nofollow_read(source, GITINDEX_MAX, &bytes) ||
        !change_assumed(&bytes, gitindex_id_len(tree->common), old, names))
        return true;
    AUTO_CLOSE int fd = new_index ? nofollow_open(new_index, O_WRONLY, 0)
                                  : nofollow_open(lock, O_WRONLY | O_CREAT | O_EXCL, info.st_mode);
    if (new_index || fd < 0)
        return write_index(fd, &bytes, &info);
    if (nofollow_stamp(index) == stamp && write_index(fd, &bytes, &info) &&
        nofollow_rename(lock, index, true))
        return true;
    nofollow_unlink(lock, 0);
    return false;
}

void host_view_assume(const struct held *held, const struct tree *tree, const char *new_index,
                      const struct strv *names)
{
    AUTO_STRV struct strv old = {0};
    layer_read_list(held->layer, tree->git, LAYER_ASSUMED_LIST, &old);
    if (old.len + names->len > 0 && assume_unchanged(tree, new_index, &old, names))
        layer_write_list(held->layer, tree->git, LAYER_ASSUMED_LIST, names);
}

void host_view_exclude(const char *common, const struct strv *names)
{
    AUTO_FREE char *path = path_join(common, "info/exclude");
    AUTO_BUF struct buf old = {0}, text = {0};
    struct stat info;
    if (nofollow_stat(path, &info) && !nofollow_read(path, LAYER_FILE_MAX, &old))
        return;
    exclude_drop(buf_str(&old), EXCLUDE_NOTE, &text);
    if (names->len > 0)
        exclude_add(names, EXCLUDE_NOTE, &text);
    if (!buf_equal(&old, &text) && !memchr(old.data, '\0', old.len) &&
        nofollow_make_parents(path, 0777))
        nofollow_replace(path, &text, info.st_mode ? info.st_mode : 0644);
}
