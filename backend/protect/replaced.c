#include "backend/protect/replaced.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/layer.h"

enum {
    NOTE_MAX = 64
};

/* An outer folder comes before those in it. */
static void list_folders(const struct held *held, struct strv *folders)
{
    strv_append(folders, &held->folders);
    for (size_t i = 0; i < held->scan.tree_count; i++) {
        const struct tree *tree = held->scan.trees[i];
        if (!tree->git || !path_below(tree->git, tree->path))
            continue;
        strv_add(folders, tree->path);
        strv_add(folders, tree->git);
    }
    strv_sort(folders);
}

/* A device's number can change with a reboot, and on some file systems an inode's too. */
static bool describe(const char *folder, struct buf *out)
{
    AUTO_CLOSE int fd = nofollow_open(folder, O_PATH | O_DIRECTORY, 0);
    struct statx info = {0};
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) < 0)
        return false;
    if (info.stx_mask & STATX_BTIME && info.stx_btime.tv_sec)
        buf_printf(out, "made %" PRId64 ".%09u\n", (int64_t)info.stx_btime.tv_sec,
                   info.stx_btime.tv_nsec);
    else
        buf_printf(out, "inode %" PRIu64 "\n", (uint64_t)info.stx_ino);
    return true;
}

/* It is in the layer, so that it goes wherever the folder's copies go. */
static char *note_path(const struct held *held, const char *folder)
{
    return xasprintf("%s%s/" NOFOLLOW_OWN "folder", held->layer, folder);
}

static bool is_replaced(const struct held *held, const char *folder)
{
    AUTO_FREE char *note = note_path(held, folder);
    AUTO_BUF struct buf then = {0}, now = {0};
    return nofollow_read(note, NOTE_MAX, &then) && describe(folder, &now) &&
           !buf_equal(&then, &now);
}

static bool find_copy(void *context, const char *path, mode_t type)
{
    bool *found = context;
    *found |= type != S_IFDIR && !layer_is_own_name(path_base(path));
    return !*found;
}

static bool set_aside(const struct held *held, const char *folder, struct strv *warnings,
                      struct err *err)
{
    AUTO_FREE char *copies = layer_path(held->layer, folder);
    AUTO_FREE char *kept =
        xasprintf("%s/held/discarded/%" PRId64 "%s", held->state, clock_wall_ms(), folder);
    bool has_copy = false;
    nofollow_walk(copies, find_copy, &has_copy);
    if (!has_copy) {
        layer_drop(held->layer, folder);
        return true;
    }
    if (!nofollow_make_parents(kept, 0700) || !nofollow_rename(copies, kept, true))
        return !nofollow_type(copies) || fail_errno(err, "cannot move %s away", copies);
    AUTO_FREE char *text = xasprintf(
        "%s has been replaced since a sandbox last used it; what was held for it is now in %s",
        folder, kept);
    strv_take(warnings, text_cleaned(text));
    return true;
}

bool replaced_set_aside(const struct held *held, struct strv *warnings, struct err *err)
{
    AUTO_STRV struct strv folders = {0};
    list_folders(held, &folders);
    for (size_t i = 0; i < folders.len; i++)
        if (is_replaced(held, folders.items[i]) &&
            !set_aside(held, folders.items[i], warnings, err))
            return false;
    return true;
}

void replaced_note_folders(const struct held *held)
{
    AUTO_STRV struct strv folders = {0};
    list_folders(held, &folders);
    for (size_t i = 0; i < folders.len; i++) {
        AUTO_FREE char *note = note_path(held, folders.items[i]);
        AUTO_BUF struct buf text = {0};
        if (!nofollow_type(note) && describe(folders.items[i], &text) &&
            nofollow_make_parents(note, 0700))
            nofollow_replace(note, &text, 0600);
    }
}
