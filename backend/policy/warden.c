#include "backend/policy/warden.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/policy/mirror.h"
#include "backend/policy/round.h"
#include "backend/policy/shield.h"
#include "backend/policy/standby.h"
#include "backend/server/notice.h"
#include "backend/server/reserve.h"
#include "backend/server/session.h"
#include "backend/server/store.h"

enum {
    REST_FACTOR = 4, /* a sandbox that keeps git busy gets a fifth of one thread */
    BURST_MS = 2000, /* but only once it has run up this much rest */
    POLL_MS = 250,   /* where inotify has no watch left */
    AWAITED_RETRIES = 20,
    LAST_RETRIES = 200
};

struct errand {
    uv_work_t work;
    struct warden *warden; /* NULL once that has gone */
    char *folder;
    struct round round;
    uint64_t began, took_ms;
};

enum view {
    OF_FILES,
    OF_GIT_TOP,
    OF_GIT_FOLDER
};

struct lookout {
    uv_fs_event_t handle;
    struct lookout *next;
    struct warden *warden;
    enum view view;
};

struct warden {
    struct session *session;
    struct lookout *lookouts;
    struct strv names; /* of the watched files, and of the folders on the way to them */
    struct errand *errand;
    struct timer *rest;
    uint64_t asked, looked; /* the latest ticket, and when the last finished round began */
    uint64_t rested_at;     /* when all rounds so far are paid for */
    int setbacks;           /* rounds in a row that were not done */
    bool due, blind, misplaced, ending;
};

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
    if (!js_get(session->protections, "files"))
        js_set(session->protections, "files", json_object_new_object());
    js_set_strv(js_get(session->protections, "files"), "alarms", alarms);
    if (warnings->len == known)
        return;
    session->transient = false;
    store_record_or_log(session);
    server_touch_list(session->server);
}

static void on_work(uv_work_t *work)
{
    struct errand *errand = work->data;
    round_go(&errand->round);
    errand->took_ms = (uv_hrtime() - errand->began) / 1000000;
}

static void go_if_due(void *context);

/* A copy that lags lets a commit undo another, so everyday work is carried without a pause. */
static uint64_t rest_after(struct warden *warden, uint64_t took_ms)
{
    uint64_t now = uv_now(warden->session->server->loop);
    uint64_t owed =
        (warden->rested_at > now ? warden->rested_at - now : 0) + (REST_FACTOR + 1) * took_ms;
    warden->rested_at = now + owed;
    return 1 + (owed > BURST_MS ? owed - BURST_MS : 0);
}

static void conclude(struct warden *warden, const struct errand *errand)
{
    const struct round *round = &errand->round;
    warden->errand = NULL;
    announce(warden->session, &round->alarms);
    server_touch(warden->session->server);
    if (round->moment == ROUND_AFTER) {
        warden_free(warden);
        return;
    }
    warden->looked = errand->began;
    warden->due |= warden->blind;
    /* A write that fails makes events of its own. */
    warden->setbacks = round->done ? 0 : imin(warden->setbacks + 1, POLL_MS / ROUND_RETRY_MS);
    uint64_t rest = rest_after(warden, round->retries ? 0 : errand->took_ms);
    timer_start(warden->rest,
                warden->blind ? POLL_MS : rest + (uint64_t)warden->setbacks * ROUND_RETRY_MS);
    go_if_due(warden);
}

static void on_worked(uv_work_t *work, int status)
{
    struct errand *errand = work->data;
    (void)status;
    if (errand->warden)
        conclude(errand->warden, errand);
    strv_free(&errand->round.alarms);
    free(errand->folder);
    free(errand);
}

static void post_lookouts(struct warden *warden);

static void go_if_due(void *context)
{
    struct warden *warden = context;
    const struct session *session = warden->session;
    bool awaited = warden->ending || warden->asked > warden->looked;
    if (warden->errand || (!awaited && (!warden->due || timer_running(warden->rest))))
        return;
    /* A file that cannot be opened would count as one with nothing to carry. */
    if (!reserve_has_room(session->server)) {
        timer_start(warden->rest, POLL_MS);
        return;
    }
    warden->due = false;
    struct errand *errand = warden->errand = xcalloc(1, sizeof *errand);
    char *folder = shield_folder(session->server->paths, session->id);
    *errand = (struct errand){
        .work.data = errand,
        .warden = warden,
        .folder = folder,
        .round = {.folder = folder,
                  .moment = warden->ending ? ROUND_AFTER : ROUND_RUNNING,
                  .retries = warden->ending ? LAST_RETRIES : awaited * AWAITED_RETRIES},
        .began = uv_hrtime()};
    if (warden->misplaced)
        post_lookouts(warden);
    uv_queue_work(session->server->loop, &errand->work, on_work, on_worked);
}

static bool is_git_folder(const char *name)
{
    const char *const *folder = mirror_folders;
    while (*folder && strcmp(path_base(*folder), name) != 0)
        folder++;
    return *folder != NULL;
}

