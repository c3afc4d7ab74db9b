/*
 * abx-protect keeps one sandbox's protected files covered, runs its filter, and does for that what
 * needs git or a mount. It outlives the server. All of it may block, since only its sandbox waits.
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/watch.h"
#include "backend/config/spec.h"
#include "backend/protect/filter/message.h"
#include "backend/protect/review.h"
#include "backend/proto/conn.h"

enum {
    MONITOR_CONTROL_FD = 3,
    MONITOR_INIT_FD = 4
};

struct monitor {
    uv_loop_t *loop;
    struct paths paths;
    struct spec spec;
    const char *folder; /* of the session */
    unsigned uid, gid;  /* in the sandbox */
    struct held held;
    enum {
        MONITOR_NEW,      /* it has yet to be told what to protect */
        MONITOR_STARTING, /* and to hear from abx-init */
        MONITOR_RUNNING,
        MONITOR_ENDED /* the sandbox has, and only questions are left */
    } phase;
    bool resumed; /* an earlier monitor did the first mounts */
    struct strv alarms, warnings;
    char *error; /* why the sandbox must not run */

    struct conn *init;
    int user_namespace, mount_namespace;
    int fuse; /* -1 where there is none, so that all is read-only */
    struct filter_process *filter;
    struct watcher *watcher;
    struct control *control;
    bool holds_deletion;
};

/* main.c */
/* A file in the session's folder for this process. The caller frees it. */
char *monitor_file(const struct monitor *monitor, const char *name);
void monitor_start(struct monitor *monitor, json_object *request);
/* Takes a last look once the sandbox has gone. */
void monitor_end(struct monitor *monitor);
void monitor_quit(struct monitor *monitor);
void monitor_save(const struct monitor *monitor);
void monitor_alarm(struct monitor *monitor, const char *format, ...) PRINTF(2, 3);
/* Brings all up to date, and tells the server. */
void monitor_settle(struct monitor *monitor);

/* control.c: the server's connection, and the questions. */
struct control *control_open(struct monitor *monitor, int listener);
/* Lists the held changes again, and gives their number. */
size_t control_review(struct control *control);
void control_publish(struct control *control);
bool control_has_server(const struct control *control);

/* guards.c */
/* Mounts a view over each protected path that has none. False if some mount failed. */
bool guards_cover(struct monitor *monitor, struct err *err);
/* Follows what the host's git has changed: settings, submodules and worktrees. */
void guards_rescan(struct monitor *monitor);
/* The sandbox's git is writing this file as the index, and it has been checked. */
void guards_note_index(const char *git, const char *new_index);
/* Raises what the sandbox may have written before it was covered. */
void guards_check_exposed(struct monitor *monitor);
/* Whether it has a view of its own, once something is there. */
bool guards_is_mounted(const struct monitor *monitor, const struct guard *guard);
bool guards_is_writable(const struct monitor *monitor, const char *path);

/* submodules.c */
/* Whether the user's git may enter every submodule of an index that is about to be the real one. */
bool submodules_admit(struct monitor *monitor, const char *git, const char *index, struct err *err);
/* Protects the ".git" file that the sandbox has made in `folder`, if it leads to `git`. */
bool submodules_adopt(struct monitor *monitor, const char *folder, const char *git);

/* file_calls.c: gives an errno. */
int file_calls_carry_out(struct monitor *monitor, const struct message *call);

/* pack.c */
/* Whether `offered` is the true index for the pack beside `path`. Its new commits are recorded. */
bool pack_check_index(const struct monitor *monitor, const char *offered, const char *path,
                      struct err *err);

/* watcher.c */
struct watcher *watcher_open(struct monitor *monitor);
/* After the guards have changed. */
void watcher_follow(struct watcher *watcher);
/* After a scan: watches where a new link or setting could name more to protect. */
void watcher_follow_sources(struct watcher *watcher);
/* Has the monitor settle once things are quiet. */
void watcher_settle_soon(struct watcher *watcher);
/* Whether git is in the middle of a checkout, on either side. */
bool watcher_sees_git_at_work(const struct watcher *watcher);
