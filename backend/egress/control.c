#include "backend/egress/control.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/watch.h"
#include "backend/egress/bridge.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/proto/conn.h"
#include "backend/proto/proto.h"

enum {
    START_MS = 60000,
    PACE_MS = 100,
    FAREWELL_MS = 2000,
    REQUEST_MAX = 4 << 20,
    BACKLOG_MAX = 4 << 20,
};

struct control {
    struct proxy *proxy;
    struct watch *listener;
    struct conn *conn;
    struct timer *pace, *deadline;
    uint64_t quiet_until;
    size_t redactions_sent; /* how many secrets and answers this connection has been told of */
    bool asked_to_start, owed, finishing;
};

/* The server stores them, since the proxy can write no file. */
static void send_redactions(struct control *control)
{
    const struct proxy *proxy = control->proxy;
    size_t count = proxy_restores(proxy)
                       ? secret_map_count(dlp_map(proxy->dlp)) + proxy->questions.consents
                       : 0;
    if (count == control->redactions_sent)
        return;
    control->redactions_sent = count;
    AUTO_JS json_object *event = js_new("event", "redactions");
    json_object *redactions = secret_map_json(dlp_map(proxy->dlp));
    js_set_strv(redactions, "sent", &proxy->questions.sent);
    js_set(event, "redactions", redactions);
    conn_send_json(control->conn, event);
}

static void send_state(struct control *control)
{
    const struct proxy *proxy = control->proxy;
    control->owed = false;
    timer_stop(control->pace);
    if (!control->conn)
        return;
    send_redactions(control);
    AUTO_JS json_object *state = js_new("event", "state");
    json_object *tokens = json_object_new_object();
    js_set_int(tokens, "input", proxy->tokens.input);
    js_set_int(tokens, "output", proxy->tokens.output);
    js_set(state, "tokens", tokens);
    js_set(state, "questions", questions_json(&proxy->questions));
    js_set(state, "forwards", bridge_forwards(proxy->bridge));
    js_set_int(state, "denied", proxy->denied);
    js_set_int(state, "findings", proxy->findings);
    js_set_str(state, "last_refusal", proxy->last_refusal ? proxy->last_refusal : "");
    if (control->finishing)
        js_set(state, "hosts", ledger_json(&proxy->ledger));
    conn_send_json(control->conn, state);
    control->quiet_until = uv_now(proxy->loop) + PACE_MS;
}

/* A server that is not reading gets the latest state once it is. */
static void on_pace(void *context)
{
    struct control *control = context;
    if (control->conn && conn_backlog(control->conn) == 0)
        send_state(control);
}

void control_announce(struct control *control)
{
    control->owed = true;
    uint64_t now = uv_now(control->proxy->loop);
    if (control->conn && !control->finishing && !timer_running(control->pace))
        timer_start(control->pace, control->quiet_until > now ? control->quiet_until - now : 0);
}

void control_tell(struct control *control, json_object *event)
{
    if (control->conn && conn_backlog(control->conn) < BACKLOG_MAX)
        conn_send_json(control->conn, event);
}

static void on_drained(void *context)
{
    struct control *control = context;
    if (control->finishing)
        uv_stop(control->proxy->loop);
    else if (control->owed)
        control_announce(control);
}

void control_finish(void *context)
{
    struct proxy *proxy = context;
    struct control *control = proxy->control;
    if (control->finishing)
        return;
    control->finishing = true;
    watch_want(control->listener, 0);
    bridge_close(proxy->bridge);
    proxy->bridge = NULL;
    proxy_stop(proxy);
    send_state(control);
    uv_update_time(proxy->loop);
    timer_start(control->deadline, control->conn && conn_backlog(control->conn) ? FAREWELL_MS : 0);
}

static void on_deadline(void *context)
{
    struct control *control = context;
    if (control->finishing)
        uv_stop(control->proxy->loop);
    else
        control_finish(control->proxy);
}

