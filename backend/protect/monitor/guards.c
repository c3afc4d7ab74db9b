/* Keeps a view mounted on each protected path, as they come and go. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/filter_process.h"
#include "backend/protect/monitor/mount.h"
#include "backend/protect/mounts.h"
#include "backend/proto/init.h"

struct round {
    struct monitor *monitor;
    struct mount_job *jobs;
    struct guard **guards; /* for each job; NULL for a pin */
    size_t count;
    json_object *pins;          /* by identity */
    struct strv paths, folders; /* as the sandbox sees them: guards, and pins */
    bool changed;
};

static json_object *pinned;   /* what the round before has left */
static struct buf told_paths; /* to abx-init */

bool guards_is_writable(const struct monitor *monitor, const char *path)
{
    AUTO_STRV struct strv targets = {0};
    mounts_writable_targets(&monitor->paths, &monitor->spec, path, &targets);
    return targets.len > 0;
}

bool guards_is_mounted(const struct monitor *monitor, const struct guard *guard)
{
    return guard->kind != VIEW_NONE && !scan_view_above(&monitor->held.scan, guard->path) &&
           guards_is_writable(monitor, guard->path);
}

/* A job for each place at which the sandbox has the path, and no other mount lies over it. */
static void add_jobs(struct round *round, struct guard *guard, const char *path,
                     struct mount_job job)
{
    const struct monitor *monitor = round->monitor;
    AUTO_STRV struct strv targets = {0};
    if (job.kind == MOUNT_UNPIN)
        strv_add(&targets, "");
    else
        mounts_writable_targets(&monitor->paths, &monitor->spec, path, &targets);
    for (size_t i = 0; i < targets.len; i++) {
        AUTO_FREE char *shown = mounts_to_host(&monitor->spec, targets.items[i]);
        if (job.kind != MOUNT_UNPIN && (!shown || strcmp(shown, path) != 0))
            continue;
        round->jobs = xrealloc(round->jobs, round->count + 1, sizeof job);
        round->guards = xrealloc(round->guards, round->count + 1, sizeof guard);
        job.target = xstrdup(targets.items[i]);
        round->guards[round->count] = guard;
        round->jobs[round->count++] = job;
    }
}

/* Else the sandbox could move a folder aside, and put one of its own in its place. */
static void pin_parents(struct round *round, struct guard *guard)
{
    for (const char *end = guard->path; (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *folder = xstrndup(guard->path, end - guard->path),
                       *above = path_parent(folder);
        uint64_t identity =
            guards_is_writable(round->monitor, above) ? nofollow_identity(folder) : 0;
        AUTO_FREE char *key = xasprintf("%" PRIx64, identity);
        if (!identity || js_get(round->pins, key))
            continue;
        js_set_bool(round->pins, key, true);
        mounts_writable_targets(&round->monitor->paths, &round->monitor->spec, folder,
                                &round->folders);
        if (!js_get(pinned, key))
            add_jobs(round, guard, folder, (struct mount_job){MOUNT_PIN, .identity = identity});
    }
}

static enum view_kind kind_for(const struct guard *guard, mode_t type)
{
    if (type != S_IFDIR && type != S_IFREG)
        return guard->kind == VIEW_WORK_TREE ? VIEW_WORK_TREE : VIEW_NONE;
    if (strcmp(path_base(guard->path), ".git") == 0)
        return type == S_IFDIR ? VIEW_GIT : VIEW_POINTER;
    return guard->kind == VIEW_NONE ? VIEW_FILES : guard->kind;
}

static void plan_guard(struct round *round, struct guard *guard)
{
    struct monitor *monitor = round->monitor;
    uint64_t identity = nofollow_identity(guard->path);
    bool is_new = identity != guard->covered;
    mode_t type = identity && is_new ? nofollow_type(guard->path) : 0;
    round->changed |= is_new;
    guard->covered = identity;
    if (type) {
        guard->kind = kind_for(guard, type);
        guard->exposed |= monitor->held.scan.running;
        guard->existed |= !monitor->held.scan.running;
    }
    if (guard->kind != VIEW_NONE)
        mounts_writable_targets(&monitor->paths, &monitor->spec, guard->path, &round->paths);
    if (!identity || monitor->phase == MONITOR_ENDED)
        return;
    /* A new repository is of no use if it is read-only. */
    if (monitor->fuse < 0 && guard->kind == VIEW_GIT && guard->exposed)
        return;
    pin_parents(round, guard);
    if (type == S_IFDIR ? guard->kind != VIEW_NONE
                        : type == S_IFREG && guard->kind != VIEW_WORK_TREE)
        add_jobs(round, guard, guard->path,
                 (struct mount_job){MOUNT_VIEW, .identity = identity,
                                    .view = filter_process_add_view(monitor->filter, guard)});
}

static void tell_paths(const struct round *round)
{
    AUTO_BUF struct buf payload = {0};
    init_rules_write(&round->paths, &payload);
    init_rules_write(&round->folders, &payload);
    if (!round->monitor->init || buf_equal(&payload, &told_paths))
        return;
    conn_send(round->monitor->init, INIT_PROTECTED_PATHS, payload.data, payload.len);
    told_paths.len = 0;
    buf_add(&told_paths, payload.data, payload.len);
}

static bool run_jobs(struct round *round, struct err *err)
{
    bool ok = true;
    mount_run(round->monitor, round->jobs, round->count);
    for (size_t i = 0; i < round->count; i++) {
        const struct mount_job *job = &round->jobs[i];
        AUTO_FREE char *key = xasprintf("%" PRIx64, job->identity), *target = job->target;
        if (!(errno = job->error) || !round->guards[i])
            continue;
        ok = fail_errno(err, "cannot protect %s", target);
        if (job->kind == MOUNT_VIEW)
            round->guards[i]->covered = 0;
        else
            json_object_object_del(round->pins, key);
    }
    free(round->jobs);
    free(round->guards);
    return ok;
}

bool guards_cover(struct monitor *monitor, struct err *err)
{
    const struct scan *scan = &monitor->held.scan;
    struct round round = {monitor, .pins = json_object_new_object()};
    for (size_t i = 0; i < scan->guard_count; i++)
        if (!scan_view_above(scan, scan->guards[i]->path) &&
            guards_is_writable(monitor, scan->guards[i]->path))
            plan_guard(&round, scan->guards[i]);
    pinned = pinned ? pinned : json_object_new_object();
    json_object_object_foreach(pinned, key, value) {
        if (value && !js_get(round.pins, key) && monitor->phase != MONITOR_ENDED)
            add_jobs(&round, NULL, NULL,
                     (struct mount_job){MOUNT_UNPIN, .identity = strtoull(key, NULL, 16)});
    }
    tell_paths(&round);
    if (round.changed)
        watcher_follow(monitor->watcher);
    bool ok = run_jobs(&round, err);
    json_object_put(pinned);
    pinned = round.pins;
    strv_free(&round.paths);
    strv_free(&round.folders);
    if (round.changed)
        monitor_save(monitor);
    if (!ok || (round.changed && monitor->held.scan.running))
        watcher_settle_soon(monitor->watcher);
    return ok;
}
