#include "tui/cockpit/remote.h"

#include <string.h>

#include "backend/proto/colors.h"
#include "backend/proto/wire.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/alert.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/rules.h"

enum {
    RECONNECTS_MAX = 5,
    RECONNECT_WINDOW_MS = 10000
};

static bool is_alone(const struct cockpit *cockpit, uint32_t session)
{
    return cockpit->tab->tree && cockpit->tab->tree->session == session;
}

/* Like any command, one that was started here and is all that is shown returns to the shell. */
static void notice_own_exit(struct cockpit *cockpit, const struct entry *own)
{
    if (!own || own->state != STATE_EXITED)
        return;
    if (is_alone(cockpit, own->id) && own->exit_code >= 0 &&
        (own->exit_code == 0 || own->is_exec || cockpit->outcome->trace) && !cockpit->dialog) {
        cockpit->outcome->finished = own->id;
        cockpit->outcome->exit_code = own->exit_code;
        cockpit_leave(cockpit, "");
    }
    /* An exit code of -1 may be a failed start, whose reason is still to come. */
    if (own->exit_code >= 0)
        cockpit->own = 0;
}

static void on_sessions(struct cockpit *cockpit, json_object *message)
{
    roster_load(&cockpit->roster, js_get(message, "sessions"), cockpit->paths->home);
    roster_group(&cockpit->roster);
    if (!cockpit->outer)
        return;
    alert_follow_roster(cockpit);
    notice_own_exit(cockpit, roster_find(&cockpit->roster, cockpit->own));
    arrange_follow_roster(cockpit);
}

/* Never in place of a dialog that the user is typing in. */
static void show_failure(struct cockpit *cockpit, const char *title, const char *text)
{
    if (cockpit->dialog)
        cockpit_complain(cockpit, "%s", text);
    else
        dialog_open_message(cockpit, title, text);
}

static void on_ended(struct cockpit *cockpit, json_object *message)
{
    json_object *about = js_get(message, "about");
    uint32_t id = js_int(about, "id", 0);
    const char *error = js_str(message, "error", NULL);
    json_object *trace = cockpit->outcome->trace;
    if (trace && js_int(trace, "id", -1) == id)
        js_set(trace, "hosts", json_object_get(js_get(message, "hosts")));
    if (!error)
        return;
    AUTO_FREE char *text = xasprintf("cannot start %s: %s", js_str(about, "name", ""), error);
    if (id == cockpit->own && is_alone(cockpit, id))
        cockpit_fail(cockpit, text);
    else
        show_failure(cockpit, "The start failed", text);
}

static const char *name_of(const struct cockpit *cockpit, uint32_t session)
{
    const struct entry *entry = roster_find(&cockpit->roster, session);
    return entry ? entry->name : "a session";
}

static void on_started(struct cockpit *cockpit, json_object *message)
{
    AUTO_STRV struct strv warnings = {0};
    js_strv(js_get(message, "about"), "warnings", &warnings);
    if (warnings.len > 0)
        cockpit_complain(cockpit, "%s", warnings.items[0]);
}

static void on_notify(struct cockpit *cockpit, json_object *message)
{
    const char *title = js_str(message, "title", ""), *body = js_str(message, "body", "");
    cockpit_notify(cockpit, "%s: %s%s%s", name_of(cockpit, js_int(message, "session", 0)), title,
                   *title && *body ? ": " : "", body);
}

static void on_bell(struct cockpit *cockpit, json_object *message)
{
    if (cockpit_tile(cockpit, js_int(message, "session", 0))) {
        outer_bell(cockpit->outer);
        cockpit->frame_owed = true;
    }
}

static void on_denied(struct cockpit *cockpit, json_object *message)
{
    const char *name = js_str(message, "name", ""), *rule = js_str(message, "rule", "");
    AUTO_FREE char *chord = action_chord(cockpit, "denials");
    if (*rule)
        cockpit_complain(cockpit, "%s: rule %s blocked: %s  (%s to lift)", name, rule,
                         js_str(message, "command", ""), chord);
    else
        cockpit_complain(cockpit, "%s: %s", name, js_str(message, "command", ""));
}

static void on_warning(struct cockpit *cockpit, json_object *message)
{
    cockpit_complain(cockpit, "%s: %s", js_str(message, "name", ""), js_str(message, "detail", ""));
}

static void on_refused(struct cockpit *cockpit, json_object *message)
{
    cockpit_complain(cockpit, "%s", js_str(message, "error", ""));
}

static void on_bye(struct cockpit *cockpit, json_object *message)
{
    if (!js_bool(message, "restarting"))
        cockpit_leave(cockpit, "The server was stopped. \"abx-tui\" brings the sessions back.");
}

static void on_event(void *context, const char *name, json_object *message)
{
    static const struct {
        const char *name;
        void (*handle)(struct cockpit *cockpit, json_object *message);
    } handlers[] = {{"sessions", on_sessions},
                    {"started", on_started},
                    {"ended", on_ended},
                    {"notify", on_notify},
                    {"bell", on_bell},
                    {"refused", on_refused},
                    {"state", alert_state_changed},
                    {"denied", on_denied},
                    {"bye", on_bye},
                    {"warning", on_warning},
                    {"password", dialog_open_password}};
    struct cockpit *cockpit = context;
    for (size_t i = 0; i < COUNT(handlers); i++)
        if (strcmp(handlers[i].name, name) == 0 &&
            (cockpit->outer || handlers[i].handle == on_sessions))
            handlers[i].handle(cockpit, message);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct cockpit *cockpit = context;
    if (type == PROTO_PAINT) {
        cockpit->frame_owed = cockpit->ready_owed = true;
        return;
    }
    struct tile *tile = cockpit_tile(cockpit, reader_u32(payload));
    if (tile && type == PROTO_SCREEN) {
        screen_apply(&tile->screen, payload);
    } else if (tile && type == PROTO_CLIPBOARD) {
        outer_set_clipboard(cockpit->outer, (const char *)payload->at, payload->left);
        cockpit_notify(cockpit, "%s copied %zu bytes to the clipboard",
                       name_of(cockpit, tile->session), payload->left);
    }
}

