#include "backend/client/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/watch.h"
#include "backend/proto/version.h"

enum {
    START_TIMEOUT_S = 10,
    RETRY_MS = 20
};

struct asked {
    struct asked *next;
    int64_t id;
    link_answer *answer;
    void *context;
};

struct link {
    uv_loop_t *loop;
    const struct paths *paths;
    struct conn *conn;
    const struct link_events *events;
    void *context;
    struct asked *asked;
    int64_t last_id;
    struct buf text;
    struct timer *timeout;
    struct link_carrier *carrier;
    char *why;
    struct strv advice;
    bool alive, expired;
};

/* The server outlives this client, so it gets what podman needs and none of the user's keys. */
static const char *const server_variables[] = {"PATH",
                                               "HOME",
                                               "USER",
                                               "LOGNAME",
                                               "TMPDIR",
                                               "ABX_HOME",
                                               "ABX_PODMAN_TIMEOUT",
                                               "XDG_*",
                                               "CONTAINERS_*",
                                               "DBUS_SESSION_BUS_ADDRESS",
                                               "STORAGE_*",
                                               "REGISTRY_AUTH_FILE",
                                               "SSL_CERT_*",
                                               "*_proxy",
                                               "*_PROXY",
                                               "DISPLAY",
                                               "WAYLAND_DISPLAY",
                                               "XAUTHORITY",
                                               "LD_LIBRARY_PATH",
                                               "*SAN_OPTIONS",
                                               NULL};

static bool start_server(const struct paths *paths, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    for (char **variable = environ; *variable; variable++)
        if (strv_env_matches(*variable, server_variables))
            strv_add(&env, *variable);
    strv_take(&argv, paths_installed(paths));
    strv_add_all(&argv, "server", "daemon");
    return child_run(
               (struct child_options){.argv = &argv, .env = &env, .timeout_s = START_TIMEOUT_S},
               NULL, err) ||
           fail_wrap(err, "cannot start the server");
}

/* Of clients that race, each starts a server, and all but the one that gets the lock exit. */
int link_connect(const struct paths *paths, struct err *err)
{
    if (!paths_prepare(paths, err))
        return -1;
    uint64_t give_up = uv_hrtime() + START_TIMEOUT_S * 1000000000ULL;
    for (int attempt = 0;; attempt++) {
        int fd = sock_connect(paths->socket);
        if (fd >= 0)
            return fd;
        bool absent = errno == ENOENT || errno == ECONNREFUSED || errno == ENOTSOCK;
        if (uv_hrtime() > give_up || (!absent && errno != EAGAIN)) {
            fail_errno(err, "cannot reach the server at %s", paths->socket);
            return -1;
        }
        if (attempt > 0)
            uv_sleep(RETRY_MS);
        if (absent && !start_server(paths, err))
            return -1;
    }
}

bool link_has_server(const struct paths *paths)
{
    return file_exists(paths->socket);
}

static void on_reply(struct link *link, json_object *reply)
{
    strv_free(&link->advice);
    js_strv(reply, "advice", &link->advice);
    for (struct asked **at = &link->asked; *at; at = &(*at)->next) {
        if ((*at)->id != js_int(reply, "reply", 0))
            continue;
        AUTO_FREE struct asked *asked = *at;
        *at = asked->next;
        asked->answer(asked->context, reply);
        return;
    }
    link->text.len = 0;
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct link *link = context;
    struct link_carrier *carrier = link->carrier;
    if (!link->alive)
        return;
    if (carrier && ((type == PROTO_JSON && !carrier->fits(payload->at, payload->left)) ||
                    (type == PROTO_TEXT && payload->left > carrier->text_max - link->text.len))) {
        link_lose(link, "the other machine sent more than the limit of one message");
        return;
    }
    AUTO_JS json_object *message = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    if (carrier && !carrier->admit(carrier, type, *payload, message))
        return;
    if (type == PROTO_JSON) {
        const char *event = js_str(message, "event", NULL);
        /* A client that is turned away is told why, just before the end. */
        if (event && strcmp(event, "bye") == 0 && !link->why)
            link->why = xstrdup(js_str(message, "error", NULL));
        if (!event)
            on_reply(link, message);
        else if (link->events->event)
            link->events->event(link->context, event, message);
    } else if (type == PROTO_TEXT) {
        buf_add(&link->text, payload->at, payload->left);
    } else if (link->events->frame) {
        link->events->frame(link->context, type, payload);
    }
}

void link_lose(struct link *link, const char *why)
{
    if (!link->alive)
        return;
    link->alive = false;
    link->why = link->why ? link->why : xstrdup(why);
    conn_pause(link->conn, true);
    if (link->events->lost)
        link->events->lost(link->context);
}

static void on_ended(void *context)
{
    struct link *link = context;
    AUTO_FREE char *why = xasprintf("the server closed the connection; %s/server.log may say why",
                                    link->paths->state);
    if (link->carrier)
        link->carrier->ended(link->carrier);
    else
        link_lose(link, why);
}

