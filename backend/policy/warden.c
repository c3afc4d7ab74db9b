#include "backend/policy/warden.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/policy/mirror.h"
#include "backend/policy/sentry.h"
#include "backend/policy/shield.h"
#include "backend/server/notice.h"
#include "backend/server/session.h"
#include "backend/server/store.h"

enum {
    RECORD_VERSION = 1,
    ALARMS_MAX = 64,
    REST_FACTOR = 4, /* a sandbox that keeps git busy gets a fifth of one thread */
    POLL_MS = 250,   /* where inotify has no watch left */
    PID_FILE_MAX = 32
};

enum moment {
    BEFORE,
    RUNNING,
    AFTER
};

/* One look at everything. It touches only its own fields and the disk, so a thread can run it. */
struct round {
    uv_work_t work;
    struct warden *warden; /* NULL once that has gone */
    char *folder;
    uint64_t took_ms;
    struct strv alarms; /* all so far */
};

struct lookout {
    uv_fs_event_t handle;
    struct lookout *next;
    struct warden *warden;
    bool is_git;
};

struct warden {
    struct session *session;
    struct lookout *lookouts;
    struct strv names; /* of the watched files, and of the folders on the way to them */
    struct round *round;
    struct timer *rest;
    bool due, blind;
};

static pid_t read_pid(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/" SHIELD_PID_FILE, folder);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    return file_read(path, PID_FILE_MAX, &text, &ignored) ? (pid_t)strtol(buf_str(&text), NULL, 10)
                                                          : 0;
}

static json_object *part(json_object *record, const char *key)
{
    if (!js_get(record, key))
        js_set(record, key, json_object_new_object());
    return js_get(record, key);
}

/* The record keeps the alarms too, so a server that dies here loses none. */
static void go_round(const char *folder, enum moment moment, struct strv *alarms)
{
    struct err err;
    AUTO_FREE char *path = xasprintf("%s/record.json", folder);
    AUTO_FREE char *lock_path = xasprintf("%s/lock", folder);
    AUTO_CLOSE int lock = file_lock(lock_path, &err);
    AUTO_JS json_object *record = lock < 0 ? NULL : js_load(path, RECORD_VERSION, &err);
    AUTO_STRV struct strv found = {0};
    if (!record)
        return;
    AUTO_FREE char *before = xstrdup(js_text(record, false));
    json_object *shield = js_get(record, "shield"), *gits = js_get(shield, "gits");
    sentry_check(js_get(shield, "watched"), moment == RUNNING ? read_pid(folder) : 0,
                 part(record, "files"), &found);
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(folder, git_at);
        mirror_sync(git, private, part(record, path_base(private)), &found);
    }
    js_strv(record, "alarms", alarms);
    for (size_t i = 0; i < found.len; i++) {
        AUTO_FREE char *text = text_cleaned(found.items[i]);
        const char *kept = alarms->len < ALARMS_MAX ? text : "there were more such changes";
        if (!strv_has(alarms, kept))
            strv_add(alarms, kept);
    }
    js_set_strv(record, "alarms", alarms);
    /* A round that is still queued must not take the clearing up for the sandbox's doing. */
    if (moment == AFTER)
        unlink(path);
    else if (strcmp(before, js_text(record, false)) != 0 &&
             !js_store(path, RECORD_VERSION, record, &err))
        strv_add(alarms, err.text);
}

static void announce(struct session *session, const struct strv *alarms)
{
    struct strv *warnings = &session->spec.warnings;
    size_t known = warnings->len;
    for (size_t i = 0; i < alarms->len; i++) {
        if (strv_has(warnings, alarms->items[i]))
            continue;
        /* First, since the cockpit has room for one. */
        struct strv ordered = {0};
        strv_add(&ordered, alarms->items[i]);
        strv_append(&ordered, warnings);
        strv_free(warnings);
        *warnings = ordered;
        log_line("%s: %s", session->spec.name, alarms->items[i]);
        /* The pane's own notifications must not crowd this one out. */
        session->notice_at = 0;
        notice_notify(session, "", alarms->items[i]);
    }
    js_set_strv(part(session->protections, "files"), "alarms", alarms);
    if (warnings->len == known)
        return;
    session->transient = false;
    store_record_or_log(session);
    server_touch_list(session->server);
}

static void go_round_now(struct session *session, enum moment moment)
{
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    AUTO_STRV struct strv alarms = {0};
    go_round(folder, moment, &alarms);
    announce(session, &alarms);
}

static void on_work(uv_work_t *work)
{
    struct round *round = work->data;
    uint64_t start = uv_hrtime();
    go_round(round->folder, RUNNING, &round->alarms);
    round->took_ms = (uv_hrtime() - start) / 1000000;
}

static void on_worked(uv_work_t *work, int status)
{
    struct round *round = work->data;
    struct warden *warden = round->warden;
    (void)status;
    if (warden) {
        warden->round = NULL;
        warden->due |= warden->blind;
        announce(warden->session, &round->alarms);
        timer_start(warden->rest, warden->blind ? POLL_MS : 1 + REST_FACTOR * round->took_ms);
    }
    strv_free(&round->alarms);
    free(round->folder);
    free(round);
}

static void post_lookouts(struct warden *warden);

