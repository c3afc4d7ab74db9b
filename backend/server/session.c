#include "backend/server/session.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/config/conversation.h"
#include "backend/config/credentials.h"
#include "backend/login/manager.h"
#include "backend/server/adjust.h"
#include "backend/server/aside.h"
#include "backend/server/egress.h"
#include "backend/server/inquiry.h"
#include "backend/server/life.h"
#include "backend/server/notice.h"
#include "backend/server/protection.h"
#include "backend/server/signing.h"
#include "backend/server/store.h"
#include "backend/server/view.h"
#include "backend/workspace/desk.h"

enum {
    NAME_STEM_MAX = 40,
    NAMES_SHOWN = 12,
    TITLE_PAUSE_MS = 100
};

static void follow_conversation(struct session *session)
{
    if (!conversation_is_titled(session->wish))
        return;
    const char *title = vt_title(pane_vt(session->pane));
    uint64_t hash = hash_add(HASH_START, title, strlen(title));
    uint64_t now = uv_now(session->server->loop);
    if (hash == session->title_hash || now < session->title_due)
        return;
    session->title_hash = hash;
    if (!conversation_read_title(session->wish, title))
        return;
    /* A pane must not be able to keep the disk busy. */
    session->title_due = now + TITLE_PAUSE_MS;
    store_record_or_log(session);
}

static void on_changed(void *context)
{
    struct session *session = context;
    attention_pane_changed(session);
    follow_conversation(session);
    session->generation++;
    server_touch(session->server);
}

static void on_broken(void *context)
{
    life_abort(context, "the sandbox tampered with its terminal");
}

static void on_will_hold(void *context)
{
    views_keep_picture(context);
}

static const struct pane_events pane_events = {on_changed,  on_broken,     on_will_hold,
                                               notice_bell, notice_notify, notice_clipboard};

static struct session *find_name(const struct server *server, const char *name)
{
    for (struct session *session = server->sessions; session; session = session->next)
        if (strcmp(session->spec.name, name) == 0)
            return session;
    return NULL;
}

char *session_pick_name(const struct server *server, const char *first, const char *second)
{
    AUTO_FREE char *raw = xasprintf("%s-%s", first, second);
    AUTO_BUF struct buf stem = {0};
    for (const char *c = raw; *c && stem.len < NAME_STEM_MAX; c++) {
        if (isascii(*c) && (isalnum(*c) || *c == '_' || *c == '.'))
            buf_u8(&stem, *c);
        else if (stem.len > 0 && stem.data[stem.len - 1] != '-')
            buf_u8(&stem, '-');
    }
    stem.len -= stem.len > 0 && stem.data[stem.len - 1] == '-';
    char *name = xstrdup(buf_str(&stem));
    for (int number = 2; find_name(server, name); number++) {
        free(name);
        name = xasprintf("%s-%d", stem.data, number);
    }
    return name;
}

static uint32_t pick_id(const struct server *server)
{
    uint32_t id = 0;
    if (uv_random(NULL, NULL, &id, sizeof id, 0, NULL) < 0)
        id = (uint32_t)uv_hrtime();
    while (id == 0 || session_by_id(server, id))
        id++;
    return id;
}

static bool has_room(const struct server *server, const struct spec *spec, struct err *err)
{
    size_t count = 0;
    for (const struct session *other = server->sessions; other; other = other->next)
        count++;
    if (count >= SERVER_SESSIONS_MAX)
        return fail(err, "there are %d sessions, which is the limit; stop some", (int)count);
    const struct session *same = spec->name ? find_name(server, spec->name) : NULL;
    if (same && desk_is_keeper(same))
        return fail(err,
                    "a stopped session named %s already exists, with its work; restart it, "
                    "discard it, or pick another --name",
                    spec->name);
    if (same)
        return fail(err,
                    "a session named %s already exists; attach to it, stop it, or pick "
                    "another --name",
                    spec->name);
    return true;
}

struct session *session_new(struct server *server, uint32_t id, struct spec *spec, struct err *err)
{
    if (!has_room(server, spec, err))
        return NULL;
    struct session *session = xcalloc(1, sizeof *session);
    *session = (struct session){.server = server,
                                .id = id ? id : pick_id(server),
                                .spec = *spec,
                                .created = clock_wall_ms(),
                                .exit_code = -1,
                                .since = clock_wall_ms(),
                                .announced = STATE_COUNT,
                                .is_news = true,
                                .generation = 1};
    *spec = (struct spec){0};
    spec = &session->spec;
    if (!spec->name)
        spec->name = session_pick_name(server, spec->agent, path_base(spec->dir));
    session->pane =
        pane_new(server->loop, spec->cols, spec->rows, (int)spec->history, &pane_events, session);
    attention_init(session);
    pane_set_colors(session->pane, &server->colors);
    session->life = life_new(session);
    if (id)
        outage_load(session);

    struct session **link = &server->sessions;
    while (*link)
        link = &(*link)->next;
    *link = session;
    server_touch_list(server);
    return session;
}

void session_free(struct session *session)
{
    struct session **link = &session->server->sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;
    server_touch_list(session->server);
    views_forget(session);
    signing_stop(session);
    inquiries_drop_all(session);
    egress_free(session);
    adjust_abandon(session->adjustment);
    attention_free(&session->attention);
    life_free(session->life);
    protection_free(session);
    pane_free(session->pane);
    spec_free(&session->spec);
    json_object_put(session->protections);
    json_object_put(session->wish);
    json_object_put(session->signing_settings);
    free(session->container);
    free(session->reason);
    free(session);
}

