#include "backend/protect/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"

enum {
    MADE_FOLDER = 0755 /* the mode that tells it from those on the way to a copy */
};

char *layer_path(const char *layer, const char *path)
{
    return xasprintf("%s%s", layer, path);
}

char *layer_of_projects(const char *state)
{
    return xasprintf("%s/held/files", state);
}

mode_t layer_type(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    return nofollow_type(copy);
}

bool layer_is_own_name(const char *name)
{
    return strncasecmp(name, NOFOLLOW_OWN, strlen(NOFOLLOW_OWN)) == 0;
}

bool layer_read(const char *path, struct buf *bytes, mode_t *mode)
{
    struct stat info;
    bool ok = nofollow_stat(path, &info) &&
              (S_ISLNK(info.st_mode) ? nofollow_read_link(path, bytes)
                                     : nofollow_read(path, LAYER_FILE_MAX, bytes));
    *mode = ok ? info.st_mode : 0;
    return ok;
}

/* A deleted file may be where a folder is now needed, and a deleted folder where a file is. */
static bool make_room(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path), *parent = path_parent(path);
    if (nofollow_type(copy) == S_IFDIR)
        nofollow_remove(copy);
    if (nofollow_make_parents(copy, 0700))
        return true;
    AUTO_FREE char *above = layer_path(layer, parent);
    return errno == ENOTDIR && nofollow_type(above) == LAYER_DELETED && nofollow_unlink(above, 0) &&
           nofollow_mkdir(above, 0700);
}

bool layer_write(const char *layer, const char *path, struct buf *bytes, mode_t mode)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    return make_room(layer, path) && nofollow_replace(copy, bytes, mode | S_IRUSR);
}

static char *mark_path(const char *layer, const char *path)
{
    const char *name = path_base(path);
    return xasprintf("%s%.*s" NOFOLLOW_OWN "mark-%016" PRIx64, layer, (int)(name - path), path,
                     hash_add(HASH_START, name, strlen(name)));
}

void layer_drop(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path), *mark = mark_path(layer, path);
    nofollow_remove(copy);
    nofollow_unlink(mark, 0);
}

bool layer_delete(const char *layer, const char *path)
{
    if (!nofollow_type(path)) {
        layer_drop(layer, path);
        return true;
    }
    AUTO_FREE char *copy = layer_path(layer, path), *fresh = nofollow_temporary(copy);
    AUTO_CLOSE int parent = make_room(layer, path) ? nofollow_parent(copy) : -1;
    return parent >= 0 && mkfifoat(parent, path_base(fresh), 0600) == 0 &&
           nofollow_rename(fresh, copy, true);
}

bool layer_hide_folder(const char *layer, const char *path, bool hidden)
{
    AUTO_FREE char *flag = path_join(path, NOFOLLOW_OWN "hidden"), *copy = layer_path(layer, flag);
    return hidden ? layer_write(layer, flag, &(struct buf){0}, 0600) : nofollow_unlink(copy, 0);
}

bool layer_hides_folder(const char *layer, const char *path)
{
    AUTO_FREE char *flag = path_join(path, NOFOLLOW_OWN "hidden");
    return layer_type(layer, flag) != 0;
}

uint64_t layer_stamp(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    return nofollow_stamp(copy);
}

void layer_mark(const char *layer, const char *path, uint64_t copy_stamp, uint64_t real_stamp)
{
    AUTO_FREE char *mark = mark_path(layer, path);
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%" PRIx64 " %" PRIx64, copy_stamp, real_stamp);
    nofollow_replace(mark, &text, S_IFLNK);
}

void layer_note_origin(const char *layer, const char *path)
{
    AUTO_FREE char *mark = mark_path(layer, path), *copy = layer_path(layer, path);
    struct stat own, real;
    if (nofollow_type(mark) || !nofollow_stat(copy, &own))
        return;
    uint64_t stamp = nofollow_stamp(path);
    bool is_newer =
        nofollow_stat(path, &real) &&
        (real.st_ctim.tv_sec != own.st_ctim.tv_sec ? real.st_ctim.tv_sec > own.st_ctim.tv_sec
                                                   : real.st_ctim.tv_nsec > own.st_ctim.tv_nsec);
    layer_mark(layer, path, 0, is_newer ? ~stamp : stamp);
}

