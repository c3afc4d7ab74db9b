/* Wakes the monitor when a protected path comes or goes, and when git has finished something. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/protect/monitor/monitor.h"

#define NAMES (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
#define WRITES (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB)

enum {
    QUIET_MS = 40,
    REST_FACTOR = 4,    /* a sandbox that keeps us busy gets a fifth of one thread */
    CHECKOUT_MS = 5000, /* a lock that is older is no reason to wait any longer */
    POLL_MS = 250       /* where inotify has no watch left */
};

struct watcher {
    struct monitor *monitor;
    struct watch *inotify;
    struct timer *quiet;
    json_object *names;     /* of the protected paths, and of the folders on the way to them */
    json_object *whole;     /* the watches in which every name counts */
    json_object *worktrees; /* and those in which any may mean a new worktree */
    json_object *sources;   /* the watches on folders with config files, or that may get links */
    json_object *configs;   /* the names of those files */
    uint64_t rest_ms;
    bool blind;
};

bool watcher_sees_git_at_work(const struct watcher *watcher)
{
    const struct scan *scan = &watcher->monitor->held.scan;
    for (size_t i = 0; i < scan->tree_count; i++) {
        AUTO_FREE char *lock =
            scan->trees[i]->git ? path_join(scan->trees[i]->git, "index.lock") : NULL;
        struct stat info;
        if (lock && nofollow_stat(lock, &info) &&
            info.st_ctim.tv_sec * 1000 + CHECKOUT_MS > clock_wall_ms())
            return true;
    }
    return false;
}

void watcher_settle_soon(struct watcher *watcher)
{
    if (!timer_running(watcher->quiet))
        timer_start(watcher->quiet, QUIET_MS + watcher->rest_ms);
}

static void on_quiet(void *context)
{
    static uint64_t waiting_since;
    struct watcher *watcher = context;
    uint64_t began = clock_boot_ms();
    waiting_since = waiting_since ? waiting_since : began;
    /* Half a checkout would raise questions that are gone a moment later. */
    if (watcher_sees_git_at_work(watcher) && began < waiting_since + CHECKOUT_MS) {
        timer_start(watcher->quiet, QUIET_MS);
        return;
    }
    waiting_since = 0;
    monitor_settle(watcher->monitor);
    watcher->rest_ms = zmin(REST_FACTOR * (clock_boot_ms() - began), POLL_MS);
    if (watcher->blind && !timer_running(watcher->quiet))
        timer_start(watcher->quiet, POLL_MS);
}

