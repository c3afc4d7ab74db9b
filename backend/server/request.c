#include "backend/server/request.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/policy/enforce.h"
#include "backend/proto/colors.h"
#include "backend/proto/init.h"
#include "backend/proto/proto.h"
#include "backend/proto/screen.h"
#include "backend/server/adjust.h"
#include "backend/server/aside.h"
#include "backend/server/blocking.h"
#include "backend/server/consent.h"
#include "backend/server/denial_log.h"
#include "backend/server/egress.h"
#include "backend/server/inquiry.h"
#include "backend/server/layout.h"
#include "backend/server/life.h"
#include "backend/server/mismatch.h"
#include "backend/server/protection.h"
#include "backend/server/reconcile.h"
#include "backend/server/reserve.h"
#include "backend/server/signing.h"
#include "backend/server/store.h"
#include "backend/server/tether.h"
#include "backend/server/view.h"
#include "backend/server/waiter.h"
#include "backend/workspace/desk.h"
#include "config.h"

enum {
    TEXT_PIECE = 1 << 20,
    FIRST_SAMPLE_MS = 30
};

struct request {
    struct client *client;
    struct server *server;
    json_object *message, *reply;
    int64_t id;
    struct session *session; /* if the operation takes one */
    struct err err;
};

static bool op_hello(struct request *r)
{
    /* The first client may have been a cron job with next to no PATH. */
    AUTO_FREE char *podman = file_find_program("podman");
    if (!podman && js_str(r->message, "path", NULL))
        setenv("PATH", js_str(r->message, "path", NULL), 1);
    return client_greet(r->client, r->message, r->reply, &r->err);
}

static bool op_list(struct request *r)
{
    meter_tick(r->server);
    js_set(r->reply, "sessions", session_describe_all(r->server));
    reconcile(r->server->reconciler);
    return true;
}

static bool op_status(struct request *r)
{
    server_describe(r->server, r->reply);
    return true;
}

static bool op_shutdown(struct request *r)
{
    return server_shut_down(r->server, js_bool(r->message, "restart"), js_bool(r->message, "force"),
                            &r->err) &&
           op_status(r);
}

static bool fits_init(const struct strv *argv, const struct strv *env, struct err *err)
{
    size_t size = 2 * (size_t)PATH_MAX;
    for (size_t i = 0; i < argv->len + env->len; i++)
        size += 4 + strlen(i < argv->len ? argv->items[i] : env->items[i - argv->len]);
    return (size <= INIT_REQUEST_MAX && argv->len <= INIT_STRINGS_MAX &&
            env->len <= INIT_STRINGS_MAX / 4) ||
           fail(err,
                "the command and its environment are past the limit of 4 MiB, %d arguments "
                "and %d variables",
                INIT_STRINGS_MAX, INIT_STRINGS_MAX / 4);
}

static bool start(struct request *r, struct spec *spec, const struct session *parent)
{
    AUTO_STRV struct strv env = {0};
    js_strv(r->message, "env", &env);
    mismatch_warn_unknown(js_get(r->message, "spec"), spec);
    if (!reserve_admits(r->server, &r->err))
        return false;
    if (!(parent ? enforce_exec(r->server->paths, spec, &r->err)
                 : enforce_launch(r->server->paths, spec, &env, &r->err)))
        return false;
    struct session *session =
        fits_init(&spec->command, &env, &r->err) ? session_new(r->server, 0, spec, &r->err) : NULL;
    if (!session)
        return false;
    if (!attention_set_rules(session, js_get(r->message, "status"), &r->err)) {
        session_free(session);
        return false;
    }
    session_set_wish(session, js_get(r->message, "wish"));
    /* With no terminal to ask, a program that waits for its colours would wait for nothing. */
    if (!r->client->watching && r->server->colors.bg == VT_DEFAULT) {
        struct vt_outer assumed;
        colors_assume(&assumed);
        pane_set_colors(session->pane, &assumed);
    }
    session->launcher = r->client;
    session->transient = js_bool(r->message, "transient");
    session->piped = js_bool(r->message, "piped");
    if (parent) {
        session->parent = parent->id;
        session->protections = json_object_get(parent->protections);
    }
    js_set(r->reply, "session", session_describe(session));
    egress_prepare(session, r->message);
    signing_prepare(session, r->message);
    life_start(session, &env, js_int(r->message, "umask", 022) & 0777);
    return true;
}