static void on_timeout(void *context)
{
    struct link *link = context;
    link->expired = true;
    /* Timers run before the loop polls, and it would then sleep with nothing to wake it. */
    uv_stop(link->loop);
}

struct link *link_carried(uv_loop_t *loop, const struct paths *paths, int fd,
                          struct link_carrier *carrier, struct err *err)
{
    static const struct conn_events conn_events = {.frame = on_frame, .ended = on_ended};
    struct link *link = xcalloc(1, sizeof *link);
    *link = (struct link){.loop = loop, .paths = paths, .carrier = carrier, .alive = true};
    link_listen(link, NULL, NULL);
    link->conn = conn_open(loop, fd, PROTO_FRAME_MAX, &conn_events, link);
    if (!link->conn) {
        fail(err, "cannot poll the server's socket");
        free(link);
        return NULL;
    }
    link->timeout = timer_new(loop, on_timeout, link);
    return link;
}

struct link_carrier *link_carrier(const struct link *link)
{
    return link->carrier;
}

void link_greet(struct link *link)
{
    json_object *hello = js_new("op", "hello");
    js_set_str(hello, "path", link->carrier ? NULL : getenv("PATH"));
    version_describe(hello);
    link_send(link, hello, NULL, NULL);
}

struct link *link_adopt(uv_loop_t *loop, const struct paths *paths, int fd, struct err *err)
{
    struct link *link = link_carried(loop, paths, fd, NULL, err);
    if (link)
        link_greet(link);
    return link;
}

struct link *link_open(uv_loop_t *loop, const struct paths *paths, struct err *err)
{
    int fd = link_connect(paths, err);
    return fd < 0 ? NULL : link_adopt(loop, paths, fd, err);
}

bool link_reopen(struct link **link, struct err *err)
{
    struct link *fresh = link_open((*link)->loop, (*link)->paths, err);
    if (!fresh)
        return false;
    link_listen(fresh, (*link)->events, (*link)->context);
    link_close(*link);
    *link = fresh;
    return true;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    conn_close(link->conn);
    for (struct asked *next, *asked = link->asked; asked; asked = next) {
        next = asked->next;
        free(asked);
    }
    if (link->carrier)
        link->carrier->release(link->carrier);
    timer_free(link->timeout);
    free(link->why);
    strv_free(&link->advice);
    buf_free(&link->text);
    free(link);
}

void link_forget(struct link *link, const void *context)
{
    for (struct asked **at = &link->asked; *at;) {
        struct asked *asked = *at;
        if (asked->context == context) {
            *at = asked->next;
            free(asked);
        } else {
            at = &asked->next;
        }
    }
}

void link_listen(struct link *link, const struct link_events *events, void *context)
{
    static const struct link_events none;
    link_forget(link, link->context);
    link->events = events ? events : &none;
    link->context = context;
}

bool link_alive(const struct link *link)
{
    return link->alive;
}

const char *link_why(const struct link *link)
{
    return link->why ? link->why : "";
}

const struct strv *link_advice(const struct link *link)
{
    return &link->advice;
}

struct conn *link_conn(const struct link *link)
{
    return link->conn;
}

void link_send(struct link *link, json_object *request, link_answer *answer, void *context)
{
    if (answer) {
        struct asked *asked = xmalloc(sizeof *asked);
        *asked = (struct asked){link->asked, ++link->last_id, answer, context};
        link->asked = asked;
        js_set_int(request, "id", asked->id);
    }
    conn_send_json(link->conn, request);
    json_object_put(request);
}

bool link_check(json_object *reply, struct err *err)
{
    const char *error = js_str(reply, "error", NULL);
    if (!error)
        return true;
    return js_bool(reply, "usage") ? fail_usage(err, "%s", error) : fail(err, "%s", error);
}

bool link_turn(struct link *link, struct err *err)
{
    if (!link->alive)
        return fail(err, "%s", link->why);
    if (link->expired)
        return fail(err, "timed out");
    uv_run(link->loop, UV_RUN_ONCE);
    return true;
}

void link_set_timeout(struct link *link, uint64_t milliseconds)
{
    uv_update_time(link->loop);
    timer_start(link->timeout, milliseconds);
}

static void keep_reply(void *context, json_object *reply)
{
    *(json_object **)context = json_object_get(reply);
}

json_object *link_call(struct link *link, json_object *request, struct err *err)
{
    AUTO_JS json_object *reply = NULL;
    link->text.len = 0;
    link_send(link, request, keep_reply, &reply);
    while (!reply) {
        if (!link_turn(link, err)) {
            link_forget(link, &reply);
            return NULL;
        }
    }
    return link_check(reply, err) ? json_object_get(reply) : NULL;
}

struct buf *link_text(struct link *link)
{
    return &link->text;
}

void link_input(struct link *link, enum proto_type type, uint32_t session, const void *bytes,
                size_t len)
{
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, session);
    buf_add(&payload, bytes, len);
    conn_send(link->conn, type, payload.data, payload.len);
}

json_object *link_request(const char *op, uint32_t session)
{
    json_object *request = js_new("op", op);
    js_set_int(request, "session", session);
    return request;
}
