#include "backend/workspace/desk.h"

#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/log.h"
#include "backend/server/client.h"
#include "backend/server/life.h"
#include "backend/server/waiter.h"
#include "backend/workspace/workspace.h"

enum {
    CHILDREN_MAX = 2,
    PAUSE_MIN_MS = 1000,
    PAUSE_FACTOR = 10, /* so a busy workspace costs a tenth of a core at most */
    BUSY_PERCENT = 2,
    OVERLAP_PATHS_MAX = 20
};

struct slot {
    struct slot *next;
    struct desk *desk;
    char *id;
    json_object *record, *summary;
    json_object *overlaps; /* the paths, by the other workspace's id */
    struct session *session;
    bool keeper; /* the session is one of ours */
    uint64_t activity, measured_activity;
    enum phase measured_phase;
    struct child *child;
    uint64_t started_at, next_at;
    int marks[2]; /* inotify's, on the top of the checkout and on its git folder */
    bool stirred, urgent, abandoned;
};

struct desk {
    struct server *server;
    struct slot *slots;
    struct watch *changes;
    bool watched; /* by a cockpit */
};

static struct slot *find_slot(const struct desk *desk, const char *id)
{
    struct slot *slot = id ? desk->slots : NULL;
    while (slot && strcmp(slot->id, id) != 0)
        slot = slot->next;
    return slot;
}

static void reload(struct slot *slot)
{
    const struct paths *paths = slot->desk->server->paths;
    json_object_put(slot->record);
    json_object_put(slot->summary);
    slot->record = workspace_read(paths, slot->id, WORKSPACE_RECORD);
    slot->summary = workspace_read(paths, slot->id, WORKSPACE_SUMMARY);
}

static struct slot *need_slot(struct desk *desk, const char *id)
{
    struct slot *slot = find_slot(desk, id), **link = &desk->slots;
    if (slot)
        return slot;
    while (*link)
        link = &(*link)->next;
    slot = *link = xcalloc(1, sizeof *slot);
    *slot = (struct slot){.desk = desk, .id = xstrdup(id), .overlaps = json_object_new_object()};
    reload(slot);
    return slot;
}

static bool share(const struct slot *one, const struct slot *other, const char *key)
{
    return strcmp(js_str(one->record, key, ""), js_str(other->record, key, "")) == 0;
}

/* Merged work is still in the way of its siblings, but a later base may well contain it. */
static bool may_overlap(const struct slot *one, const struct slot *other)
{
    int merged = !!js_get(one->summary, "merged_into") + !!js_get(other->summary, "merged_into");
    return one != other && share(one, other, "common_dir") &&
           (merged == 0 || (merged == 1 && share(one, other, "base")));
}

static void find_overlaps(struct slot *slot)
{
    AUTO_JS json_object *own = json_object_new_object();
    js_each(path, js_get(slot->summary, "paths"))
        js_set_bool(own, json_object_get_string(path), true);
    for (struct slot *other = slot->desk->slots; other; other = other->next) {
        AUTO_JS json_object *shared = json_object_new_array();
        json_object *paths = may_overlap(slot, other) ? js_get(other->summary, "paths") : NULL;
        js_each(path, paths)
            if (js_len(shared) < OVERLAP_PATHS_MAX && js_get(own, json_object_get_string(path)))
                json_object_array_add(shared, json_object_get(path));
        json_object_object_del(slot->overlaps, other->id);
        json_object_object_del(other->overlaps, slot->id);
        if (js_len(shared) > 0) {
            js_set(slot->overlaps, other->id, json_object_get(shared));
            js_set(other->overlaps, slot->id, json_object_get(shared));
        }
    }
}