static bool is_gits(const char *name)
{
    static const char *const names[] = {"index", "config", "HEAD", "answered"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void on_events(void *context, int ready)
{
    struct watcher *watcher = context;
    struct err retried_later;
    char bytes[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t len = read(watch_fd(watcher->inotify), bytes, sizeof bytes);
    bool moved = false, changed = false, has_worktree = false;
    (void)ready;
    for (ssize_t at = 0; at < len;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        AUTO_FREE char *watch = xasprintf("%d", event->wd);
        bool named = !event->len || js_get(watcher->names, event->name);
        moved |= named && event->mask & (NAMES | IN_Q_OVERFLOW);
        changed |= named || is_gits(event->name) || js_get(watcher->configs, event->name) ||
                   js_get(watcher->whole, watch);
        has_worktree |= event->len && (js_get(watcher->worktrees, watch) ||
                                       strcmp(event->name, "worktrees") == 0);
        at += (ssize_t)(sizeof *event + event->len);
    }
    /* Until its ".git" is covered, git inside finds a path of the host in it. */
    if (has_worktree && watcher->monitor->phase == MONITOR_RUNNING) {
        watcher_follow(watcher);
        guards_rescan(watcher->monitor);
    }
    if (moved || has_worktree) {
        watcher_follow(watcher);
        guards_cover(watcher->monitor, &retried_later);
    }
    if (changed || has_worktree)
        watcher_settle_soon(watcher);
}

static void add_any_watch(struct watcher *watcher, const char *path, uint32_t events,
                          json_object *set)
{
    int watch = watcher->inotify ? inotify_add_watch(watch_fd(watcher->inotify), path,
                                                     events | IN_MASK_ADD | IN_DONT_FOLLOW)
                                 : -1;
    AUTO_FREE char *key = xasprintf("%d", watch);
    watcher->blind |= !watcher->inotify || (watch < 0 && errno == ENOSPC);
    if (watch >= 0 && set)
        js_set_bool(set, key, true);
}

static void add_watch(struct watcher *watcher, const char *folder, uint32_t events,
                      json_object *set)
{
    add_any_watch(watcher, folder, events | IN_ONLYDIR, set);
}

static bool watch_inner_folder(void *context, const char *path, mode_t type)
{
    if (type == S_IFDIR && strcmp(path_base(path), "worktrees") != 0)
        add_watch(context, path, NAMES | WRITES, ((struct watcher *)context)->whole);
    return strcmp(path_base(path), "worktrees") != 0;
}

/* Every folder on the way that the sandbox can write. What goes on above is no reason to wake. */
static void watch_guard(struct watcher *watcher, const struct guard *guard, json_object *done)
{
    AUTO_FREE char *path = xstrdup(guard->path);
    uint32_t events = guard->exposed ? NAMES | WRITES : NAMES;
    if (guard->exposed && guard->kind != VIEW_GIT)
        add_watch(watcher, path, guard->kind == VIEW_FILES ? events : NAMES,
                  guard->kind == VIEW_FILES ? watcher->whole : NULL);
    if (guard->exposed && guard->kind == VIEW_FILES)
        nofollow_walk(path, watch_inner_folder, watcher);
    if (guard->exposed && guard->kind == VIEW_GIT)
        add_watch(watcher, path, IN_MOVED_TO, NULL);
    for (char *slash; (slash = strrchr(path, '/')) && slash > path; events = NAMES) {
        js_set_bool(watcher->names, slash + 1, true);
        *slash = '\0';
        if (js_get(done, path) && events == NAMES)
            return;
        js_set_bool(done, path, true);
        add_watch(watcher, path, events, NULL);
        AUTO_FREE char *above = path_parent(path);
        if (!guards_is_writable(watcher->monitor, above))
            return;
    }
}

/* It has no index until "git worktree add" has all but finished. */
static bool watch_new_worktree(void *context, const char *path, mode_t type)
{
    struct watcher *watcher = context;
    AUTO_FREE char *index = path_join(path, "index");
    if (type == S_IFDIR && !nofollow_type(index))
        add_watch(watcher, path, NAMES, watcher->worktrees);
    return false;
}

/*
 * Much else goes on in the home folder and in /etc, so there only the file itself is watched. One
 * that is new there is found when the monitor next settles.
 */
static void watch_config(struct watcher *watcher, const char *path)
{
    AUTO_FREE char *parent = path_parent(path), *folder = realpath(parent, NULL);
    js_set_bool(watcher->configs, path_base(path), true);
    if (folder &&
        (path_within(watcher->monitor->paths.home, folder) || strcmp(folder, "/etc") == 0))
        add_any_watch(watcher, path, IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF, watcher->sources);
    else if (folder)
        add_watch(watcher, folder, IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE, watcher->sources);
    else if (strlen(parent) < strlen(path) && guards_is_writable(watcher->monitor, parent))
        watch_config(watcher, parent);
}

static int count_sources(const struct watcher *watcher)
{
    return json_object_object_length(watcher->sources) +
           json_object_object_length(watcher->configs) + json_object_object_length(watcher->whole);
}

void watcher_follow_sources(struct watcher *watcher)
{
    const struct scan *scan = &watcher->monitor->held.scan;
    int known = count_sources(watcher);
    for (size_t i = 0; i < scan->searched.len; i++)
        add_watch(watcher, scan->searched.items[i], IN_CREATE | IN_MOVED_TO, watcher->whole);
    for (size_t i = 0; i < scan->tree_count; i++) {
        const struct strv *configs = &scan->trees[i]->configs;
        for (size_t j = 0; j < configs->len; j++) {
            AUTO_FREE char *target = realpath(configs->items[j], NULL);
            watch_config(watcher, configs->items[j]);
            if (target && strcmp(target, configs->items[j]) != 0)
                watch_config(watcher, target);
        }
    }
    /* What happened there before the watch began has raised no event. */
    if (known != count_sources(watcher))
        watcher_settle_soon(watcher);
}

void watcher_follow(struct watcher *watcher)
{
    const struct monitor *monitor = watcher->monitor;
    const struct scan *scan = &monitor->held.scan;
    AUTO_JS json_object *done = json_object_new_object();
    AUTO_FREE char *signal = held_signal_path(monitor->held.state), *held = path_parent(signal);
    watcher->blind = false;
    json_object_put(watcher->worktrees);
    watcher->worktrees = json_object_new_object();
    add_watch(watcher, held, IN_MOVED_TO, NULL);
    for (size_t i = 0; i < scan->guard_count; i++)
        if (!scan_view_above(scan, scan->guards[i]->path) &&
            guards_is_writable(monitor, scan->guards[i]->path))
            watch_guard(watcher, scan->guards[i], done);
    for (size_t i = 0; i < scan->tree_count; i++) {
        const struct tree *tree = scan->trees[i];
        AUTO_FREE char *worktrees = tree->git ? path_join(tree->common, "worktrees") : NULL;
        if (!tree->git)
            continue;
        add_watch(watcher, tree->git, IN_MOVED_TO, NULL);
        add_watch(watcher, tree->common, IN_MOVED_TO | IN_CREATE, NULL);
        add_watch(watcher, worktrees, NAMES, watcher->worktrees);
        nofollow_walk(worktrees, watch_new_worktree, watcher);
    }
    if (watcher->blind)
        watcher_settle_soon(watcher);
}

struct watcher *watcher_open(struct monitor *monitor)
{
    struct watcher *watcher = xmalloc(sizeof *watcher);
    int fd = inotify_init1(IN_CLOEXEC);
    *watcher = (struct watcher){
        .monitor = monitor,
        .inotify = fd < 0 ? NULL : watch_new(monitor->loop, fd, on_events, watcher),
        .quiet = timer_new(monitor->loop, on_quiet, watcher),
        .names = json_object_new_object(),
        .sources = json_object_new_object(),
        .configs = json_object_new_object(),
        .whole = json_object_new_object(),
        .worktrees = json_object_new_object()};
    if (watcher->inotify)
        watch_want(watcher->inotify, UV_READABLE);
    return watcher;
}