static bool op_launch(struct request *r)
{
    AUTO_SPEC struct spec spec;
    return spec_from_json(js_get(r->message, "spec"), &spec, &r->err) && start(r, &spec, NULL);
}

static bool op_exec(struct request *r)
{
    const struct session *parent =
        r->session->parent ? session_by_id(r->server, r->session->parent) : r->session;
    if (!parent || parent->phase != PHASE_RUNNING)
        return fail(&r->err, "%s %s", r->session->spec.name,
                    parent && parent->phase == PHASE_STARTING ? "is still starting" : "has exited");
    AUTO_SPEC struct spec spec;
    AUTO_JS json_object *copy = spec_to_json(&parent->spec);
    AUTO_FREE char *name = session_pick_name(r->server, parent->spec.name, "exec");
    js_set_str(copy, "name", name);
    js_set_str(copy, "agent", "exec");
    js_set_str(copy, "web", "off");
    js_set(copy, "command", json_object_get(js_get(r->message, "command")));
    js_set_str(copy, "size", js_str(r->message, "size", NULL));
    return spec_from_json(copy, &spec, &r->err) && start(r, &spec, parent);
}

static bool op_get(struct request *r)
{
    js_set(r->reply, "session", session_describe(r->session));
    return true;
}

static bool op_inspect(struct request *r)
{
    js_set(r->reply, "spec", spec_to_json(&r->session->spec));
    js_set(r->reply, "wish", json_object_get(r->session->wish));
    js_set(r->reply, "status", json_object_get(r->session->attention.section));
    js_set(r->reply, "why", attention_explain(r->session));
    js_set_bool(r->reply, "has_worked", r->session->has_worked);
    return op_get(r);
}

static bool op_rename(struct request *r)
{
    if (!session_rename(r->session, js_str(r->message, "name", ""), &r->err))
        return false;
    store_record_or_log(r->session);
    return op_get(r);
}

static bool op_share(struct request *r)
{
    r->session->spec.web = js_bool(r->message, "web");
    server_touch_list(r->server);
    return store_record(r->session, &r->err) && op_get(r);
}

static bool op_restart(struct request *r)
{
    AUTO_SPEC struct spec spec;
    AUTO_STRV struct strv env = {0};
    js_strv(r->message, "env", &env);
    if (!spec_from_json(js_get(r->message, "spec"), &spec, &r->err))
        return false;
    mismatch_warn_unknown(js_get(r->message, "spec"), &spec);
    if (!reserve_admits(r->server, &r->err) ||
        !enforce_restart(r->server->paths, &r->session->spec, &spec, &env, &r->err) ||
        !fits_init(&spec.command, &env, &r->err) ||
        !life_restart(r->session, &spec, &env, js_int(r->message, "umask", 022) & 0777, &r->err))
        return false;
    session_set_wish(r->session, js_get(r->message, "wish"));
    r->session->launcher = r->client;
    egress_prepare(r->session, r->message);
    signing_prepare(r->session, r->message);
    return attention_set_rules(r->session, js_get(r->message, "status"), &r->err) && op_get(r);
}

static bool defer(struct request *r, enum wait_for what, uint64_t value)
{
    if (!waiter_add(r->client, r->id, r->session, what, value, &r->err))
        return false;
    r->id = 0;
    return true;
}

