#include "backend/web/api.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/web/channel.h"
#include "backend/web/feed.h"
#include "backend/web/shared.h"

enum {
    SERVER_WAIT_MS = 60000,
    FRESH_WAIT_MS = 3000,
    LOOK_TIMEOUT_S = 30,
    START_TIMEOUT_S = 3600 /* the first may build an image */
};

static void on_lost(void *context)
{
    peer_refuse(context, 503, "the server is restarting; try again");
}

static void on_silence(void *context)
{
    peer_refuse(context, 503, "the server does not answer");
}

static void wait_at_most(struct peer *peer, uint64_t milliseconds, void (*then)(void *context))
{
    timer_free(peer->patience);
    peer->patience = timer_new(peer->web->loop, then, peer);
    timer_start(peer->patience, milliseconds);
}

/* Each request has a link of its own, so none is left over from before a restart. */
static bool connect_link(struct peer *peer)
{
    static const struct link_events events = {.lost = on_lost};
    struct err err;
    if (!(peer->link = link_open(peer->web->loop, peer->web->paths, &err)))
        return peer_refuse(peer, 503, "%s", err.text);
    link_listen(peer->link, &events, peer);
    wait_at_most(peer, SERVER_WAIT_MS, on_silence);
    return true;
}

/* Sharing is looked up anew for every request. */
static void ask_list(struct peer *peer, link_answer *answer)
{
    if (peer->link || connect_link(peer))
        link_send(peer->link, js_new("op", "list"), answer, peer);
}

/* The session in the path, borrowed from a "list" reply. If it is NULL, the request is refused. */
static json_object *named(struct peer *peer, json_object *reply)
{
    AUTO_JS json_object *shared = shared_sessions(js_get(reply, "sessions"));
    json_object *session = shared_by_name(shared, peer->name);
    if (!session)
        peer_refuse(peer, 404, "no session is named %.100s", peer->name);
    return session;
}

static void on_final_list(void *context, json_object *reply)
{
    AUTO_JS json_object *shared = shared_sessions(js_get(reply, "sessions"));
    peer_reply_json(context, 200, shared);
}

static void list_again(void *context)
{
    struct peer *peer = context;
    link_forget(peer->link, peer);
    wait_at_most(peer, SERVER_WAIT_MS, on_silence);
    ask_list(peer, on_final_list);
}

static void on_measured(void *context, json_object *reply)
{
    struct peer *peer = context;
    (void)reply;
    if (--peer->unanswered == 0)
        list_again(peer);
}

/* As "list" does, it waits a little for new figures of the checkouts. */
static void on_first_list(void *context, json_object *reply)
{
    struct peer *peer = context;
    js_each(session, js_get(reply, "sessions")) {
        if (!js_bool(session, "web") || !js_get(session, "workspace"))
            continue;
        link_send(peer->link, link_request("measure", js_int(session, "id", 0)), on_measured, peer);
        peer->unanswered++;
    }
    if (peer->unanswered == 0) {
        on_final_list(peer, reply);
        return;
    }
    wait_at_most(peer, FRESH_WAIT_MS, list_again);
}

void api_list(struct peer *peer)
{
    ask_list(peer, on_first_list);
}

static void reply_session(void *context, json_object *reply)
{
    struct peer *peer = context;
    json_object *session = named(peer, reply);
    if (session)
        peer_reply_json(peer, strcmp(peer->http.method, "POST") == 0 ? 201 : 200, session);
}

void api_get(struct peer *peer)
{
    ask_list(peer, reply_session);
}

static void on_changed(void *context, json_object *reply)
{
    struct err err;
    AUTO_JS json_object *body = json_object_new_object();
    json_object *files = js_get(js_get(js_get(reply, "session"), "protections"), "files");
    if (js_get(files, "alarms"))
        js_set(body, "alarms", json_object_get(js_get(files, "alarms")));
    if (link_check(reply, &err))
        peer_reply_json(context, 200, body);
    else
        peer_refuse(context, err.usage ? 400 : 409, "%s", err.text);
}

static void stop_named(void *context, json_object *reply)
{
    struct peer *peer = context;
    json_object *session = named(peer, reply);
    if (session)
        link_send(peer->link, link_request("stop", js_int(session, "id", 0)), on_changed, peer);
}

void api_stop(struct peer *peer)
{
    ask_list(peer, stop_named);
}

static void answer_named(void *context, json_object *reply)
{
    struct peer *peer = context;
    json_object *session = named(peer, reply);
    if (!session)
        return;
    json_object *request = link_request("answer", js_int(session, "id", 0));
    js_set_int(request, "question", js_int(peer->message, "question", 0));
    js_set_str(request, "answer", js_str(peer->message, "answer", ""));
    link_send(peer->link, request, on_changed, peer);
}