static void go_if_due(void *context)
{
    struct warden *warden = context;
    const struct session *session = warden->session;
    if (!warden->due || warden->round || timer_running(warden->rest))
        return;
    warden->due = false;
    struct round *round = warden->round = xcalloc(1, sizeof *round);
    *round = (struct round){.work.data = round,
                            .warden = warden,
                            .folder = shield_folder(session->server->paths, session->id)};
    uv_queue_work(session->server->loop, &round->work, on_work, on_worked);
}

static void on_change(uv_fs_event_t *handle, const char *name, int events, int status)
{
    const struct lookout *lookout = handle->data;
    struct warden *warden = lookout->warden;
    (void)status;
    if (name && !(lookout->is_git ? mirror_carries(name) : strv_has(&warden->names, name)))
        return;
    /* A folder on the way to a watched file may have come or gone. */
    if (!lookout->is_git && events & UV_RENAME)
        post_lookouts(warden);
    warden->due = true;
    go_if_due(warden);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void dismiss(struct lookout *lookout)
{
    for (struct lookout *next; lookout; lookout = next) {
        next = lookout->next;
        uv_close((uv_handle_t *)&lookout->handle, on_closed);
    }
}

static void post(struct warden *warden, const char *folder, bool is_git)
{
    struct lookout *lookout = xcalloc(1, sizeof *lookout);
    *lookout = (struct lookout){.next = warden->lookouts, .warden = warden, .is_git = is_git};
    warden->lookouts = lookout;
    uv_fs_event_init(warden->session->server->loop, &lookout->handle);
    lookout->handle.data = lookout;
    warden->blind |= uv_fs_event_start(&lookout->handle, on_change, folder, 0) < 0;
}

/* The nearest folder that exists, and the one above it, which would see that one replaced. */
static void list_folders(struct warden *warden, const char *watched, struct strv *folders)
{
    AUTO_FREE char *path = xstrdup(watched);
    int found = 0;
    for (char *slash; found < 2 && (slash = strrchr(path, '/')) && slash > path;) {
        if (!strv_has(&warden->names, slash + 1))
            strv_add(&warden->names, slash + 1);
        *slash = '\0';
        if (!file_is_dir(path))
            continue;
        found++;
        if (!strv_has(folders, path))
            strv_add(folders, path);
    }
}

static void post_lookouts(struct warden *warden)
{
    const struct session *session = warden->session;
    json_object *watched = js_get(session->spec.shield, "watched");
    json_object *gits = js_get(session->spec.shield, "gits");
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    AUTO_STRV struct strv folders = {0};
    struct lookout *old = warden->lookouts;
    warden->lookouts = NULL;
    warden->blind = false;
    js_each(entry, watched)
        list_folders(warden, js_str(entry, "path", ""), &folders);
    for (size_t i = 0; i < folders.len; i++)
        post(warden, folders.items[i], false);
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(folder, git_at);
        const char *sides[] = {js_str(git, "path", ""), private};
        for (size_t i = 0; i < COUNT(sides); i++) {
            AUTO_FREE char *stashes = xasprintf("%s/" MIRROR_STASH_FOLDER, sides[i]);
            post(warden, sides[i], true);
            if (file_is_dir(stashes))
                post(warden, stashes, true);
        }
    }
    dismiss(old);
}

static void take_up(struct session *session, enum moment moment)
{
    struct warden *warden = session->warden = xcalloc(1, sizeof *warden);
    warden->session = session;
    warden->rest = timer_new(session->server->loop, go_if_due, warden);
    post_lookouts(warden);
    go_round_now(session, moment);
    warden->due = warden->blind;
    go_if_due(warden);
}

/* A build can take minutes, in which another sandbox could put a link where a folder was. */
static bool check_sources(json_object *shield, struct err *err)
{
    json_object *mounts = js_get(shield, "mounts");
    js_each(mount, mounts) {
        const char *source = js_str(mount, "source", NULL);
        AUTO_FREE char *real = source ? realpath(source, NULL) : NULL;
        if (source && (!real || strcmp(real, source) != 0))
            return fail(err, "%s has gone, or become a link, since the launch began", source);
    }
    return true;
}

bool warden_start(struct session *session, struct err *err)
{
    json_object *shield = session->spec.shield, *gits = js_get(shield, "gits");
    if (!shield || session->warden)
        return true;
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    AUTO_FREE char *path = xasprintf("%s/record.json", folder);
    AUTO_JS json_object *record = json_object_new_object();
    js_set(record, "shield", json_object_get(shield));
    file_remove_tree(folder);
    if (!file_make_dirs(folder, err))
        return false;
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(folder, git_at);
        if (!mirror_make(git, private, err))
            return false;
    }
    if (!check_sources(shield, err) || !js_store(path, RECORD_VERSION, record, err))
        return false;
    take_up(session, BEFORE);
    return true;
}

void warden_resume(struct session *session)
{
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    if (session->container && session->protections && file_is_dir(folder))
        take_up(session, RUNNING);
}

void warden_catch_up(struct session *session)
{
    if (session->parent)
        session = session_by_id(session->server, session->parent);
    if (session && session->warden)
        go_round_now(session, RUNNING);
}

void warden_finish(struct session *session)
{
    if (!session->warden)
        return;
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    warden_free(session->warden);
    go_round_now(session, AFTER);
    file_remove_tree(folder);
}

void warden_free(struct warden *warden)
{
    if (!warden)
        return;
    if (warden->round)
        warden->round->warden = NULL;
    warden->session->warden = NULL;
    dismiss(warden->lookouts);
    timer_free(warden->rest);
    strv_free(&warden->names);
    free(warden);
}
