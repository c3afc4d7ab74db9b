#include "tui/cockpit/remote.h"

#include <stdlib.h>
#include <string.h>

#include "backend/proto/colors.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/alert.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/launch.h"
#include "tui/cockpit/login.h"
#include "tui/cockpit/tame.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/rules.h"

static void on_sessions(struct host *host, json_object *message)
{
    struct cockpit *cockpit = host->cockpit;
    host_take_list(host, js_get(message, "sessions"));
    if (!cockpit->outer)
        return;
    alert_follow_roster(cockpit);
    launch_follow_roster(cockpit);
    arrange_follow_roster(cockpit, host);
    login_follow(host);
}

/* The session that an event is about, by the name that the user knows. The caller frees it. */
static char *subject_of(const struct host *host, json_object *event)
{
    const struct entry *entry =
        roster_find(&host->roster, host_session(host, js_int(event, "session", 0)));
    return entry ? xstrdup(entry->name) : host_label(host, js_str(event, "name", "a session"));
}

void remote_show_failure(struct host *host, const char *title, const char *text)
{
    struct cockpit *cockpit = host->cockpit;
    if (host_is_far(host)) {
        AUTO_FREE char *chord = action_chord(cockpit, "hosts");
        free(host->failure);
        host->failure = tame_text(text);
        if (host_may_interrupt(host, INTERRUPT_NOTICE))
            cockpit_complain(cockpit, "%s (%s says more): %.*s", host_name(host), chord,
                             (int)strcspn(text, "\n"), text);
    } else if (cockpit->dialog) {
        cockpit_complain(cockpit, "%.*s", (int)strcspn(text, "\n"), text);
    } else {
        dialog_open_message(cockpit, title, text);
    }
}

static void on_notify(struct host *host, json_object *message)
{
    const char *title = js_str(message, "title", ""), *body = js_str(message, "body", "");
    AUTO_FREE char *name = subject_of(host, message);
    cockpit_notify(host->cockpit, "%s: %s%s%s", name, title, *title && *body ? ": " : "", body);
}

static void on_bell(struct host *host, json_object *message)
{
    struct cockpit *cockpit = host->cockpit;
    if (cockpit_tile(cockpit, host_session(host, js_int(message, "session", 0))) &&
        host_may_interrupt(host, INTERRUPT_BELL)) {
        outer_bell(cockpit->outer);
        cockpit->frame_owed = true;
    }
}

static void on_denied(struct host *host, json_object *message)
{
    struct cockpit *cockpit = host->cockpit;
    const char *rule = js_str(message, "rule", "");
    AUTO_FREE char *name = subject_of(host, message), *chord = action_chord(cockpit, "denials");
    bool focused = cockpit->tab->focus == host_session(host, js_int(message, "session", 0));
    if (*rule)
        cockpit_complain(cockpit, "%s: rule %s blocked: %s  (%s%s to lift)", name, rule,
                         js_str(message, "command", ""), focused ? "" : "go there, then ", chord);
    else
        cockpit_complain(cockpit, "%s: %s", name, js_str(message, "command", ""));
}

static void on_finding(struct host *host, json_object *message)
{
    AUTO_FREE char *name = subject_of(host, message);
    cockpit_notify(host->cockpit, "%s: %s %s in a request to %s", name,
                   js_str(message, "outcome", ""), js_str(message, "kinds", ""),
                   js_str(message, "host", ""));
}

static void on_warning(struct host *host, json_object *message)
{
    AUTO_FREE char *name = subject_of(host, message);
    cockpit_complain(host->cockpit, "%s: %s", name, js_str(message, "detail", ""));
}

static void complain(struct host *host, const char *text)
{
    cockpit_complain(host->cockpit, "%s%s%s", host_is_far(host) ? host_name(host) : "",
                     host_is_far(host) ? ": " : "", text);
}

static void on_refused(struct host *host, json_object *message)
{
    complain(host, js_str(message, "error", ""));
}

static void on_bye(struct host *host, json_object *message)
{
    AUTO_FREE char *why = xasprintf("The server on %s was stopped.", host_name(host));
    if (js_bool(message, "restarting"))
        return;
    if (host_is_far(host))
        host_drop(host, HOST_STOPPED, "stopped", why);
    else
        cockpit_leave(host->cockpit,
                      "The server was stopped. \"abx-tui\" brings the sessions back.");
}

/* A far host's prompt waits in the status bar: opening by itself, it would take a pane's keys. */
static void on_password(struct host *host, json_object *message)
{
    if (!host_is_far(host)) {
        dialog_open_password(host, message);
    } else if (host->password && js_int(js_get(host->password, "about"), "id", 0) !=
                                     js_int(js_get(message, "about"), "id", 0)) {
        dialog_defer_password(host, message);
    } else {
        json_object_put(host->password);
        host->password = json_object_get(message);
        host->cockpit->chrome_stale = true;
    }
}