static void on_lost(void *context);

static const struct link_events events = {on_event, on_frame, on_lost};

/* A server that was restarted, or has crashed, is replaced, and the view is told again. */
static void on_lost(void *context)
{
    struct cockpit *cockpit = context;
    struct err err;
    if (cockpit->leaving || !cockpit->outer)
        return;
    if (uv_now(cockpit->loop) > cockpit->reconnected_at + RECONNECT_WINDOW_MS)
        cockpit->reconnects = 0;
    if (cockpit->reconnects++ == 0)
        cockpit->reconnected_at = uv_now(cockpit->loop);
    struct link *link = NULL;
    if (cockpit->reconnects > RECONNECTS_MAX)
        fail(&err, "the server keeps ending; %s/server.log may say why", cockpit->paths->state);
    else
        link = link_open(cockpit->loop, cockpit->paths, &err);
    if (!link) {
        cockpit_fail(cockpit, err.text);
        return;
    }
    /* They may be waiting for answers that will not come. */
    dialog_close(cockpit);
    if (cockpit->copy && cockpit->copy->loading)
        copy_leave(cockpit);
    link_close(cockpit->link);
    cockpit->link = link;
    cockpit->keyboard.told_focus = 0;
    cockpit->starting = cockpit->opening_pane = false;
    link_listen(link, &events, cockpit);
    link_send(link, js_new("op", "watch"), NULL, NULL);
    remote_send_colors(cockpit);
    arrange(cockpit);
}

json_object *remote_watch(struct cockpit *cockpit, struct err *err)
{
    link_listen(cockpit->link, &events, cockpit);
    return link_call(cockpit->link, js_new("op", "watch"), err);
}

void remote_send_colors(struct cockpit *cockpit)
{
    json_object *request = js_new("op", "colors");
    colors_write(&cockpit->colors, request);
    link_send(cockpit->link, request, NULL, NULL);
}

static void on_made(void *context, json_object *reply)
{
    struct cockpit *cockpit = context;
    struct err err;
    uint32_t id = js_int(js_get(reply, "session"), "id", 0);
    bool own = cockpit->starting;
    AUTO_BUF struct buf typed = cockpit->typed_ahead;
    cockpit->typed_ahead = (struct buf){0};
    cockpit->starting = cockpit->opening_pane = false;
    if (link_check(reply, &err)) {
        cockpit->own = own ? id : cockpit->own;
        if (own && cockpit->outcome->trace)
            js_set_int(cockpit->outcome->trace, "id", id);
        arrange_open(cockpit, id, cockpit->opening);
        struct reader in = reader_of(typed.data, typed.len), input;
        for (uint8_t type; wire_read(&in, PROTO_PASTE_MAX, &type, &input) == WIRE_FRAME;)
            remote_input(cockpit, type, id, input.at, input.left);
    } else if (own) {
        cockpit_fail(cockpit, err.text);
    } else {
        show_failure(cockpit, "The start failed", err.text);
    }
}

void remote_start(struct cockpit *cockpit, json_object *request, enum opening where)
{
    /* Starting at the right size spares the program a resize. */
    AUTO_FREE char *size = arrange_size_of(cockpit, where);
    js_set_str(js_get(request, "spec") ? js_get(request, "spec") : request, "size", size);
    cockpit->opening = where;
    cockpit->opening_pane = true;
    link_send(cockpit->link, request, on_made, cockpit);
}

static void on_answer(void *context, json_object *reply)
{
    struct err err;
    if (!link_check(reply, &err))
        show_failure(context, "That did not work", err.text);
}

void remote_ask(struct cockpit *cockpit, json_object *request)
{
    link_send(cockpit->link, request, on_answer, cockpit);
}

void remote_key(struct cockpit *cockpit, uint32_t session, const struct vt_key *key)
{
    AUTO_BUF struct buf bytes = {0};
    vt_key_write(key, &bytes);
    remote_input(cockpit, PROTO_KEY, session, bytes.data, bytes.len);
}

void remote_input(struct cockpit *cockpit, enum proto_type type, uint32_t session,
                  const void *bytes, size_t len)
{
    if (conn_backlog(link_conn(cockpit->link)) > 2 * (size_t)PROTO_PASTE_MAX)
        cockpit_complain(cockpit, "The server is not reading input");
    else if (session)
        link_input(cockpit->link, type, session, bytes, len);
}

static void on_stopped(void *context, json_object *reply)
{
    struct err err;
    if (link_check(reply, &err))
        cockpit_notify(context, "Stopped %s", js_str(js_get(reply, "session"), "name", ""));
    else
        cockpit_complain(context, "%s", err.text);
}

void remote_stop(struct cockpit *cockpit, uint32_t session)
{
    if (cockpit->own == session)
        cockpit->own = 0;
    link_send(cockpit->link, link_request("stop", session), on_stopped, cockpit);
}