static void on_changes(void *context, int events)
{
    struct desk *desk = context;
    char bytes[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t len = read(watch_fd(desk->changes), bytes, sizeof bytes);
    (void)events;
    for (const char *at = bytes; at < bytes + len;) {
        const struct inotify_event *event = (const void *)at;
        for (struct slot *slot = desk->slots; slot; slot = slot->next)
            slot->stirred |= event->wd == slot->marks[0] || event->wd == slot->marks[1];
        at += sizeof *event + event->len;
    }
    server_touch(desk->server);
}

/* Each fires once, so however much an agent writes, it wakes us twice for each look. */
static void set_marks(struct slot *slot)
{
    enum {
        MASK =
            IN_CREATE | IN_DELETE | IN_MODIFY | IN_MOVE | IN_ONESHOT | IN_ONLYDIR | IN_DONT_FOLLOW
    };
    struct desk *desk = slot->desk;
    AUTO_FREE char *checkout = workspace_checkout(desk->server->paths, slot->id);
    AUTO_FREE char *private = workspace_path(desk->server->paths, slot->id, "private");
    const char *const folders[] = {checkout, js_str(slot->record, "worktree_dir", private)};
    int fd = desk->changes ? -1 : inotify_init1(IN_CLOEXEC);
    if (fd >= 0 && (desk->changes = watch_new(desk->server->loop, fd, on_changes, desk)))
        watch_want(desk->changes, UV_READABLE);
    for (size_t i = 0; desk->changes && i < COUNT(folders); i++)
        slot->marks[i] = inotify_add_watch(watch_fd(desk->changes), folders[i], MASK);
}

static void drop_slot(struct slot *slot)
{
    struct slot **link = &slot->desk->slots;
    while (*link != slot)
        link = &(*link)->next;
    *link = slot->next;
    for (struct slot *other = slot->desk->slots; other; other = other->next)
        json_object_object_del(other->overlaps, slot->id);
    if (slot->child && !slot->abandoned)
        child_cancel(slot->child);
    if (slot->child)
        child_abandon(slot->child);
    json_object_put(slot->record);
    json_object_put(slot->summary);
    json_object_put(slot->overlaps);
    free(slot->id);
    free(slot);
}

static void on_done(void *context, const struct child_result *result)
{
    struct slot *slot = context;
    struct server *server = slot->desk->server;
    AUTO_JS json_object *before = json_object_get(slot->summary);
    uint64_t now = uv_now(server->loop);
    slot->child = NULL;
    slot->next_at = now + PAUSE_MIN_MS + PAUSE_FACTOR * (now - slot->started_at);
    if (result->status != 0)
        log_line("%s: %s", slot->id, result->why);
    reload(slot);
    if (!json_object_equal(before, slot->summary)) {
        find_overlaps(slot);
        server_touch_list(server);
    }
    if (slot->session && !slot->urgent)
        waiters_answer(slot->session, WAIT_MEASURED, NULL);
    server_touch(server);
}

static void start_chore(struct slot *slot, const char *verb)
{
    struct server *server = slot->desk->server;
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, server->paths->self, "server", "workspace", verb, slot->id);
    if (slot->desk->watched && slot->session->phase == PHASE_RUNNING)
        set_marks(slot);
    slot->urgent = slot->stirred = false;
    slot->measured_activity = slot->activity;
    slot->measured_phase = slot->session->phase;
    slot->started_at = uv_now(server->loop);
    slot->child = child_start(
        server->loop, &(struct child_options){.argv = &argv, .done = on_done, .context = slot});
}

