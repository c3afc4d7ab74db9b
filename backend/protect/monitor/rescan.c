/* Follows what git on the host changes about what is to be protected. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/protect/pointer.h"

static json_object *seen; /* by path: what it was at the last look */

static bool has_changed(const char *path, uint64_t now)
{
    seen = seen ? seen : json_object_new_object();
    bool changed = (uint64_t)js_int(seen, path, 0) != now;
    js_set_int(seen, path, (int64_t)now);
    return changed;
}

void guards_note_index(const char *git, const char *new_index)
{
    AUTO_FREE char *index = path_join(git, "index");
    has_changed(index, nofollow_identity(new_index));
}

static bool is_gone(const struct monitor *monitor, const struct tree *tree)
{
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *marker = path_join(tree->path, ".git");
    if (nofollow_type(marker) || strv_has(&monitor->held.folders, tree->path) ||
        !scan_tree_of(&monitor->held.scan, tree->path))
        return false;
    nofollow_list(tree->path, &names);
    return names.len == 0;
}

static void forget_gone_trees(struct monitor *monitor)
{
    struct scan *scan = &monitor->held.scan;
    for (size_t i = 0; i < scan->tree_count;) {
        if (!is_gone(monitor, scan->trees[i])) {
            i++;
            continue;
        }
        AUTO_FREE char *path = xstrdup(scan->trees[i]->path);
        scan_remove_below(scan, path);
        const struct tree *outer = scan_tree_of(scan, path);
        if (outer)
            scan_add_submodules(scan, outer);
        i = 0;
    }
}

/* One that the host has checked out since the start. */
static void add_checked_out(struct monitor *monitor, const struct guard *guard)
{
    AUTO_FREE char *marker = path_join(guard->path, ".git");
    AUTO_BUF struct buf text = {0}, ignored = {0};
    if (scan_tree(&monitor->held.scan, guard->path) || !nofollow_read(marker, PATH_MAX, &text))
        return;
    AUTO_FREE char *git =
        pointer_to_host(&monitor->spec, guard->repository, marker, buf_str(&text), &ignored);
    if (git)
        scan_add_tree(&monitor->held.scan, guard->path);
}

/* A view needs something to be mounted on. */
static void restore_folder(const struct monitor *monitor, const struct guard *guard)
{
    AUTO_FREE char *file = guard->covered ? NULL : layer_resolve(monitor->held.layer, guard->path);
    if (file && strcmp(file, guard->path) != 0 && nofollow_type(file) == S_IFDIR &&
        guards_is_mounted(monitor, guard) && monitor->phase != MONITOR_ENDED)
        nofollow_mkdir(guard->path, 0777);
}

static uint64_t stamp_of_configs(const struct tree *tree)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < tree->configs.len; i++) {
        AUTO_FREE char *file = realpath(tree->configs.items[i], NULL);
        sum += file ? nofollow_stamp(file) : 0;
    }
    return sum;
}

static void follow_tree(struct scan *scan, const struct tree *tree)
{
    AUTO_FREE char *marker = path_join(tree->path, ".git"), *path = xstrdup(tree->path);
    AUTO_FREE char *index = tree->git ? path_join(tree->git, "index") : NULL;
    /* A repository that is being made is none until it has its HEAD. */
    uint64_t outline =
        tree->git ? nofollow_identity(marker) + 2 * stamp_of_configs(tree) : nofollow_stamp(marker);
    bool has_new_index = index && has_changed(index, nofollow_identity(index));
    if (has_changed(path, outline) && scan->running)
        scan_add_tree(scan, path);
    else if (has_new_index && scan->running)
        scan_add_submodules(scan, tree);
    if (scan->running && tree->git && strcmp(tree->git, tree->common) == 0)
        scan_add_worktrees(scan, tree);
}

void guards_rescan(struct monitor *monitor)
{
    struct scan *scan = &monitor->held.scan;
    forget_gone_trees(monitor);
    for (size_t i = 0; i < scan->tree_count; i++)
        follow_tree(scan, scan->trees[i]);
    for (size_t i = 0; i < scan->guard_count; i++) {
        if (scan->guards[i]->kind == VIEW_WORK_TREE)
            add_checked_out(monitor, scan->guards[i]);
        if (scan->guards[i]->kind == VIEW_FILES)
            restore_folder(monitor, scan->guards[i]);
    }
}