unsigned layer_changes(const char *layer, const char *path, uint64_t real_stamp)
{
    AUTO_FREE char *mark = mark_path(layer, path);
    AUTO_BUF struct buf text = {0};
    char *rest;
    if (!nofollow_read_link(mark, &text))
        return LAYER_COPY_CHANGED | LAYER_REAL_CHANGED;
    uint64_t copy_then = strtoull(buf_str(&text), &rest, 16), real_then = strtoull(rest, NULL, 16);
    return (copy_then != layer_stamp(layer, path) ? LAYER_COPY_CHANGED : 0) |
           (real_then != real_stamp ? LAYER_REAL_CHANGED : 0);
}

bool layer_make_folder(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    layer_drop(layer, path);
    return make_room(layer, path) && nofollow_mkdir(copy, MADE_FOLDER);
}

/* One that is there only to hold copies goes with the last of them. */
static bool is_folder_of_its_own(const char *layer, const char *path, mode_t mode)
{
    AUTO_STRV struct strv names = {0};
    if (mode & S_IXOTH)
        return true;
    layer_list(layer, path, &names);
    return names.len > 0;
}

/*
 * A copy that the host has taken over stays in use until the host's file changes. Otherwise git,
 * which has noted the copy's times, would take the file for changed in the middle of a rebase.
 */
char *layer_resolve(const char *layer, const char *path)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    struct stat info;
    nofollow_stat(copy, &info);
    mode_t type = info.st_mode & S_IFMT;
    if (type == LAYER_DELETED || (type == S_IFDIR && layer_hides_folder(layer, path)))
        return NULL;
    if (type == S_IFDIR)
        return xstrdup(nofollow_type(path) != S_IFDIR &&
                               is_folder_of_its_own(layer, path, info.st_mode)
                           ? copy
                           : path);
    bool outdated = type && layer_changes(layer, path, nofollow_stamp(path)) == LAYER_REAL_CHANGED;
    if (outdated)
        layer_drop(layer, path);
    return xstrdup(type && !outdated ? copy : path);
}

void layer_list(const char *layer, const char *path, struct strv *names)
{
    AUTO_FREE char *copy = layer_path(layer, path);
    AUTO_STRV struct strv all = {0};
    nofollow_list(copy, &all);
    bool has_copies = all.len > 0;
    nofollow_list(path, &all);
    strv_sort(&all);
    for (size_t i = 0; i < all.len; i++) {
        const char *name = all.items[i];
        if (layer_is_own_name(name) || (i > 0 && strcmp(name, all.items[i - 1]) == 0))
            continue;
        AUTO_FREE char *inner = path_join(path, name);
        AUTO_FREE char *seen = has_copies ? layer_resolve(layer, inner) : NULL;
        if (!has_copies || (seen && nofollow_type(seen)))
            strv_add(names, name);
    }
}

void layer_read_list(const char *layer, const char *git, const char *name, struct strv *items)
{
    AUTO_FREE char *path = xasprintf("%s%s/%s", layer, git, name);
    AUTO_BUF struct buf bytes = {0};
    nofollow_read(path, LAYER_FILE_MAX, &bytes);
    for (const char *item = buf_str(&bytes); item < bytes.data + bytes.len;
         item += strlen(item) + 1)
        strv_add(items, item);
}

void layer_write_list(const char *layer, const char *git, const char *name,
                      const struct strv *items)
{
    AUTO_FREE char *path = path_join(git, name), *copy = layer_path(layer, path);
    AUTO_BUF struct buf bytes = {0}, old = {0};
    for (size_t i = 0; i < items->len; i++)
        buf_add(&bytes, items->items[i], strlen(items->items[i]) + 1);
    nofollow_read(copy, LAYER_FILE_MAX, &old);
    if (buf_equal(&bytes, &old))
        return;
    if (items->len > 0)
        layer_write(layer, path, &bytes, 0600);
    else
        nofollow_unlink(copy, 0);
}