static bool op_answer(struct request *r)
{
    return inquiry_answer(r->session, js_int(r->message, "question", 0),
                          js_str(r->message, "subject", NULL), js_str(r->message, "answer", ""),
                          &r->err) &&
           (!protection_is_answering(r->session) || defer(r, WAIT_HELD, 0));
}

static bool op_stop(struct request *r)
{
    life_stop(r->session);
    return r->id == 0 || defer(r, WAIT_GONE, 0);
}

static bool op_limit(struct request *r)
{
    return adjust_start(r->session, js_get(r->message, "limits"), js_get(r->message, "wish"),
                        &r->err) &&
           (r->id == 0 || defer(r, WAIT_ADJUSTED, 0));
}

static bool op_rules(struct request *r)
{
    bool waits = false;
    if (!blocking_edit(r->session, r->client, r->message, &waits, &r->err))
        return false;
    return waits ? r->id == 0 || defer(r, WAIT_RULES, 0) : op_get(r);
}

static bool op_denials(struct request *r)
{
    js_set(r->reply, "denials", denial_log_read(r->session));
    return op_get(r);
}

static bool op_password(struct request *r)
{
    if (js_bool(r->message, "later")) {
        blocking_ask_later(r->session);
        return true;
    }
    return blocking_take_password(r->session, r->client, js_str(r->message, "password", NULL),
                                  &r->err);
}

static bool op_network(struct request *r)
{
    const struct session *given = r->session;
    bool waits = false;
    if (given->parent && !(r->session = session_by_id(r->server, given->parent)))
        return fail(&r->err, "the sandbox of %s is gone", given->spec.name);
    if (!consent_edit(r->session, r->message, &waits, &r->err))
        return false;
    if (waits)
        return r->id == 0 || defer(r, WAIT_EGRESS, 0);
    consent_describe(r->session, r->reply);
    return op_get(r);
}

static bool op_measure(struct request *r)
{
    bool coming = desk_measure(r->session, js_bool(r->message, "always"));
    return coming && r->id != 0 && !js_bool(r->message, "at_once") ? defer(r, WAIT_MEASURED, 0)
                                                                   : op_get(r);
}

static bool op_wait(struct request *r)
{
    if (js_get(r->message, "generation"))
        return defer(r, WAIT_OUTPUT, js_int(r->message, "generation", 0));
    enum state state = state_parse(js_str(r->message, "state", ""));
    return state == STATE_COUNT ? fail_usage(&r->err, "there is no such state")
                                : defer(r, WAIT_STATE, state);
}

static bool op_reclaim(struct request *r)
{
    return tether_reclaim(r->session, r->client, &r->err);
}

static bool op_signal(struct request *r)
{
    int64_t number = js_int(r->message, "signal", 0);
    if (number < 1 || number >= NSIG)
        return fail_usage(&r->err, "there is no such signal");
    life_signal(r->session, (int)number);
    return true;
}

static bool op_capture(struct request *r)
{
    struct vt *vt = pane_vt(r->session->pane);
    uint64_t back = js_int(r->message, "history", 0);
    uint64_t since = js_int(r->message, "since", 0);
    if (since > 0 && since <= vt_scrolled(vt))
        back = zmin(back, vt_scrolled(vt) - since);
    unsigned flags = (js_bool(r->message, "join") ? VT_CAPTURE_JOIN : 0) |
                     (js_bool(r->message, "ansi") ? VT_CAPTURE_ANSI : 0);
    AUTO_BUF struct buf text = {0};
    int from = back ? -(int)zmin(back, vt_history_rows(vt)) : 0;
    if (js_bool(r->message, "rows"))
        screen_write_rows(vt, from, &text);
    else
        vt_capture(vt, from, vt_rows(vt), flags, &text);
    for (size_t at = 0; at < text.len; at += TEXT_PIECE)
        conn_send(r->client->conn, PROTO_TEXT, text.data + at, zmin(text.len - at, TEXT_PIECE));
    js_set_int(r->reply, "generation", (int64_t)r->session->generation);
    js_set_int(r->reply, "scrolled", (int64_t)vt_scrolled(vt));
    return op_get(r);
}

