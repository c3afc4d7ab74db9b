/* abx-protect SESSION-FOLDER, with the server's listening socket and a connection to abx-init. */
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/checkout.h"
#include "backend/protect/fuse_check.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/filter_process.h"
#include "backend/protect/monitor/mount.h"
#include "backend/protect/monitor/requests.h"
#include "backend/protect/mounts.h"
#include "backend/protect/plan.h"
#include "backend/protect/replaced.h"
#include "backend/protect/unanswered.h"
#include "backend/proto/init.h"

enum {
    MONITOR_RECORD_VERSION = 1,
    ALARMS_MAX = 64
};

char *monitor_file(const struct monitor *monitor, const char *name)
{
    return xasprintf("%s/protect/%s", monitor->folder, name);
}

void monitor_save(const struct monitor *monitor)
{
    AUTO_FREE char *path = monitor_file(monitor, "record.json");
    AUTO_JS json_object *record = scan_to_json(&monitor->held.scan);
    struct err err;
    js_set_strv(record, "alarms", &monitor->alarms);
    if (!js_store(path, MONITOR_RECORD_VERSION, record, &err))
        log_line("%s", err.text);
}

void monitor_alarm(struct monitor *monitor, const char *format, ...)
{
    struct err alarm;
    va_list args;
    va_start(args, format);
    vsnprintf(alarm.text, sizeof alarm.text, format, args);
    va_end(args);
    AUTO_FREE char *clean = text_cleaned(alarm.text);
    const char *kept = monitor->alarms.len < ALARMS_MAX ? clean : "there were more such changes";
    if (strv_has(&monitor->alarms, kept))
        return;
    strv_add(&monitor->alarms, kept);
    monitor_save(monitor);
}

static void sync_edited_settings(struct monitor *monitor)
{
    AUTO_STRV struct strv files = {0}, configs = {0};
    held_list(&monitor->held, &files, &configs);
    for (size_t i = 0; i < configs.len; i++)
        if (held_has_changed(&monitor->held, configs.items[i]))
            requests_sync_settings(monitor, configs.items[i]);
}

/* Only once it is known which links are in question. */
static void follow_links(struct monitor *monitor)
{
    struct err retried_later;
    size_t known = monitor->held.scan.guard_count;
    scan_follow_links(&monitor->held.scan);
    watcher_follow_sources(monitor->watcher);
    if (known == monitor->held.scan.guard_count)
        return;
    watcher_follow(monitor->watcher);
    guards_cover(monitor, &retried_later);
    guards_check_exposed(monitor);
}

void monitor_settle(struct monitor *monitor)
{
    struct err err;
    AUTO_FREE char *open = monitor_file(monitor, PROTECT_OPEN_FILE);
    unanswered_load(&monitor->held);
    sync_edited_settings(monitor);
    if (monitor->phase == MONITOR_RUNNING) {
        size_t known = monitor->held.scan.guard_count;
        guards_rescan(monitor);
        filter_process_update(monitor->filter);
        guards_cover(monitor, &err);
        if (known != monitor->held.scan.guard_count)
            watcher_follow(monitor->watcher);
    }
    monitor->holds_deletion = checkout_settle(&monitor->held, NULL, NULL);
    if (monitor->phase == MONITOR_RUNNING) {
        guards_check_exposed(monitor);
        follow_links(monitor);
    }
    size_t questions = control_review(monitor->control);
    control_publish(monitor->control);
    if (monitor->phase != MONITOR_ENDED)
        return;
    if (questions == 0 && control_has_server(monitor->control))
        unlink(open);
    if (!control_has_server(monitor->control))
        monitor_quit(monitor);
}

void monitor_quit(struct monitor *monitor)
{
    uv_stop(monitor->loop);
}

/* The host has kept each ".git" file, whatever was done to it inside. */
static void restore_pointers(const struct monitor *monitor)
{
    AUTO_FREE char *session_layer = monitor_file(monitor, "files");
    for (size_t i = 0; i < monitor->held.scan.guard_count; i++) {
        const struct guard *guard = monitor->held.scan.guards[i];
        if (guard->kind != VIEW_POINTER)
            continue;
        layer_drop(monitor->held.layer, guard->path);
        layer_drop(session_layer, guard->path);
    }
}

void monitor_end(struct monitor *monitor)
{
    struct err ignored;
    AUTO_FREE char *worktrees = monitor_file(monitor, "worktrees");
    if (monitor->phase == MONITOR_ENDED || monitor->phase == MONITOR_NEW)
        return;
    monitor->phase = MONITOR_ENDED;
    conn_close(monitor->init);
    monitor->init = NULL;
    filter_process_finish(monitor);
    fd_close(&monitor->fuse);
    fd_close(&monitor->user_namespace);
    fd_close(&monitor->mount_namespace);
    /* The folders that these stood for have gone, so git may prune them. */
    file_remove_tree(worktrees);
    restore_pointers(monitor);
    if (monitor->held.scan.running) {
        guards_cover(monitor, &ignored);
        guards_check_exposed(monitor);
    }
}

static bool is_fuse(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && fuse_is_device(&info);
}

