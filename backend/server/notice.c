#include "backend/server/notice.h"

#include "backend/proto/proto.h"
#include "backend/server/client.h"
#include "backend/server/session.h"

enum {
    BELL_MS = 500,
    NOTIFY_MS = 1000,
    CLIPBOARD_MS = 20
};

static bool is_due(const struct session *session, uint64_t *next, uint64_t interval)
{
    uint64_t now = uv_now(session->server->loop);
    if (now < *next)
        return false;
    *next = now + interval;
    return true;
}

static void tell_cockpits(const struct session *session, json_object *event)
{
    js_set_int(event, "session", session->id);
    for (struct client *client = session->server->clients; client; client = client->next)
        if (client->watching && client_keeps_up(client))
            client_send(client, event);
    json_object_put(event);
}

void notice_bell(void *context)
{
    struct session *session = context;
    if (is_due(session, &session->bell_at, BELL_MS))
        tell_cockpits(session, js_new("event", "bell"));
}

void notice_notify(void *context, const char *title, const char *body)
{
    struct session *session = context;
    if (!is_due(session, &session->notice_at, NOTIFY_MS))
        return;
    json_object *event = js_new("event", "notify");
    js_set_str(event, "title", title);
    js_set_str(event, "body", body);
    tell_cockpits(session, event);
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
        notice_notify(session, "", "tried to write the clipboard, which is off for it");
        return;
    }
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, session->id);
    buf_add(&payload, bytes, len);
    conn_send(client->conn, PROTO_CLIPBOARD, payload.data, payload.len);
}
