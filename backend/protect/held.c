#include "backend/protect/held.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/layer.h"

void held_init(struct held *held, const char *state)
{
    *held = (struct held){.state = state, .layer = layer_of_projects(state)};
}

void held_free(struct held *held)
{
    free(held->layer);
    strv_free(&held->folders);
    scan_free(&held->scan);
}

char *held_signal_path(const char *state)
{
    return xasprintf("%s/held/answered", state);
}

void held_signal(const struct held *held)
{
    AUTO_FREE char *path = held_signal_path(held->state);
    nofollow_replace(path, &(struct buf){0}, 0600);
}

bool content_read(const char *path, struct content *content)
{
    mode_t type = nofollow_type(path);
    *content = (struct content){.stamp = nofollow_stamp(path)};
    return (type != S_IFREG && type != S_IFLNK) ||
           layer_read(path, &content->bytes, &content->mode);
}

bool content_read_held(const struct held *held, const char *path, struct content *content)
{
    AUTO_FREE char *copy = layer_path(held->layer, path);
    return content_read(copy, content);
}

void content_free(struct content *content)
{
    buf_free(&content->bytes);
}

unsigned content_git_mode(const struct content *content)
{
    if (!S_ISREG(content->mode))
        return content->mode & S_IFMT;
    return content->mode & S_IXUSR ? 0100755 : 0100644;
}

bool held_has_changed(const struct held *held, const char *path)
{
    return layer_changes(held->layer, path, nofollow_stamp(path)) != 0;
}

bool held_is_deletion(const struct held *held, const char *path)
{
    mode_t type = layer_type(held->layer, path);
    return type == LAYER_DELETED || type == S_IFDIR;
}

/* Its message for a missing git-lfs may be any text that the shell does not expand. */
static bool is_lfs_hook(const char *name, struct buf *bytes)
{
    static const char start[] = "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ";
    static const char *const printers[] = {"echo >&2 \"", "printf >&2 \"\\n%s\\n\\n\" \""};
    AUTO_FREE char *end = xasprintf("\"; exit 2; }\ngit lfs %s \"$@\"\n", name);
    const char *text = buf_str(bytes);
    if (strlen(text) != bytes->len || !text_starts(text, start))
        return false;
    text += strlen(start);
    for (size_t i = 0; i < COUNT(printers); i++) {
        if (!text_starts(text, printers[i]))
            continue;
        text += strlen(printers[i]);
        text += strcspn(text, "\"$`\n");
        return text[-1] != '\\' && strcmp(text, end) == 0;
    }
    return false;
}

/* git-lfs rewrites the hooks of an older version of itself, to say the same in other words. */
static bool is_reworded_hook(const struct held *held, const char *path, struct buf *copy,
                             struct buf *real)
{
    const struct guard *view = scan_view_above(&held->scan, path);
    return view && view->kind == VIEW_GIT && is_lfs_hook(path_base(path), copy) &&
           is_lfs_hook(path_base(path), real);
}

static bool file_differs(const struct held *held, const char *path)
{
    unsigned changes = layer_changes(held->layer, path, nofollow_stamp(path));
    if (changes == LAYER_REAL_CHANGED)
        layer_drop(held->layer, path);
    if (!(changes & LAYER_COPY_CHANGED))
        return false;
    AUTO_CONTENT struct content copy = {0}, real = {0};
    if (!content_read_held(held, path, &copy) || !content_read(path, &real) ||
        content_git_mode(&copy) != content_git_mode(&real) ||
        (!buf_equal(&copy.bytes, &real.bytes) &&
         !is_reworded_hook(held, path, &copy.bytes, &real.bytes)))
        return true;
    layer_mark(held->layer, path, copy.stamp, real.stamp);
    return false;
}

static bool replaces_file(const struct held *held, const char *path, mode_t real)
{
    AUTO_FREE char *seen = real && real != S_IFDIR ? layer_resolve(held->layer, path) : NULL;
    return seen && strcmp(seen, path) != 0;
}

struct listing {
    const struct held *held;
    struct strv *files, *configs;
    struct strv hidden_folders;
};