static bool add_keeper(struct slot *slot, struct err *err)
{
    struct server *server = slot->desk->server;
    AUTO_JS json_object *kept = workspace_read(server->paths, slot->id, WORKSPACE_SESSION);
    AUTO_SPEC struct spec spec;
    if (!spec_from_json(js_get(kept, "spec"), &spec, err) || !spec.name || !spec.workspace)
        return fail(err, "its %s is damaged", WORKSPACE_SESSION);
    if (session_by_name(server, spec.name, err)) {
        AUTO_FREE char *taken = spec.name;
        spec.name = session_pick_name(server, taken, "kept");
    }
    strv_free(&spec.warnings);
    spec.web = false;
    struct session *session = slot->session = session_new(server, 0, &spec, err);
    if (!session)
        return false;
    slot->keeper = true;
    slot->measured_phase = session->phase = PHASE_EXITED;
    session->timed = session->announced = STATE_EXITED;
    session->is_news = false;
    session->created = js_int(kept, "created", 0);
    session->since = js_int(kept, "since", session->since);
    session->exit_code = (int)js_int(kept, "exit_code", -1);
    session->has_worked = js_bool(kept, "has_worked");
    session_set_wish(session, js_get(kept, "wish"));
    AUTO_FREE char *text =
        xasprintf("%s has stopped, and its work is kept.\n\n  abx-tui diff %s\n  abx-tui merge %s\n"
                  "  abx-tui restart %s\n  abx-tui discard %s\n",
                  session->spec.name, session->spec.name, session->spec.name, session->spec.name,
                  session->spec.name);
    pane_print(session->pane, text, strlen(text));
    return true;
}

/* Marking every folder of a large tree would cost more, so output and CPU time stand in. */
static void note_activity(struct desk *desk)
{
    for (struct slot *slot = desk->slots; slot; slot = slot->next)
        slot->activity = 0;
    for (struct session *session = desk->server->sessions; session; session = session->next) {
        if (!session->spec.workspace)
            continue;
        struct slot *slot = need_slot(desk, session->spec.workspace);
        if (!session->parent)
            slot->session = session;
        slot->stirred |= session->parent && session->piped;
        slot->keeper &= session->parent || session->phase == PHASE_EXITED;
        slot->activity += session->generation + session->since +
                          (session->reading.cpu_percent >= BUSY_PERCENT ? session->reading.at : 0);
    }
}

static bool is_due(struct slot *slot)
{
    bool watched = slot->desk->watched;
    struct server *server = slot->desk->server;
    enum phase phase = slot->session->phase;
    if (slot->child || phase == PHASE_STARTING || life_is_stopped(slot->session))
        return false;
    if (slot->urgent || (watched && phase != slot->measured_phase))
        return true;
    if (!watched || phase != PHASE_RUNNING ||
        (!slot->stirred && slot->activity == slot->measured_activity))
        return false;
    if (uv_now(server->loop) < slot->next_at)
        server_touch_at(server, slot->next_at);
    return uv_now(server->loop) >= slot->next_at;
}

void desk_settle(struct desk *desk)
{
    bool watched = false;
    int children = 0;
    note_activity(desk);
    if (!desk->slots)
        return;
    for (const struct client *client = desk->server->clients; client; client = client->next)
        watched |= client->watching;
    for (struct slot *slot = desk->slots; slot; slot = slot->next) {
        children += slot->child != NULL;
        slot->urgent |= watched && !desk->watched && slot->measured_phase != PHASE_EXITED;
    }
    desk->watched = watched;
    for (struct slot *next, *slot = desk->slots; slot; slot = next) {
        struct err why;
        next = slot->next;
        if (!slot->session && slot->record && !add_keeper(slot, &why))
            log_line("cannot list the workspace %s: %s", slot->id, why.text);
        if (!slot->session) {
            drop_slot(slot);
        } else if (children < CHILDREN_MAX && is_due(slot)) {
            start_chore(slot, "measure");
            children++;
        }
    }
}

static void keep_session(const struct session *session)
{
    struct err err;
    AUTO_JS json_object *kept = json_object_new_object();
    js_set(kept, "spec", spec_to_json(&session->spec));
    js_set(kept, "wish", json_object_get(session->wish));
    js_set_int(kept, "created", session->created);
    js_set_int(kept, "since", session->since);
    js_set_int(kept, "exit_code", session->exit_code);
    js_set_bool(kept, "has_worked", session->has_worked);
    if (!workspace_write(session->server->paths, session->spec.workspace, WORKSPACE_SESSION, kept,
                         &err))
        log_line("%s: %s", session->spec.name, err.text);
}