static void on_change(uv_fs_event_t *handle, const char *name, int events, int status)
{
    const struct lookout *lookout = handle->data;
    struct warden *warden = lookout->warden;
    bool may_be_folder =
        !name || (lookout->view == OF_FILES ? strv_has(&warden->names, name) : is_git_folder(name));
    (void)status;
    if (!may_be_folder && lookout->view != OF_GIT_FOLDER &&
        !(lookout->view == OF_GIT_TOP && mirror_carries(name)))
        return;
    warden->misplaced |= may_be_folder && events & UV_RENAME;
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

static bool is_folder(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static void post(struct warden *warden, const char *folder, enum view view)
{
    if (!is_folder(folder))
        return;
    struct lookout *lookout = xcalloc(1, sizeof *lookout);
    *lookout = (struct lookout){.next = warden->lookouts, .warden = warden, .view = view};
    warden->lookouts = lookout;
    uv_fs_event_init(warden->session->server->loop, &lookout->handle);
    lookout->handle.data = lookout;
    int error = uv_fs_event_start(&lookout->handle, on_change, folder, 0);
    warden->blind |= error < 0 && error != UV_ENOENT;
}

static bool is_mounted(const struct spec *spec, const char *path)
{
    for (size_t i = 0; i < spec->mount_count; i++)
        if (!spec->mounts[i].read_only && path_within(path, spec->mounts[i].source))
            return true;
    return false;
}

/* Every folder on the way that the sandbox can write. What goes on above is no reason to wake. */
static void list_folders(struct warden *warden, const char *watched, struct strv *folders)
{
    AUTO_FREE char *path = xstrdup(watched);
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        bool first = strcmp(path, watched) == 0;
        AUTO_FREE char *name = xstrdup(slash + 1);
        *slash = '\0';
        if (!first && !is_mounted(&warden->session->spec, path))
            return;
        if (!strv_has(&warden->names, name))
            strv_add(&warden->names, name);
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
    warden->blind = warden->misplaced = false;
    js_each(entry, watched)
        list_folders(warden, js_str(entry, "path", ""), &folders);
    for (size_t i = 0; i < folders.len; i++)
        post(warden, folders.items[i], OF_FILES);
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(folder, git_at);
        const char *sides[] = {js_str(git, "path", ""), private};
        for (size_t i = 0; i < COUNT(sides); i++) {
            post(warden, sides[i], OF_GIT_TOP);
            for (const char *const *below = mirror_folders; *below; below++) {
                AUTO_FREE char *path = xasprintf("%s/%s", sides[i], *below);
                post(warden, path, OF_GIT_FOLDER);
            }
        }
    }
    dismiss(old);
}

static void take_up(struct session *session)
{
    struct warden *warden = session->warden = xcalloc(1, sizeof *warden);
    *warden = (struct warden){.session = session, .due = true, .misplaced = true};
    warden->rest = timer_new(session->server->loop, go_if_due, warden);
    standby_hold(session->server->loop, session->server->paths);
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
    file_remove_tree(folder);
    if (!file_make_dirs(folder, err))
        return false;
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(folder, git_at);
        if (!mirror_make(git, private, err))
            return false;
    }
    if (!check_sources(shield, err) || !round_begin_record(folder, shield, err))
        return false;
    /* No sandbox has written here yet, and podman is about to mount it. */
    struct round first = {.folder = folder, .moment = ROUND_BEFORE};
    round_go(&first);
    strv_free(&first.alarms);
    take_up(session);
    return true;
}

void warden_resume(struct session *session)
{
    AUTO_FREE char *folder = shield_folder(session->server->paths, session->id);
    if (session->container && session->protections && file_is_dir(folder))
        take_up(session);
}

static struct warden *warden_of(const struct session *session)
{
    if (session->parent)
        session = session_by_id(session->server, session->parent);
    return session ? session->warden : NULL;
}

uint64_t warden_catch_up(struct session *session)
{
    struct warden *warden = warden_of(session);
    uint64_t ticket = uv_hrtime();
    if (warden) {
        warden->asked = ticket;
        go_if_due(warden);
    }
    return ticket;
}

bool warden_has_caught_up(const struct session *session, uint64_t ticket)
{
    const struct warden *warden = warden_of(session);
    return !warden || (warden->looked && warden->looked >= ticket);
}

bool warden_is_busy(const struct session *session)
{
    return session->warden && session->warden->errand;
}

bool warden_finish(struct session *session)
{
    if (!session->warden)
        return true;
    session->warden->ending = true;
    go_if_due(session->warden);
    return false;
}

void warden_free(struct warden *warden)
{
    if (!warden)
        return;
    if (warden->errand)
        warden->errand->warden = NULL;
    standby_release();
    warden->session->warden = NULL;
    dismiss(warden->lookouts);
    timer_free(warden->rest);
    strv_free(&warden->names);
    free(warden);
}
