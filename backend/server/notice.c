#include "backend/server/notice.h"

#include "backend/base/clock.h"
#include "backend/base/text.h"
#include "backend/proto/proto.h"
#include "backend/server/client.h"
#include "backend/server/denial_log.h"
#include "backend/server/hook.h"
#include "backend/server/life.h"
#include "backend/server/session.h"

enum {
    BELL_MS = 500,
    NOTIFY_MS = 1000,
    CLIPBOARD_MS = 20,
    STATE_MS = 100
};

static bool is_due(const struct session *session, uint64_t *next, uint64_t interval)
{
    uint64_t now = uv_now(session->server->loop);
    if (now < *next)
        return false;
    *next = now + interval;
    return true;
}

static json_object *event_about(const struct session *session, const char *name)
{
    AUTO_FREE char *dir = text_cleaned(session->spec.dir);
    json_object *event = js_new("event", name);
    js_set_int(event, "time", clock_wall_ms() / 1000);
    js_set_str(event, "name", session->spec.name);
    js_set_int(event, "session", session->id);
    js_set_str(event, "agent", session->spec.agent);
    js_set_str(event, "dir", dir);
    return event;
}

/* Takes over `event`. */
static void publish(const struct session *session, json_object *event)
{
    for (struct client *client = session->server->clients; client; client = client->next)
        if ((client->watching || client->subscribed) && client_keeps_up(client))
            client_send(client, event);
    json_object_put(event);
}

void notice_bell(void *context)
{
    struct session *session = context;
    if (!is_due(session, &session->bell_at, BELL_MS))
        return;
    if (!*session->attention.call)
        attention_called(session, "rang the bell");
    publish(session, event_about(session, "bell"));
}

static void publish_text(struct session *session, const char *title, const char *body)
{
    json_object *event = event_about(session, "notify");
    js_set_str(event, "title", title);
    js_set_str(event, "body", body);
    publish(session, event);
}

void notice_notify(void *context, const char *title, const char *body)
{
    struct session *session = context;
    if (!is_due(session, &session->notice_at, NOTIFY_MS))
        return;
    attention_called(session, *body ? body : title);
    publish_text(session, title, body);
}

void notice_denied(struct session *session, const char *rule, const char *command_line)
{
    json_object *event = event_about(session, "denied");
    js_set_str(event, "rule", rule);
    js_set_str(event, "command", command_line);
    denial_log_add(session, rule, command_line);
    publish(session, event);
}

void notice_finding(struct session *session, const char *kinds, const char *host,
                    const char *outcome)
{
    AUTO_FREE char *clean_kinds = text_cleaned(kinds), *clean_host = text_cleaned(host);
    AUTO_FREE char *clean_outcome = text_cleaned(outcome);
    json_object *event = event_about(session, "finding");
    js_set_str(event, "kinds", clean_kinds);
    js_set_str(event, "host", clean_host);
    js_set_str(event, "outcome", clean_outcome);
    publish(session, event);
}

void notice_warning(struct session *session, const char *text)
{
    json_object *event = event_about(session, "warning");
    js_set_str(event, "detail", text);
    publish(session, event);
}

static void announce(struct session *session)
{
    json_object *event = event_about(session, "state");
    js_set_str(event, "state", state_name(session_state(session)));
    js_set_str(event, "previous",
               session->announced == STATE_COUNT ? NULL : state_name(session->announced));
    js_set_str(event, "detail", session_detail(session));
    js_set(event, "exit_code",
           session->exit_code < 0 ? NULL : json_object_new_int(session->exit_code));
    js_set_bool(event, "stopped", life_is_stopped(session));
    session->announced = session_state(session);
    session->is_news = false;
    hooks_run(session->server->hooks, event);
    publish(session, event);
}

void notice_removed(struct session *session)
{
    if (!session_is_listed(session))
        return;
    if (session->announced != session_state(session))
        announce(session);
    publish(session, event_about(session, "removed"));
}

void notices_settle(struct server *server)
{
    for (struct session *session = server->sessions; session; session = session->next) {
        enum state state = session_state(session);
        session_note_state(session);
        if (!session->is_news || !session_is_listed(session))
            continue;
        /* Only the states that a pane can switch between at will are held to a rate. */
        bool fixed = state == STATE_EXITED || session->announced == STATE_STARTING ||
                     session->announced == STATE_COUNT;
        if (fixed || is_due(session, &session->announce_at, STATE_MS))
            announce(session);
        else
            server_touch_at(server, session->announce_at);
    }
}

/* Only from a pane that is on show, and only to the cockpit that last typed in it. */
void notice_clipboard(void *context, const char *bytes, size_t len)
{
    struct session *session = context;
    struct client *client = session->owner;
    if (!client || !client_keeps_up(client) ||
        !is_due(session, &session->clipboard_at, CLIPBOARD_MS))
        return;
    if (!session->spec.clipboard) {
        if (is_due(session, &session->notice_at, NOTIFY_MS))
            publish_text(session, "", "tried to write the clipboard, which is off for it");
        return;
    }
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, session->id);
    buf_add(&payload, bytes, len);
    conn_send(client->conn, PROTO_CLIPBOARD, payload.data, payload.len);
}