void remote_event(struct host *host, const char *name, json_object *message)
{
    static const struct {
        const char *name;
        void (*handle)(struct host *host, json_object *message);
        bool interrupts;
    } handlers[] = {{"sessions", on_sessions, false},
                    {"started", launch_started, false},
                    {"ended", launch_ended, false},
                    {"notify", on_notify, true},
                    {"bell", on_bell, false},
                    {"refused", on_refused, true},
                    {"state", alert_state_changed, false},
                    {"denied", on_denied, true},
                    {"finding", on_finding, true},
                    {"bye", on_bye, false},
                    {"warning", on_warning, true},
                    {"password", on_password, false}};
    for (size_t i = 0; i < COUNT(handlers); i++)
        if (strcmp(handlers[i].name, name) == 0 &&
            (host->cockpit->outer || handlers[i].handle == on_sessions) &&
            (!handlers[i].interrupts || host_may_interrupt(host, INTERRUPT_NOTICE)))
            handlers[i].handle(host, message);
}

void remote_frame(struct host *host, uint8_t type, struct reader *payload)
{
    struct cockpit *cockpit = host->cockpit;
    if (type == PROTO_PAINT) {
        cockpit->frame_owed = host->ready_owed = true;
        return;
    }
    struct tile *tile = cockpit_tile(cockpit, host_session(host, reader_u32(payload)));
    const struct entry *entry =
        tile && type == PROTO_CLIPBOARD ? roster_find(&host->roster, tile->session) : NULL;
    if (tile && type == PROTO_SCREEN) {
        screen_apply(&tile->screen, payload);
    } else if (entry && payload->left <= VT_CLIPBOARD_MAX &&
               host_may_interrupt(host, INTERRUPT_CLIPBOARD)) {
        outer_set_clipboard(cockpit->outer, (const char *)payload->at, payload->left);
        cockpit_notify(cockpit, "%s copied %zu bytes to the clipboard", entry->name, payload->left);
    }
}

void remote_send_colors(struct host *host)
{
    json_object *request = js_new("op", "colors");
    colors_write(&host->cockpit->colors, request);
    host_send(host, request, NULL, NULL);
}

json_object *remote_request(const char *op, uint64_t session)
{
    return link_request(op, (uint32_t)session);
}

void remote_send(struct cockpit *cockpit, uint64_t session, json_object *request,
                 link_answer *answer, void *context)
{
    host_send(host_of(cockpit, session), request, answer, context);
}

static void on_answer(void *context, json_object *reply)
{
    if (js_bool(reply, "lost"))
        cockpit_complain(((struct host *)context)->cockpit, "That may not have been done. %s",
                         js_str(reply, "error", ""));
    else if (js_str(reply, "error", NULL))
        remote_show_failure(context, "That did not work", js_str(reply, "error", NULL));
}

void remote_ask(struct cockpit *cockpit, uint64_t session, json_object *request)
{
    remote_send(cockpit, session, request, on_answer, host_of(cockpit, session));
}

bool remote_key(struct cockpit *cockpit, uint64_t session, const struct vt_key *key)
{
    AUTO_BUF struct buf bytes = {0};
    vt_key_write(key, &bytes);
    return remote_input(cockpit, PROTO_KEY, session, bytes.data, bytes.len);
}

bool remote_input(struct cockpit *cockpit, enum proto_type type, uint64_t session,
                  const void *bytes, size_t len)
{
    struct host *host = host_of(cockpit, session);
    if (!session || host_input(host, type, session, bytes, len))
        return true;
    if (!host->stale)
        complain(host, "The server is not reading input");
    else if (type != PROTO_MOUSE && host_is_far(host))
        cockpit_complain(cockpit, "Not sent: the link to %s is down", host_name(host));
    else if (type != PROTO_MOUSE)
        cockpit_complain(cockpit, "Not sent: the server is not back yet");
    return false;
}

static void on_stopped(void *context, json_object *reply)
{
    struct host *host = context;
    AUTO_FREE char *name = host_label(host, js_str(js_get(reply, "session"), "name", ""));
    if (js_str(reply, "error", NULL))
        complain(host, js_str(reply, "error", NULL));
    else
        cockpit_notify(host->cockpit, "Stopped %s", name);
}

void remote_stop(struct cockpit *cockpit, uint64_t session)
{
    if (cockpit->own == session)
        cockpit->own = 0;
    remote_send(cockpit, session, remote_request("stop", session), on_stopped,
                host_of(cockpit, session));
}