static bool start(struct control *control, json_object *request, json_object *reply,
                  struct err *err)
{
    if (control->asked_to_start)
        return fail(err, "the proxy has been started before");
    control->asked_to_start = true;
    bool started = proxy_start(control->proxy, request, reply, err);
    if (started) {
        timer_stop(control->deadline);
        bridge_start(control->proxy->bridge);
    } else {
        log_line("%s", err->text);
        timer_start(control->deadline, 0);
    }
    return started;
}

static bool obey(struct control *control, json_object *request, json_object *reply, struct err *err)
{
    struct proxy *proxy = control->proxy;
    const char *op = js_str(request, "op", "");
    int64_t port = js_int(request, "port", 0), host_port = js_int(request, "host_port", 0);
    if (control->finishing)
        return fail(err, "the proxy is ending");
    if (strcmp(op, "finish") == 0) {
        timer_start(control->deadline, 0);
        return true;
    }
    if (strcmp(op, "start") == 0)
        return start(control, request, reply, err);
    if (!proxy->started)
        return fail(err, "the proxy has not been started");
    if (strcmp(op, "policy") == 0)
        return proxy_set_policy(proxy, js_get(request, "policy"), err);
    if (strcmp(op, "answer") == 0)
        return questions_answer(proxy, js_int(request, "question", 0),
                                js_str(request, "answer", ""), err);
    if (strcmp(op, "unforward") == 0)
        return bridge_unforward(proxy->bridge, port, err);
    if (strcmp(op, "hosts") == 0)
        js_set(reply, "hosts", ledger_json(&proxy->ledger));
    else if (strcmp(op, "consent") == 0)
        questions_consent(proxy, js_str(request, "fingerprint", ""));
    else if (strcmp(op, "forward") != 0)
        return fail(err, "the proxy has no operation \"%s\"", op);
    else if (bridge_forward(proxy->bridge, port, &host_port, err))
        js_set_int(reply, "host_port", host_port);
    else
        return false;
    return true;
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct control *control = context;
    if (type != PROTO_JSON)
        return;
    AUTO_JS json_object *request = js_parse(payload->at, payload->left);
    AUTO_JS json_object *reply = json_object_new_object();
    struct err err = {0};
    if (!obey(control, request, reply, &err))
        js_set_str(reply, "error", err.text);
    if (!js_get(request, "id"))
        return;
    /* Whoever gets the reply may look at the state next. */
    if (control->owed)
        send_state(control);
    js_set(reply, "id", json_object_get(js_get(request, "id")));
    conn_send_json(control->conn, reply);
}

static void on_ended(void *context)
{
    struct control *control = context;
    conn_close(control->conn);
    control->conn = NULL;
}

static void on_server(void *context, int events)
{
    (void)events;
    static const struct conn_events conn_events = {on_frame, on_ended, on_drained};
    struct control *control = context;
    AUTO_CLOSE int fd =
        accept4(watch_fd(control->listener), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        return;
    conn_close(control->conn);
    control->conn =
        conn_open(control->proxy->loop, fd_take(&fd), REQUEST_MAX, &conn_events, control);
    control->redactions_sent = 0;
    send_state(control);
    control->quiet_until = 0;
}

struct control *control_open(struct proxy *proxy, int fd)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->proxy = proxy;
    control->listener = watch_new(proxy->loop, fd, on_server, control);
    if (!control->listener) {
        free(control);
        return NULL;
    }
    watch_want(control->listener, UV_READABLE);
    control->pace = timer_new(proxy->loop, on_pace, control);
    control->deadline = timer_new(proxy->loop, on_deadline, control);
    timer_start(control->deadline, START_MS);
    return control;
}

void control_close(struct control *control)
{
    conn_close(control->conn);
    watch_free(control->listener);
    timer_free(control->pace);
    timer_free(control->deadline);
    free(control);
}
