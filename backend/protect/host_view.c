#include "backend/protect/host_view.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/exclude.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/layer.h"

#define EXCLUDE_NOTE "\n# Deleted in a sandbox; see \"abx-tui held\":\n"

/* git trusts an index less for the files that are not older than it, so its time stays. */
static bool write_index(int fd, const struct buf *bytes, const struct stat *like)
{
    return fd >= 0 && fd_write_all(fd, bytes->data, bytes->len) &&
           ftruncate(fd, (off_t)bytes->len) == 0 &&
           futimens(fd, (struct timespec[]){like->st_atim, like->st_mtim}) == 0;
}

struct edit {
    size_t id_len;
    const struct strv *old; /* the list that the bytes follow */
    struct strv list;
    const struct held *held;
    const struct tree *tree;
    const struct host_view *view;
    time_t written; /* the index */
};

/* An item of the list is this in hexadecimal, and then the entry's path. */
struct change {
    uint8_t id[GITINDEX_SHA256];
    struct gitindex_state sandbox, host;
};

/* An entry that git on the host has written since is the same for both sides. */
static void undo(void *context, const struct gitindex_entry *entry, struct gitindex_state *state)
{
    const struct edit *edit = context;
    struct change change;
    size_t path_at = 2 * sizeof change;
    for (size_t i = 0; i < edit->old->len; i++) {
        const char *item = edit->old->items[i];
        if (strlen(item) != path_at + entry->path_len || strcmp(item + path_at, entry->path) != 0)
            continue;
        AUTO_FREE char *digits = xstrndup(item, path_at);
        if (OPENSSL_hexstr2buf_ex((uint8_t *)&change, sizeof change, NULL, digits, '\0') &&
            memcmp(change.id, entry->id, edit->id_len) == 0 &&
            memcmp(&change.host, state, sizeof *state) == 0)
            *state = change.sandbox;
    }
}

bool host_view_undo(struct buf *bytes, size_t id_len, const struct strv *list)
{
    return gitindex_rewrite(bytes, id_len, undo, &(struct edit){id_len, .old = list});
}

/* git reads a file that is not older than the index, whatever its entry says. */
static bool stat_as_older(const struct edit *edit, const char *path, struct stat *info)
{
    if (!nofollow_stat(path, info) || info->st_mtim.tv_sec < edit->written)
        return info->st_mode != 0;
    AUTO_CLOSE int parent = nofollow_parent(path);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = edit->written - 1}};
    if (parent >= 0 && utimensat(parent, path_base(path), times, AT_SYMLINK_NOFOLLOW) == 0)
        layer_mark(edit->held->layer, path, 0, nofollow_stamp(path));
    return nofollow_stat(path, info);
}

static void edit_entry(void *context, const struct gitindex_entry *entry,
                       struct gitindex_state *state)
{
    struct edit *edit = context;
    undo(edit, entry, state);
    bool passed_over = strv_has(&edit->view->passed_over, entry->path) && !state->skipped;
    if (!passed_over && (state->skipped || !strv_has(&edit->view->clean, entry->path)))
        return;
    AUTO_FREE char *path = path_join(edit->tree->path, entry->path);
    struct change change = {.sandbox = *state};
    struct stat info;
    if (passed_over ? stat_as_older(edit, path, &info) &&
                          content_git_mode(&(struct content){.mode = info.st_mode}) == entry->mode
                    : nofollow_stat(path, &info))
        gitindex_set_stat(state, &info);
    else
        state->skipped = passed_over;
    change.host = *state;
    if (!layer_type(edit->held->layer, path) || memcmp(&change.sandbox, state, sizeof *state) == 0)
        return;
    AUTO_BUF struct buf item = {0};
    memcpy(change.id, entry->id, edit->id_len);
    text_hex(&change, sizeof change, &item);
    buf_puts(&item, entry->path);
    strv_add(&edit->list, buf_str(&item));
}

static bool edit_index(struct edit *edit, const char *new_index)
{
    AUTO_FREE char *index = path_join(edit->tree->git, "index");
    AUTO_FREE char *lock = xasprintf("%s.lock", index);
    AUTO_BUF struct buf bytes = {0};
    const char *source = new_index ? new_index : index;
    uint64_t stamp = nofollow_stamp(source);
    struct stat info;
    if (!nofollow_stat(source, &info) || !nofollow_read(source, GITINDEX_MAX, &bytes))
        return true;
    edit->written = info.st_mtim.tv_sec;
    if (!gitindex_rewrite(&bytes, edit->id_len, edit_entry, edit))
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

void host_view_index(const struct held *held, const struct tree *tree, const char *new_index,
                     const struct host_view *view)
{
    AUTO_STRV struct strv old = {0};
    layer_read_list(held->layer, tree->git, LAYER_STAGED_LIST, &old);
    /* The user's index is not locked only to refresh it. */
    if (old.len + view->passed_over.len + (new_index ? view->clean.len : 0) == 0)
        return;
    /* A new index was made from the sandbox's. */
    struct edit edit = {gitindex_id_len(tree->common), new_index ? &(struct strv){0} : &old,
                        .held = held, .tree = tree, .view = view};
    if (edit_index(&edit, new_index))
        layer_write_list(held->layer, tree->git, LAYER_STAGED_LIST, &edit.list);
    strv_free(&edit.list);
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