static bool op_watch(struct request *r)
{
    r->client->watching = true;
    r->client->shared_only = js_bool(r->message, "shared_only");
    /* Later, so that the first picture does not wait for it. */
    timer_start(r->server->meter, FIRST_SAMPLE_MS);
    js_set(r->reply, "layout", json_object_get(layout_store_get(r->server->layout)));
    return true;
}

static bool op_subscribe(struct request *r)
{
    r->client->subscribed = true;
    return true;
}

static bool op_view(struct request *r)
{
    json_object_put(r->client->layout);
    r->client->layout = json_object_get(js_get(r->message, "layout"));
    layout_store_set(r->server->layout, r->client->layout);
    view_show(r->client, js_get(r->message, "panes"));
    return true;
}

static bool op_colors(struct request *r)
{
    colors_read(r->message, &r->client->colors);
    r->server->colors = r->client->colors;
    for (struct session *session = r->server->sessions; session; session = session->next)
        if (!session->owner || session->owner == r->client)
            pane_set_colors(session->pane, &r->client->colors);
    return true;
}

static const struct operation {
    const char *name;
    bool (*run)(struct request *request);
    bool takes_session;
} operations[] = {
    {"hello", op_hello, false},
    {"status", op_status, false},
    {"shutdown", op_shutdown, false},
    {"list", op_list, false},
    {"launch", op_launch, false},
    {"watch", op_watch, false},
    {"view", op_view, false},
    {"colors", op_colors, false},
    {"get", op_get, true},
    {"exec", op_exec, true},
    {"stop", op_stop, true},
    {"wait", op_wait, true},
    {"signal", op_signal, true},
    {"reclaim", op_reclaim, true},
    {"capture", op_capture, true},
    {"inspect", op_inspect, true},
    {"rename", op_rename, true},
    {"share", op_share, true},
    {"restart", op_restart, true},
    {"limit", op_limit, true},
    {"rules", op_rules, true},
    {"denials", op_denials, true},
    {"password", op_password, true},
    {"network", op_network, true},
    {"answer", op_answer, true},
    {"measure", op_measure, true},
    {"subscribe", op_subscribe, false},
};

static bool find_session(struct request *r, const char *operation)
{
    const char *name = js_str(r->message, "session", NULL);
    if (name)
        r->session = session_by_name(r->server, name, &r->err);
    else if (!(r->session = session_by_id(r->server, js_int(r->message, "session", 0))))
        fail(&r->err, "the session was stopped");
    return r->session && aside_allows(r->session, operation, &r->err);
}

static bool dispatch(struct request *r)
{
    const char *name = js_str(r->message, "op", "");
    if (r->client->greeted && !mismatch_allows(&r->client->version, name, &r->err))
        return false;
    for (size_t i = 0; i < COUNT(operations); i++) {
        if (strcmp(operations[i].name, name) != 0)
            continue;
        if (!r->client->greeted && operations[i].run != op_hello)
            return fail(&r->err, "a connection begins with \"hello\"");
        return (!operations[i].takes_session || find_session(r, name)) && operations[i].run(r);
    }
    return fail(&r->err,
                "the running server (" PACKAGE_VERSION ") does not know \"%.40s\"; after an "
                "upgrade, run \"abx-tui server restart\"",
                name);
}

void request_serve(struct client *client, json_object *message)
{
    AUTO_JS json_object *reply = json_object_new_object();
    struct request request = {.client = client,
                              .server = client->server,
                              .message = message,
                              .reply = reply,
                              .id = js_int(message, "id", 0)};
    client->prompts |= js_bool(message, "prompts");
    if (!dispatch(&request)) {
        js_set_str(reply, "error", request.err.text);
        js_set_bool(reply, "usage", request.err.usage);
    }
    if (request.id != 0)
        client_reply(client, request.id, reply);
}
