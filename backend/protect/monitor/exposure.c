/*
 * Nothing can be mounted on a name that is not there. So a protected path that appears, or that the
 * host replaces, is open to the sandbox for a moment, and for good to whoever opened it then.
 */
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/nofollow.h"
#include "backend/protect/checkout.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/protect/pointer.h"
#include "backend/protect/unanswered.h"

struct sum {
    const struct guard *guard;
    uint64_t value;
};

static bool add_stamp(void *context, const char *path, mode_t type)
{
    struct sum *sum = context;
    if (type != S_IFDIR)
        sum->value += hash_add(nofollow_stamp(path), path, strlen(path));
    return access_of(VIEW_FILES, sum->guard->path, path).kind == ACCESS_HELD;
}

/* Changes with all that the host would obey there. */
static uint64_t sum_of(const struct guard *guard, const char *path)
{
    struct sum sum = {guard, nofollow_identity(path)};
    if (nofollow_type(path) != S_IFDIR)
        return nofollow_stamp(path);
    if (guard->kind == VIEW_FILES)
        nofollow_walk(path, add_stamp, &sum);
    return sum.value;
}

/* A ".git" file is harmless if it leads to a git directory that is behind the filter. */
static bool is_known_pointer(const struct monitor *monitor, const struct guard *guard,
                             const char *path)
{
    AUTO_BUF struct buf text = {0}, for_host = {0};
    AUTO_FREE char *git =
        nofollow_read(path, PATH_MAX, &text)
            ? pointer_to_host(&monitor->spec, guard->repository, path, buf_str(&text), &for_host)
            : NULL;
    AUTO_FREE char *folder = path_parent(path);
    const struct tree *tree = scan_tree(&monitor->held.scan, folder);
    return git && buf_equal(&text, &for_host) && tree && tree->git && strcmp(tree->git, git) == 0;
}

static void check(struct monitor *monitor, struct guard *guard, const char *path)
{
    AUTO_STRV struct strv unknown = {0};
    AUTO_FREE char *folder = path_parent(path);
    mode_t type = nofollow_type(path);
    if (strcmp(path_base(path), ".git") != 0)
        checkout_find_unknown(&monitor->held, path, &unknown);
    else if (type && !is_known_pointer(monitor, guard, path))
        strv_add(&unknown, path);
    if (unknown.len == 0)
        unanswered_remove(&monitor->held, guard, false);
    else if (guard->kind == VIEW_GIT && !scan_tree_of(&monitor->held.scan, folder))
        monitor_alarm(
            monitor,
            "%s was %s while the sandbox could write it: read its config and hooks before "
            "the host runs git there, and restart the session to protect it fully",
            path, guard->existed ? "replaced" : "created");
    /* Most editors save a file by replacing it, and there is no old one to go back to. */
    else if (guard->existed && !guard->asking && guard->kind == VIEW_FILES && type == S_IFREG)
        monitor_alarm(monitor,
                      "%s was replaced while the sandbox could write it: unless you did that, read "
                      "it before the host runs it",
                      path);
    else
        unanswered_add(&monitor->held, guard);
}

void guards_check_exposed(struct monitor *monitor)
{
    const struct scan *scan = &monitor->held.scan;
    bool changed = false;
    for (size_t i = 0; i < scan->guard_count; i++) {
        struct guard *guard = scan->guards[i];
        if (!guard->exposed) {
            guard->existed = guard->covered != 0;
            continue;
        }
        AUTO_FREE char *path = unanswered_path(guard);
        uint64_t sum = sum_of(guard, path);
        if (sum != guard->checked)
            check(monitor, guard, path);
        changed |= sum != guard->checked;
        guard->checked = sum;
        guard->existed = guard->covered != 0;
    }
    if (changed)
        monitor_save(monitor);
}
