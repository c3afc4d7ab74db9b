/* Removing and making the protected files and folders themselves, for backend/init/file_calls.c. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/checkout.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/protect/mounts.h"
#include "backend/proto/protect.h"

static bool is_visible(const struct monitor *monitor, const char *path)
{
    AUTO_FREE char *seen = layer_resolve(monitor->held.layer, path);
    return seen && nofollow_type(seen);
}

static bool looks_empty(const struct monitor *monitor, const char *path)
{
    AUTO_STRV struct strv names = {0};
    layer_list(monitor->held.layer, path, &names);
    return names.len == 0;
}

static int unlink_file(const struct monitor *monitor, const struct guard *guard)
{
    if (!is_visible(monitor, guard->path))
        return ENOENT;
    return layer_delete(monitor->held.layer, guard->path) ? 0 : errno;
}

static int create_file(const struct monitor *monitor, const struct guard *guard, mode_t mode)
{
    const char *layer = monitor->held.layer;
    if (guard->kind != VIEW_FILES || layer_type(layer, guard->path) != LAYER_DELETED)
        return PROTECT_NOT_OURS;
    return layer_write(layer, guard->path, &(struct buf){0}, S_IFREG | (mode & 0777)) ? 0 : errno;
}

static int make_folder(struct monitor *monitor, const struct guard *guard, mode_t mode)
{
    struct err retried_later;
    if (layer_hide_folder(monitor->held.layer, guard->path, false) && nofollow_type(guard->path))
        return 0;
    if (guard->kind == VIEW_NONE || guard->kind == VIEW_POINTER || nofollow_type(guard->path))
        return PROTECT_NOT_OURS;
    if (!nofollow_mkdir(guard->path, (mode & 0775) | S_IRWXU))
        return errno;
    if (guards_cover(monitor, &retried_later))
        return 0;
    nofollow_unlink(guard->path, AT_REMOVEDIR);
    return EIO;
}

/*
 * A link cannot be held, since the mount point stays a file or a folder. So one of the user's goes
 * through at once, which detaches the mount: git looks at the link before it writes the index.
 */
static int make_link(struct monitor *monitor, const struct guard *guard, const char *target)
{
    struct err retried_later;
    if (guard->kind != VIEW_FILES || !nofollow_type(guard->path) ||
        is_visible(monitor, guard->path))
        return PROTECT_NOT_OURS;
    if (!checkout_pass_link(&monitor->held, guard->path, target))
        return EPERM;
    /* The host now runs what it leads to. */
    scan_add_tree(&monitor->held.scan, scan_tree_of(&monitor->held.scan, guard->path)->path);
    guards_cover(monitor, &retried_later);
    return 0;
}

static bool remove_entry(void *context, const char *path, mode_t type)
{
    (void)context, (void)type;
    nofollow_remove(path);
    return false;
}

/* With a whole checkout go the deletions that were held in it: nothing is left there to run. */
static void clear_checkout(struct monitor *monitor, const char *path)
{
    AUTO_FREE char *session_layer = monitor_file(monitor, "files");
    nofollow_walk(path, remove_entry, NULL);
    layer_drop(monitor->held.layer, path);
    layer_drop(session_layer, path);
    scan_remove_below(&monitor->held.scan, path);
}

static int remove_folder(struct monitor *monitor, const struct guard *guard)
{
    const char *layer = monitor->held.layer;
    if (!is_visible(monitor, guard->path))
        return ENOENT;
    if (!looks_empty(monitor, guard->path))
        return ENOTEMPTY;
    if (guard->kind == VIEW_WORK_TREE)
        clear_checkout(monitor, guard->path);
    if (guard->kind == VIEW_WORK_TREE || !nofollow_unlink(guard->path, AT_REMOVEDIR))
        return layer_hide_folder(layer, guard->path, true) ? 0 : errno;
    layer_drop(layer, guard->path);
    return 0;
}

