#include "backend/server/client.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/sock.h"
#include "backend/proto/proto.h"
#include "backend/proto/wire.h"
#include "backend/server/input.h"
#include "backend/server/layout.h"
#include "backend/server/life.h"
#include "backend/server/mismatch.h"
#include "backend/server/request.h"
#include "backend/server/trouble.h"
#include "backend/server/view.h"
#include "backend/server/waiter.h"

enum {
    KEEPS_UP = 256 << 10,
    BACKLOG_MAX = 64 << 20, /* a client that asks for more with this much unread is dropped */
    LIST_MS = 30,
};

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct client *client = context;
    if (conn_backlog(client->conn) > BACKLOG_MAX) {
        client_free(client);
    } else if (type == PROTO_JSON) {
        AUTO_JS json_object *message = js_parse(payload->at, payload->left);
        request_serve(client, message);
    } else if (type == PROTO_READY) {
        view_ready(client);
    } else if (client->greeted && version_understands(&client->version)) {
        input_serve(client, type, payload);
    }
}

static void on_ended(void *context)
{
    struct client *client = context;
    for (struct session *session = client->server->sessions; session; session = session->next)
        if (session->launcher == client && session->piped)
            life_stop(session);
    layout_store_set(client->server->layout, client->layout);
    view_leave(client);
    client_free(client);
}

static void on_drained(void *context)
{
    server_touch(((struct client *)context)->server);
}

void client_turn_away(int fd, const char *why)
{
    AUTO_JS json_object *bye = js_new("event", "bye");
    AUTO_BUF struct buf frame = {0};
    js_set_bool(bye, "restarting", true); /* so a cockpit tries again */
    js_set_str(bye, "error", why);
    const char *text = js_text(bye, false);
    wire_write(&frame, PROTO_JSON, text, strlen(text));
    sock_send(fd, frame.data, frame.len, NULL, 0);
    close(fd);
}

bool client_greet(struct client *client, json_object *hello, json_object *reply, struct err *err)
{
    version_describe(reply);
    js_set_int(reply, "pid", getpid());
    client->version = version_read(hello);
    client->greeted = js_int(hello, "protocol", 0) >= 1;
    return client->greeted || fail(err, "the greeting has no protocol version");
}

void client_accept(struct server *server, int fd)
{
    static const struct conn_events events = {on_frame, on_ended, on_drained};
    size_t count = 0;
    for (const struct client *other = server->clients; other; other = other->next)
        count++;
    if (count >= SERVER_CLIENTS_MAX) {
        client_turn_away(fd, "the server has as many clients as it takes; close some");
        return;
    }
    struct client *client = xcalloc(1, sizeof *client);
    client->conn = conn_open(server->loop, fd, PROTO_FRAME_MAX, &events, client);
    if (!client->conn) {
        free(client);
        return;
    }
    client->server = server;
    client->view = view_new();
    client->next = server->clients;
    server->clients = client;
}

void client_free(struct client *client)
{
    struct client **link = &client->server->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    for (struct session *session = client->server->sessions; session; session = session->next) {
        if (session->launcher == client)
            session->launcher = NULL;
        if (session->owner == client)
            session->owner = NULL;
    }
    waiters_forget(client);
    view_free(client->view);
    json_object_put(client->layout);
    conn_close(client->conn);
    free(client);
}

bool client_keeps_up(const struct client *client)
{
    return conn_backlog(client->conn) < KEEPS_UP;
}

void client_send(struct client *client, json_object *message)
{
    conn_send_json(client->conn, message);
}

static void send_list(struct client *client)
{
    if (!client->watching || client->list_version == client->server->list_version)
        return;
    AUTO_JS json_object *event = js_new("event", "sessions");
    js_set(event, "sessions", session_describe_all(client->server));
    client_send(client, event);
    client->list_version = client->server->list_version;
    client->list_at = uv_now(client->server->loop) + LIST_MS;
}

static void list_advice(const struct client *client, bool on_version, struct strv *advice)
{
    char *mismatch = on_version && client->greeted ? mismatch_advice(&client->version) : NULL;
    troubles_list(client->server, advice);
    if (mismatch)
        strv_take(advice, mismatch);
}

/* An error may have said it already. */
static void add_advice(const struct client *client, json_object *reply)
{
    AUTO_STRV struct strv all = {0}, advice = {0};
    list_advice(client, true, &all);
    for (size_t i = 0; i < all.len; i++)
        if (!strstr(js_str(reply, "error", ""), all.items[i]))
            strv_add(&advice, all.items[i]);
    if (all.len > 0)
        js_set_strv(reply, "advice", &advice);
}

/* Once it has told its view, since before that it has no screen to show them on. */
static void warn_cockpit(struct client *client)
{
    uint64_t version = troubles_version(client->server);
    if (!client->layout || (client->warned && client->troubles_told == version))
        return;
    AUTO_STRV struct strv advice = {0};
    list_advice(client, !client->warned, &advice);
    client->warned = true;
    client->troubles_told = version;
    for (size_t i = 0; i < advice.len; i++) {
        AUTO_JS json_object *event = js_new("event", "warning");
        js_set_str(event, "name", "abx-tui");
        js_set_str(event, "detail", advice.items[i]);
        client_send(client, event);
    }
}

void client_reply(struct client *client, int64_t request, json_object *reply)
{
    /* So that a reply never speaks of a session that the cockpit has not heard of. */
    send_list(client);
    js_set_int(reply, "reply", request);
    add_advice(client, reply);
    client_send(client, reply);
}

void client_tell(struct client *client, const struct session *session, json_object *event)
{
    if (client) {
        js_set(event, "about", session_describe(session));
        if (strcmp(js_str(event, "event", ""), "ended") == 0)
            mismatch_explain(client->server->paths, event);
        client_send(client, event);
    }
    json_object_put(event);
}

void client_settle(struct client *client)
{
    struct server *server = client->server;
    if (!client->watching || !client_keeps_up(client))
        return;
    view_settle(client);
    warn_cockpit(client);
    if (uv_now(server->loop) >= client->list_at)
        send_list(client);
    else if (client->list_version != server->list_version)
        server_touch_at(server, client->list_at);
}