static enum access_kind kind_of(const struct held *held, const char *path)
{
    const struct guard *view = scan_view_above(&held->scan, path);
    view = view ? view : scan_guard(&held->scan, path);
    if (view && view->kind != VIEW_NONE)
        return access_of(view->kind, view->path, path).kind;
    /* What was kept for a repository that has gone. */
    return strcmp(path_base(path), ".git") == 0 ? ACCESS_PRIVATE : ACCESS_HELD;
}

static bool visit(void *context, const char *copy, mode_t type)
{
    struct listing *listing = context;
    const struct held *held = listing->held;
    const char *path = copy + strlen(held->layer);
    if (layer_is_own_name(path_base(path)) || listing->files->len >= HELD_MAX)
        return false;
    enum access_kind kind = kind_of(held, path);
    if (kind == ACCESS_SETTINGS && type == S_IFREG && nofollow_type(path))
        strv_add(listing->configs, path);
    if (type == S_IFDIR && layer_hides_folder(held->layer, path))
        strv_add(&listing->hidden_folders, path);
    if (kind != ACCESS_HELD)
        return kind != ACCESS_PRIVATE;
    mode_t real = nofollow_type(path);
    if (type != S_IFDIR)
        layer_note_origin(held->layer, path);
    if (type == LAYER_DELETED && !real)
        layer_drop(held->layer, path);
    else if (type == S_IFDIR ? replaces_file(held, path, real)
                             : type == LAYER_DELETED || file_differs(held, path))
        strv_add(listing->files, path);
    return true;
}

/* It goes once its files have, and shows again if some come back. */
static void tidy_folder(const struct held *held, const char *path)
{
    AUTO_STRV struct strv names = {0};
    const struct guard *guard = scan_guard(&held->scan, path);
    layer_list(held->layer, path, &names);
    if (names.len > 0)
        layer_hide_folder(held->layer, path, false);
    else if (guard && guard->kind == VIEW_WORK_TREE)
        return; /* the index may still have it as a submodule */
    else if (nofollow_unlink(path, AT_REMOVEDIR) || errno == ENOENT)
        layer_drop(held->layer, path);
}

void held_list(const struct held *held, struct strv *files, struct strv *configs)
{
    struct listing listing = {held, files, configs, {0}};
    for (size_t i = 0; i < held->folders.len; i++) {
        AUTO_FREE char *top = layer_path(held->layer, held->folders.items[i]);
        if (nofollow_type(top) == S_IFDIR)
            nofollow_walk(top, visit, &listing);
        else if (nofollow_type(top))
            visit(&listing, top, nofollow_type(top));
    }
    for (size_t i = listing.hidden_folders.len; i-- > 0;)
        tidy_folder(held, listing.hidden_folders.items[i]);
    strv_free(&listing.hidden_folders);
    strv_sort(files);
    strv_sort(configs);
}

/* A new file in its place would detach the mount that protects it in each sandbox. */
static bool write_in_place(const char *path, const struct content *content)
{
    AUTO_CLOSE int fd = nofollow_open(path, O_WRONLY, 0);
    return fd >= 0 && fd_write_all(fd, content->bytes.data, content->bytes.len) &&
           ftruncate(fd, (off_t)content->bytes.len) == 0 && fchmod(fd, content->mode & 0777) == 0;
}

bool held_release(const struct held *held, const char *path, struct content *content)
{
    mode_t real = nofollow_type(path);
    if (!content->mode) {
        if (!nofollow_unlink(path, 0) && errno != ENOENT)
            return false;
        if (layer_type(held->layer, path) == LAYER_DELETED)
            layer_drop(held->layer, path);
        return true;
    }
    if (real == S_IFDIR && !nofollow_remove(path))
        return false;
    bool alone = real == S_IFREG && S_ISREG(content->mode) && !scan_view_above(&held->scan, path);
    if (alone ? !write_in_place(path, content)
              : !nofollow_make_parents(path, 0777) ||
                    !nofollow_replace(path, &content->bytes, content->mode))
        return false;
    layer_mark(held->layer, path, content->stamp, nofollow_stamp(path));
    return true;
}