/* A submodule's folder stays, covered, for as long as the index may name it. */
static int remove_checkout(struct monitor *monitor, const char *path, const char *its_repository,
                           bool is_submodule)
{
    struct scan *scan = &monitor->held.scan;
    AUTO_FREE char *repository = xstrdup(its_repository);
    struct err retried_later;
    clear_checkout(monitor, path);
    int error = nofollow_unlink(path, AT_REMOVEDIR) ? 0 : errno;
    if (is_submodule && scan_add_guard(scan, path, VIEW_WORK_TREE, repository) &&
        nofollow_mkdir(path, 0777))
        layer_hide_folder(monitor->held.layer, path, true);
    guards_cover(monitor, &retried_later);
    return error;
}

/* One that holds a protected path stays until that has gone, and counts as removed meanwhile. */
static int change_pinned(struct monitor *monitor, const char *path, uint32_t verb)
{
    const char *layer = monitor->held.layer;
    if (verb == PROTECT_MKDIR)
        return nofollow_type(path) == S_IFDIR && layer_hide_folder(layer, path, false)
                   ? 0
                   : PROTECT_NOT_OURS;
    if (verb != PROTECT_RMDIR || nofollow_type(path) != S_IFDIR ||
        scan_view_above(&monitor->held.scan, path) || strv_has(&monitor->held.folders, path))
        return PROTECT_NOT_OURS;
    if (!looks_empty(monitor, path))
        return ENOTEMPTY;
    const struct tree *tree = scan_tree(&monitor->held.scan, path);
    AUTO_FREE char *marker = path_join(path, ".git");
    const struct guard *pointer = scan_guard(&monitor->held.scan, marker);
    if (tree && pointer && pointer->kind == VIEW_POINTER && scan_tree_of(&monitor->held.scan, path))
        return remove_checkout(monitor, path, pointer->repository, tree->submodule);
    return layer_hide_folder(layer, path, true) ? 0 : errno;
}

static int carry_out(struct monitor *monitor, const char *path, const struct message *call)
{
    const struct guard *guard = scan_guard(&monitor->held.scan, path);
    if (!guard || !guards_is_mounted(monitor, guard))
        return change_pinned(monitor, path, call->number);
    mode_t type = nofollow_type(path);
    bool is_covered = guard->covered == nofollow_identity(path) && guard->kind != VIEW_GIT;
    switch (call->number) {
    case PROTECT_UNLINK:
        return is_covered && type == S_IFREG ? unlink_file(monitor, guard) : PROTECT_NOT_OURS;
    case PROTECT_CREATE:
        return is_covered ? create_file(monitor, guard, call->mode) : PROTECT_NOT_OURS;
    case PROTECT_MKDIR:
        return make_folder(monitor, guard, call->mode);
    case PROTECT_SYMLINK:
        return is_covered ? make_link(monitor, guard, call->other) : PROTECT_NOT_OURS;
    case PROTECT_RMDIR:
        return is_covered && type == S_IFDIR ? remove_folder(monitor, guard) : PROTECT_NOT_OURS;
    default:
        return guard->kind == VIEW_GIT ? PROTECT_NOT_OURS : EXDEV;
    }
}

int file_calls_carry_out(struct monitor *monitor, const struct message *call)
{
    struct err retried_later;
    AUTO_FREE char *clean = path_clean(call->path), *path = mounts_to_host(&monitor->spec, clean);
    if (!path || !guards_is_writable(monitor, path))
        return PROTECT_NOT_OURS;
    /* It may have come a moment ago, with the event still unread. */
    guards_cover(monitor, &retried_later);
    int error = carry_out(monitor, path, call);
    if (error)
        return error;
    /* The next command may be git, which has to be told what seems deleted. */
    if (!watcher_sees_git_at_work(monitor->watcher))
        monitor->holds_deletion = checkout_settle(&monitor->held, NULL, NULL);
    watcher_settle_soon(monitor->watcher);
    return 0;
}