static bool take_namespaces(struct monitor *monitor, struct err *err)
{
    int fds[] = {-1, -1, -1};
    struct err no_fuse;
    if (!conn_take_fds(monitor->init, fds, 3) && !conn_take_fds(monitor->init, fds, 2))
        return fail(err, "abx-init does not pass its namespaces");
    monitor->user_namespace = fds[0];
    monitor->mount_namespace = fds[1];
    monitor->fuse = fds[2];
    if (monitor->resumed)
        return monitor->fuse < 0 || is_fuse(monitor->fuse) ||
               fail(err, "abx-init has lost the filter");
    if (!mount_prepare(monitor, &no_fuse, err))
        return false;
    if (monitor->fuse < 0 && js_len(js_get(monitor->spec.shield, "mounts")) > 0)
        strv_addf(&monitor->warnings, FUSE_LACK " (%s); " FUSE_REMEDY, no_fuse.text);
    return monitor->fuse < 0 || conn_send_fds(monitor->init, INIT_KEEP_FUSE, &monitor->fuse, 1) ||
           fail(err, "abx-init does not take the filter");
}

static bool protect(struct monitor *monitor, struct err *err)
{
    if (!take_namespaces(monitor, err) ||
        (monitor->fuse >= 0 && !(monitor->filter = filter_process_start(monitor, err))))
        return false;
    if (!guards_cover(monitor, err) && !monitor->resumed)
        return false;
    monitor->held.scan.running = true;
    monitor->phase = MONITOR_RUNNING;
    watcher_follow_sources(monitor->watcher);
    return true;
}

static void on_init_frame(void *context, uint8_t type, struct reader *payload)
{
    struct monitor *monitor = context;
    struct err err;
    (void)payload;
    if (type != INIT_NAMESPACES || monitor->phase != MONITOR_STARTING || monitor->error)
        return;
    if (!protect(monitor, &err))
        monitor->error = xstrdup(err.text);
    /* The start need not wait for the questions, which can take git some time. */
    if (monitor->resumed && !monitor->error)
        monitor_settle(monitor);
    control_publish(monitor->control);
}

static void on_init_ended(void *context)
{
    monitor_end(context);
    monitor_settle(context);
}

static bool load(struct monitor *monitor, json_object *request, struct err *err)
{
    AUTO_FREE char *path = monitor_file(monitor, "record.json"),
                   *open = monitor_file(monitor, PROTECT_OPEN_FILE);
    AUTO_JS json_object *record = js_load(path, MONITOR_RECORD_VERSION, err);
    struct held *held = &monitor->held;
    if ((monitor->resumed && !record) ||
        !spec_from_json(js_get(request, "spec"), &monitor->spec, err))
        return false;
    for (size_t i = 0; i < monitor->spec.mount_count; i++) {
        const struct mount *mount = &monitor->spec.mounts[i];
        bool is_inner = false;
        for (size_t other = 0; other < held->folders.len; other++)
            is_inner |= path_within(mount->source, held->folders.items[other]);
        if (mount_needs_protection(&monitor->paths, mount) && !is_inner)
            strv_add(&held->folders, mount->source);
    }
    if (monitor->resumed) {
        scan_from_json(record, &held->scan);
        js_strv(record, "alarms", &monitor->alarms);
        return held->scan.running = true;
    }
    protect_scan(&monitor->paths, &monitor->spec,
                 js_str(monitor->spec.shield, "project_file", NULL), &held->scan);
    if (!replaced_set_aside(held, &monitor->warnings, err))
        return false;
    replaced_note_folders(held);
    unanswered_load(held);
    guards_rescan(monitor);
    return file_make_dirs(held->layer, err) && nofollow_make_parents(open, 0700) &&
           file_replace(open, "", 0, 0600, false, err);
}

/* podman takes a while, in which this is done. */
void monitor_start(struct monitor *monitor, json_object *request)
{
    static const struct conn_events events = {.frame = on_init_frame, .ended = on_init_ended};
    struct err err;
    monitor->uid = (unsigned)js_int(request, "uid", 0);
    monitor->gid = (unsigned)js_int(request, "gid", 0);
    monitor->resumed = js_bool(request, "resume");
    if (!load(monitor, request, &err)) {
        monitor->error = xstrdup(err.text);
        return;
    }
    monitor->phase = MONITOR_STARTING;
    watcher_follow(monitor->watcher);
    if (js_bool(request, "has_init"))
        monitor->init =
            conn_open(monitor->loop, MONITOR_INIT_FD, INIT_REPORT_MAX, &events, monitor);
    if (!monitor->init) {
        monitor_end(monitor);
        return;
    }
    conn_distrust(monitor->init);
    conn_send(monitor->init, INIT_PROTECT, NULL, 0);
    if (!monitor->resumed) {
        sync_edited_settings(monitor);
        control_review(monitor->control);
    }
}

int main(int argc, char **argv)
{
    static struct monitor monitor = {.fuse = -1, .user_namespace = -1, .mount_namespace = -1};
    struct err err = {.text = "it is started by abx-tui, for a sandbox"};
    fd_close_from(MONITOR_INIT_FD + 1);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
#ifdef M_MMAP_THRESHOLD
    /* An index is read at each commit, and fresh pages would cost more than the reading. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
    monitor.loop = uv_default_loop();
    monitor.folder = argv[argc - 1];
    if (argc != 2 || !paths_find(&monitor.paths, &err) ||
        !(monitor.control = control_open(&monitor, MONITOR_CONTROL_FD))) {
        fprintf(stderr, "abx-protect: %s\n", err.text);
        return 2;
    }
    held_init(&monitor.held, monitor.paths.state);
    monitor.watcher = watcher_open(&monitor);
    uv_run(monitor.loop, UV_RUN_DEFAULT);
    return 0;
}