bool desk_release(struct session *session, bool failed)
{
    if (!session->spec.workspace || session->parent)
        return true;
    struct slot *slot = need_slot(session->server->desk, session->spec.workspace);
    slot->session = session;
    reload(slot);
    if (failed && slot->record && !slot->abandoned && !slot->child) {
        slot->abandoned = true;
        start_chore(slot, "abandon");
    }
    if (failed && slot->child)
        return false;
    if (slot->record)
        keep_session(session);
    slot->urgent |= !slot->keeper;
    slot->session = NULL;
    return true;
}

bool desk_measure(struct session *session, bool always)
{
    if (!session->spec.workspace || session->parent || session->phase == PHASE_STARTING ||
        life_is_stopped(session))
        return false;
    struct slot *slot = need_slot(session->server->desk, session->spec.workspace);
    slot->urgent |= always || session->phase != PHASE_EXITED || !slot->summary ||
                    slot->measured_phase != PHASE_EXITED;
    server_touch(session->server);
    return slot->urgent || slot->child;
}

bool desk_is_keeper(const struct session *session)
{
    const struct slot *slot = find_slot(session->server->desk, session->spec.workspace);
    return slot && slot->keeper && slot->session == session && session->phase == PHASE_EXITED;
}

static json_object *describe_overlaps(const struct slot *slot)
{
    json_object *list = json_object_new_array();
    json_object_object_foreach(slot->overlaps, id, paths) {
        const struct slot *other = find_slot(slot->desk, id);
        if (!other || !other->session)
            continue;
        json_object *entry = js_new("name", other->session->spec.name);
        js_set(entry, "files", json_object_get(paths));
        json_object_array_add(list, entry);
    }
    return list;
}

void desk_describe(const struct session *session, json_object *object)
{
    static const char *const recorded[] = {"repository", "branch", "base", "integration"};
    static const char *const counts[] = {"commits_ahead", "files_changed", "lines_added",
                                         "lines_removed"};
    js_set(object, "workspace", NULL);
    if (!session->spec.workspace)
        return;
    struct slot *slot = need_slot(session->server->desk, session->spec.workspace);
    if (!js_bool(slot->record, "ready"))
        reload(slot);
    AUTO_FREE char *path = workspace_checkout(session->server->paths, slot->id);
    json_object *about = js_new("id", slot->id);
    js_set_str(about, "path", path);
    js_set_str(about, "project", session->spec.dir);
    for (size_t i = 0; i < COUNT(recorded); i++)
        js_set_str(about, recorded[i], js_str(slot->record, recorded[i], NULL));
    for (size_t i = 0; i < COUNT(counts); i++)
        js_set_int(about, counts[i], js_int(slot->summary, counts[i], 0));
    js_set_bool(about, "uncommitted", js_bool(slot->summary, "uncommitted"));
    js_set_str(about, "merged_into", js_str(slot->summary, "merged_into", NULL));
    js_set(about, "overlaps", describe_overlaps(slot));
    js_set_bool(about, "stopped", desk_is_keeper(session));
    js_set_str(about, "error", js_str(slot->summary, "error", NULL));
    js_set(object, "workspace", about);
    js_set_str(object, "dir", session->spec.workdir);
    js_set_str(object, "branch", js_str(slot->record, "branch", NULL));
}

struct desk *desk_new(struct server *server)
{
    struct desk *desk = xcalloc(1, sizeof *desk);
    desk->server = server;
    return desk;
}

void desk_load(struct desk *desk)
{
    AUTO_STRV struct strv ids = {0};
    workspace_list(desk->server->paths, &ids);
    for (size_t i = 0; i < ids.len; i++)
        find_overlaps(need_slot(desk, ids.items[i]));
    desk_settle(desk);
}

void desk_free(struct desk *desk)
{
    while (desk->slots)
        drop_slot(desk->slots);
    watch_free(desk->changes);
    free(desk);
}