struct session *session_by_id(const struct server *server, uint32_t id)
{
    struct session *session = server->sessions;
    while (session && session->id != id)
        session = session->next;
    return session;
}

struct session *session_by_name(const struct server *server, const char *name, struct err *err)
{
    struct session *found = find_name(server, name);
    if (found)
        return found;
    AUTO_BUF struct buf names = {0};
    int shown = 0;
    for (const struct session *other = server->sessions; other && shown <= NAMES_SHOWN;
         other = other->next, shown++)
        buf_printf(&names, "%s%s",
                   shown ? ", " : "there are: ", shown < NAMES_SHOWN ? other->spec.name : "...");
    fail(err, "no session is named %.100s; %s", name, shown ? buf_str(&names) : "there are none");
    return NULL;
}

char *session_path(const struct session *session, const char *file)
{
    return xasprintf("%s/sessions/%08" PRIx32 "/%s", session->server->paths->state, session->id,
                     file);
}

bool session_rename(struct session *session, const char *name, struct err *err)
{
    const struct session *other = find_name(session->server, name);
    if (other && other != session)
        return fail(err, "a session named %s already exists", name);
    if (session->phase == PHASE_STARTING)
        return fail(err, "%s is still starting", session->spec.name);
    server_touch_list(session->server);
    return spec_set(&session->spec, "name", name, err);
}

void session_set_wish(struct session *session, json_object *wish)
{
    if (!wish)
        return;
    conversation_carry(session->wish, wish);
    session->title_hash = 0;
    json_object_get(wish);
    json_object_put(session->wish);
    session->wish = wish;
}

enum state session_state(const struct session *session)
{
    if (session->phase != PHASE_RUNNING)
        return session->phase == PHASE_STARTING ? STATE_STARTING : STATE_EXITED;
    return inquiry_blocking(session) ? STATE_BLOCKED : attention_state(&session->attention);
}

void session_note_state(struct session *session)
{
    if (session_state(session) == session->timed)
        return;
    session->timed = session_state(session);
    session->since = clock_wall_ms();
    session->is_news = true;
}

static const char *reason_of(const struct session *session)
{
    const char *outage = outage_reason(session);
    return outage ? outage : session->reason;
}

const char *session_detail(const struct session *session)
{
    const struct inquiry *inquiry = inquiry_blocking(session);
    if (session->phase == PHASE_RUNNING)
        return inquiry ? inquiry->line : attention_detail(&session->attention);
    return reason_of(session) ? reason_of(session) : "";
}

bool session_is_listed(const struct session *session)
{
    return !(session->parent && session->piped);
}

bool session_input(struct session *session, const struct buf *bytes, struct err *err)
{
    if (session->phase == PHASE_EXITED)
        return fail(err, "%s has exited", session->spec.name);
    if (session->piped)
        return fail(err, "%s reads a pipe, not a terminal", session->spec.name);
    /* No program is there yet to take a Ctrl+C, so it cancels the start, and any build. */
    if (session->phase == PHASE_STARTING && bytes->len == 1 && bytes->data[0] == '\003') {
        life_stop(session);
        return true;
    }
    return pane_input(session->pane, bytes->data, bytes->len) ||
           fail(err, "%s is not reading its input, and %d MiB is the most that can wait",
                session->spec.name, PANE_INPUT_MAX >> 20);
}

json_object *session_describe(const struct session *session)
{
    const struct vt *vt = pane_vt(session->pane);
    const struct session *parent = session_by_id(session->server, session->parent);
    const char *container = (parent ? parent : session)->container;
    AUTO_FREE char *dir = text_cleaned(session->spec.dir);
    json_object *object = js_new("name", session->spec.name);
    js_set_str(object, "agent", session->spec.agent);
    js_set_str(object, "state", state_name(session_state(session)));
    js_set_str(object, "dir", dir);
    js_set_str(object, "container", container);
    js_set(object, "exit_code",
           session->exit_code < 0 ? NULL : json_object_new_int(session->exit_code));
    js_set_str(object, "reason", reason_of(session));
    js_set_str(object, "interrupted", outage_name(session));
    js_set_str(object, "linger_remedy", manager_linger_remedy());
    js_set_str(object, "detail", session_detail(session));
    js_set_int(object, "since_ms",
               session_state(session) == session->timed ? session->since : clock_wall_ms());
    js_set_int(object, "id", session->id);
    js_set_str(object, "parent", parent ? parent->spec.name : NULL);
    js_set_int(object, "created", session->created / 1000);
    js_set_int(object, "cols", vt_cols(vt));
    js_set_int(object, "rows", vt_rows(vt));
    js_set_str(object, "title", vt_title(vt));
    js_set_bool(object, "piped", session->piped);
    js_set_bool(object, "web", session->spec.web);
    js_set_bool(object, "sandboxed", spec_sandboxed(&session->spec));
    if (aside_is_stand_in(session))
        js_set(object, "sandboxed", NULL);
    js_set_str(object, "image", container ? session->spec.image : NULL);
    js_set(object, "protections", json_object_get(session->protections));
    js_set_strv(object, "key_sources", &session->spec.keys);
    js_set(object, "credentials", credentials_describe(&session->spec));
    js_set(object, "questions", inquiries_describe(session));
    egress_describe(session, object);
    meter_describe(session, object);
    desk_describe(session, object);
    js_set_strv(object, "warnings", &session->spec.warnings);
    return object;
}

json_object *session_describe_all(const struct server *server)
{
    json_object *list = json_object_new_array();
    for (const struct session *session = server->sessions; session; session = session->next)
        if (session_is_listed(session))
            json_object_array_add(list, session_describe(session));
    return list;
}