void api_answer(struct peer *peer)
{
    /* Without it, the answer could go to a question that came after the user looked. */
    if (js_int(peer->message, "question", 0) > 0)
        ask_list(peer, answer_named);
    else
        peer_refuse(peer, 400, "give the id of the \"question\"");
}

static bool has_room_for_child(struct peer *peer)
{
    size_t alike = 0;
    for (const struct peer *other = peer->web->peers; other; other = other->next)
        alike += other->child && other->route == peer->route;
    return alike < WEB_HELPERS_MAX ||
           peer_refuse(peer, 429, "%d such requests are being worked on already", WEB_HELPERS_MAX);
}

/* Whatever reads folders, runs podman or waits for a sandbox is a child, fed with the body. */
static void start_child(struct peer *peer, const struct strv *argv, unsigned timeout_s,
                        void (*done)(void *context, const struct child_result *result))
{
    if (!has_room_for_child(peer))
        return;
    AUTO_CLOSE int input = memfd_create("request", MFD_CLOEXEC);
    if (input < 0 || !fd_write_all(input, peer->body.data, peer->body.len) ||
        lseek(input, 0, SEEK_SET) != 0) {
        peer_refuse(peer, 500, "there is no memory for the request");
        return;
    }
    peer->child = child_start(peer->web->loop, &(struct child_options){.argv = argv,
                                                                       .input_fd = input,
                                                                       .timeout_s = timeout_s,
                                                                       .done = done,
                                                                       .context = peer});
}

static void on_child_done(void *context, const struct child_result *result)
{
    struct peer *peer = context;
    AUTO_JS json_object *outcome = js_parse(result->out, strlen(result->out));
    json_object *body = js_get(outcome, "body");
    peer->child = NULL;
    if (js_get(outcome, "started")) {
        peer->name = xstrdup(js_str(outcome, "started", ""));
        api_get(peer);
    } else if (body) {
        peer_reply_json(peer, 200, body);
    } else {
        peer_refuse(peer, (int)js_int(outcome, "status", 500), "%s",
                    js_str(outcome, "error", result->why));
    }
}

static void start_helper(struct peer *peer, const char *verb, unsigned timeout_s)
{
    const struct web *web = peer->web;
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, web->program, web->paths->self, web->paths->data, verb);
    start_child(peer, &argv, timeout_s, on_child_done);
}

void api_start(struct peer *peer)
{
    start_helper(peer, "start", START_TIMEOUT_S);
}

void api_options(struct peer *peer)
{
    start_helper(peer, "options", LOOK_TIMEOUT_S);
}

void api_dirs(struct peer *peer)
{
    AUTO_FREE char *typed = peer_query(peer, "path");
    peer->body.len = 0;
    buf_puts(&peer->body, typed ? typed : "");
    start_helper(peer, "dirs", LOOK_TIMEOUT_S);
}

static void on_image_sent(void *context, const struct child_result *result)
{
    static const char own_name[] = "abx-tui: ";
    struct peer *peer = context;
    AUTO_JS json_object *body = json_object_new_object();
    peer->child = NULL;
    if (result->status == 0)
        peer_reply_json(peer, 200, body);
    else
        peer_refuse(peer, 409, "%s",
                    result->why + (text_starts(result->why, own_name) ? strlen(own_name) : 0));
}

static void image_named(void *context, json_object *reply)
{
    struct peer *peer = context;
    AUTO_STRV struct strv argv = {0};
    if (!named(peer, reply))
        return;
    strv_add_all(&argv, peer->web->paths->self, "send", peer->name, "--image", "-");
    start_child(peer, &argv, LOOK_TIMEOUT_S, on_image_sent);
}

void api_image(struct peer *peer)
{
    ask_list(peer, image_named);
}

/* An open page reconnects by itself, and must not undo "server stop". */
static bool may_open_socket(struct peer *peer)
{
    return channel_check(peer) && (link_has_server(peer->web->paths) ||
                                   peer_refuse(peer, 503, "the server is not running"));
}

void api_live(struct peer *peer)
{
    if (may_open_socket(peer) && connect_link(peer))
        feed_open(peer, 0);
}

static void terminal_named(void *context, json_object *reply)
{
    json_object *session = named(context, reply);
    if (session && channel_check(context))
        feed_open(context, js_int(session, "id", 0));
}

void api_terminal(struct peer *peer)
{
    if (may_open_socket(peer))
        ask_list(peer, terminal_named);
}
