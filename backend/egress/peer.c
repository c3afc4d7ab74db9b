#include "backend/egress/peer.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/log.h"
#include "backend/base/watch.h"
#include "backend/egress/exchange.h"
#include "backend/egress/hello.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/refusal.h"
#include "backend/egress/tls.h"
#include "backend/egress/url.h"
#include "backend/egress/websocket.h"

enum {
    QUIET_MS = 600000, /* between requests, and once one direction has ended */
    LINGER_MS = 10000, /* so that a client that is still sending gets to read our answer */
    METHOD_MAX = 16,
};

static const struct host *target(const struct peer *peer)
{
    return &peer->entry->host;
}

static bool same_host(const struct host *a, const struct host *b)
{
    return a->port == b->port && strcmp(a->name, b->name) == 0;
}

static bool is_model_host(const struct peer *peer)
{
    return host_match_any(&peer->proxy->model_hosts, target(peer)->name);
}

bool peer_is_model(const struct peer *peer)
{
    bool is_own = peer->route || keys_find(&peer->proxy->keys, target(peer)->name);
    return is_model_host(peer) || (is_own && url_is_model_api(peer->path));
}

bool peer_guards_branches(const struct peer *peer)
{
    return peer->proxy->protected_branches.len > 0 &&
           host_match_any(&peer->proxy->git_hosts, target(peer)->name);
}

bool peer_is_intercepted(const struct peer *peer)
{
    return peer->proxy->audit || (peer->route && *peer->route->as.name) || is_model_host(peer) ||
           keys_find(&peer->proxy->keys, target(peer)->name) || peer_guards_branches(peer);
}

bool peer_hold(struct peer *peer, size_t len)
{
    peer->proxy->held += len - peer->held;
    peer->held = len;
    return peer->proxy->held <= PROXY_HELD_MAX;
}

static void drop_server(struct peer *peer)
{
    dial_cancel(peer->dial);
    stream_free(peer->server);
    peer->dial = NULL;
    peer->server = NULL;
}

static void drop_target(struct peer *peer)
{
    drop_server(peer);
    if (peer->entry)
        peer->entry->open--;
    free(peer->route);
    peer->entry = NULL;
    peer->route = NULL;
    peer->approved = peer->once = false;
}

/* What a state leaves behind is freed by peer_run, since its code is still running now. */
void peer_enter(struct peer *peer, enum peer_state state)
{
    peer->state = state;
    peer->lingering = false;
    if (state == PEER_REQUEST || state == PEER_SNIFF || state == PEER_HANDSHAKE ||
        state == PEER_CLOSING)
        timer_start(peer->deadline, QUIET_MS);
    else
        timer_stop(peer->deadline);
}

static void tidy(struct peer *peer)
{
    if (peer->state != PEER_EXCHANGE && peer->exchange) {
        exchange_free(peer->exchange);
        peer->exchange = NULL;
        peer_hold(peer, 0);
        http_begin(&peer->request, HTTP_REQUEST);
    }
    if (peer->state < PEER_CLOSING)
        return;
    websocket_free(peer->websocket);
    ticket_free(peer->ticket);
    audit_end(peer->flow, "the connection was closed");
    peer->websocket = NULL;
    peer->ticket = NULL;
    peer->flow = NULL;
    peer_hold(peer, 0);
    drop_target(peer);
}

bool peer_abandoned(struct peer *peer)
{
    struct stream *client = peer->client;
    while (client->in.len < STREAM_PIECE && stream_fill(client))
        continue;
    /* Simple clients close their half after all that they have to say, and still wait. */
    bool may_wait =
        !peer->decrypted && (client->in.len > 0 || strcmp(peer->request.method, "CONNECT") != 0);
    return client->failed || client->cut || (client->ended && !may_wait);
}

static void on_dialled(void *context, const struct dial_result *result)
{
    struct peer *peer = context;
    peer->dial = NULL;
    peer->server = result->stream;
    peer->relay = result->relay;
    if (peer->server) {
        peer->server->ready = peer_run;
        peer->server->context = peer;
        peer->server->traffic = &peer->entry->traffic;
        if (peer->entry->verdict == VERDICT_DENY)
            peer->entry->why = "it could be reached";
        peer->entry->verdict = VERDICT_ALLOW;
    } else if (result->status == 403) {
        peer->entry->verdict = VERDICT_DENY;
        peer->entry->why = "its address is not a public one";
        refuse(peer, 403, "The user can reach a local service with --route HOST=ADDRESS:PORT.",
               "%s is denied: %s", target(peer)->name, result->why);
    } else {
        refuse(peer, result->status, NULL, "cannot reach %s: %s", target(peer)->name, result->why);
    }
    peer_run(peer);
}

void peer_dial(struct peer *peer, enum dial_mode mode)
{
    peer->dial = dial_start(peer->proxy, target(peer), peer->route, mode, on_dialled, peer);
}

static void open_tunnel(struct peer *peer)
{
    buf_puts(&peer->client->out, "HTTP/1.1 200 Connection established\r\n\r\n");
    peer->tunnelled = true;
    http_begin(&peer->request, HTTP_REQUEST);
    peer_enter(peer, PEER_SNIFF);
}

static void proceed(struct peer *peer)
{
    if (strcmp(peer->request.method, "CONNECT") != 0) {
        exchange_begin(peer);
    } else if (peer_is_intercepted(peer)) {
        open_tunnel(peer);
    } else {
        peer_dial(peer, DIAL_TUNNEL);
        peer_enter(peer, PEER_CONNECT);
    }
}

static void approve(struct peer *peer, const char *why)
{
    peer->entry->verdict = VERDICT_ALLOW;
    peer->entry->why = why;
    peer->approved = true;
    proceed(peer);
}

static void deny(struct peer *peer, const char *why, const char *remedy)
{
    AUTO_BUF struct buf name = {0};
    host_write(target(peer), target(peer)->port == 80 ? 80 : 443, &name);
    peer->entry->verdict = VERDICT_DENY;
    peer->entry->why = why;
    refuse(peer, 403, remedy, "%s is denied: %s", buf_str(&name), why);
}

static void judge(struct peer *peer)
{
    struct verdict verdict = verdict_for_host(&peer->proxy->policy, target(peer));
    if (verdict.route) {
        peer->route = xmalloc(sizeof *peer->route);
        *peer->route = *verdict.route;
    }
    if (verdict.action == VERDICT_ALLOW) {
        approve(peer, verdict.why);
    } else if (verdict.action == VERDICT_DENY) {
        deny(peer, verdict.why, "Only the user can change that. If it is needed, tell them.");
    } else {
        peer->entry->verdict = VERDICT_ASK;
        peer->entry->why = verdict.why;
        peer->ticket = ask(peer->proxy, ASK_HOST, target(peer), "", peer_run, peer);
        peer_enter(peer, PEER_APPROVAL);
    }
}

static void await_approval(struct peer *peer)
{
    enum answer answer = ticket_answer(peer->ticket);
    if (answer == ANSWER_NONE) {
        if (peer_abandoned(peer))
            deny(peer, "the client gave up before the user answered", NULL);
        return;
    }
    ticket_free(peer->ticket);
    peer->ticket = NULL;
    /* The policy may have changed since the answer was given. */
    if (answer == ANSWER_POLICY ||
        verdict_for_host(&peer->proxy->policy, target(peer)).action != VERDICT_ASK)
        judge(peer);
    else if ((peer->once = answer == ANSWER_ONCE))
        approve(peer, "the user allowed it once");
    else if (answer == ANSWER_LATE)
        deny(peer, "the user was asked and has not answered",
             "The question stays in their inbox. Try again later, or go on without it.");
    else if (answer == ANSWER_EARLY)
        deny(peer, "the user is not asked about it while the agent starts; try again in 20 s",
             NULL);
    else if (answer == ANSWER_CROWDED)
        deny(peer, "too many questions wait for the user", "Try again later.");
    else
        deny(peer, "the user said no", "Go on without it.");
}

/* Reads where the request leads, into `url`. NULL, or what is wrong with it. */
static const char *read_destination(const struct peer *peer, struct url *url)
{
    const char *line = peer->request.line;
    if (strcmp(peer->request.method, "CONNECT") == 0) {
        *url = (struct url){.rest = ""};
        if (peer->tunnelled || peer->request.has_body)
            return "CONNECT can have no body, and no CONNECT inside it";
        return host_parse_authority(line, strlen(line), 0, &url->host)
                   ? NULL
                   : "CONNECT needs a well-formed HOST:PORT";
    }
    if (line[0] == '/' || strcmp(line, "*") == 0) {
        if (!peer->tunnelled)
            return "this is a proxy, so a request needs an absolute URL";
        *url = (struct url){.host = *target(peer), .rest = line};
        return NULL;
    }
    return url_parse(line, url) && !url->user ? NULL : "the URL or its host is malformed";
}

static bool host_agrees(const struct http *request, const struct host *host)
{
    const char *text = http_get(request, "host");
    struct host named;
    if (!text)
        return true; /* ours is written in its place */
    return http_count(request, "host") == 1 &&
           host_parse_authority(text, strlen(text), host->port, &named) && same_host(&named, host);
}

static void take_request(struct peer *peer)
{
    struct url url;
    const char *wrong = read_destination(peer, &url);
    if (wrong) {
        refuse(peer, 400, NULL, "%s", wrong);
        return;
    }
    bool connect = strcmp(peer->request.method, "CONNECT") == 0;
    if (!peer->tunnelled && (!peer->entry || connect || peer->secure != url.secure ||
                             !same_host(target(peer), &url.host))) {
        drop_target(peer);
        peer->entry = ledger_open(&peer->proxy->ledger, &url.host);
        peer->secure = url.secure;
    }
    peer->path = url.rest;
    /* A CONNECT is counted in place of the first request inside it. */
    peer->entry->requests += !peer->counted;
    peer->counted = connect;
    peer->entry->last_ms = clock_wall_ms();
    if (!same_host(target(peer), &url.host) || !host_agrees(&peer->request, &url.host)) {
        refuse(peer, 403, NULL, "a request to %s is refused: it must have that Host, and no other",
               target(peer)->name);
        return;
    }
    if (peer->approved)
        proceed(peer);
    else
        judge(peer);
}

static void read_request(struct peer *peer)
{
    /* A server that speaks or leaves between requests is dialled anew. */
    if (peer->server && (peer->server->in.len > 0 || peer->server->ended ||
                         stream_fill(peer->server) || peer->server->failed))
        drop_server(peer);
    if (!stream_has_room(peer->client))
        return;
    enum http_step step = http_read(&peer->request, peer->client, NULL);
    if (step == STEP_HEAD)
        take_request(peer);
    else if (step == STEP_CLOSED)
        peer_enter(peer, PEER_CLOSING);
    else if (step == STEP_BAD)
        refuse(peer, 400, NULL, "the request is refused: %s", peer->request.error);
}

static void break_tunnel(struct peer *peer, const char *why)
{
    static const char access_denied[] = {21, 3, 3, 0, 2, 2, 49};
    AUTO_FREE char *text = xasprintf("a tunnel to %s is closed: %s", target(peer)->name, why);
    proxy_refused(peer->proxy, text);
    buf_add(&peer->client->out, access_denied, sizeof access_denied);
    peer_enter(peer, PEER_CLOSING);
}

static void take_hello(struct peer *peer)
{
    struct host name;
    enum hello_status status;
    do
        status = hello_read(peer->client->in.data, peer->client->in.len, &name);
    while (status == HELLO_MORE && stream_fill(peer->client));
    bool intercepted = peer_is_intercepted(peer);
    SSL *ssl;
    if (status == HELLO_MORE) {
        if (peer->client->ended)
            peer_enter(peer, PEER_GONE);
    } else if (status == HELLO_BAD) {
        break_tunnel(peer, "its TLS hello is malformed");
    } else if (status == HELLO_NAMED ? strcmp(name.name, target(peer)->name) != 0
                                     : !intercepted && !target(peer)->literal) {
        break_tunnel(peer, "its TLS hello does not name that host");
    } else if (!intercepted) {
        peer_enter(peer, PEER_TUNNEL);
    } else if ((ssl = tls_accept(peer->proxy->tls, target(peer)))) {
        stream_start_tls(peer->client, ssl);
        peer->secure = peer->decrypted = true;
        peer_enter(peer, PEER_HANDSHAKE);
    } else {
        break_tunnel(peer, "no certificate could be made for it");
    }
}

/* A tunnel carries TLS or HTTP. Only a route to a port of its own may carry anything else. */
static void sniff(struct peer *peer)
{
    struct stream *client = peer->client;
    while (client->in.len < METHOD_MAX && stream_fill(client))
        continue;
    const char *text = client->in.len > 0 ? buf_str(&client->in) : "";
    size_t letters = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    bool may_be_other = peer->server && target(peer)->port != 80 && target(peer)->port != 443;
    if (*text == HELLO_RECORD)
        take_hello(peer);
    else if (client->in.len > 0)
        peer_enter(peer, may_be_other && (letters < 3 || text[letters] != ' ') ? PEER_TUNNEL
                                                                               : PEER_REQUEST);
    else if (may_be_other && (client->ended || peer->server->in.len || stream_fill(peer->server)))
        peer_enter(peer, PEER_TUNNEL);
    else if (client->ended)
        peer_enter(peer, PEER_GONE);
}

static void shake_hands(struct peer *peer)
{
    struct err err;
    enum handshake result = stream_handshake(peer->client, &err);
    if (result == HANDSHAKE_DONE) {
        peer_enter(peer, PEER_REQUEST);
    } else if (result == HANDSHAKE_FAILED) {
        log_line("with a client of %s, %s: does it trust the session's CA?", target(peer)->name,
                 err.text);
        stream_flush(peer->client);
        peer_enter(peer, PEER_GONE);
    }
}

static void linger(struct peer *peer)
{
    struct stream *client = peer->client;
    stream_shut(client);
    do
        stream_take(client, client->in.len);
    while (stream_fill(client));
    if (!stream_flush(client))
        return;
    if (client->ended)
        peer_enter(peer, PEER_GONE);
    else if (!peer->lingering)
        timer_start(peer->deadline, LINGER_MS);
    peer->lingering = true;
}

static void step(struct peer *peer)
{
    switch (peer->state) {
    case PEER_REQUEST:
        return read_request(peer);
    case PEER_APPROVAL:
        return await_approval(peer);
    case PEER_CONNECT:
        if (peer->server)
            open_tunnel(peer);
        else if (peer->client->cut)
            peer_enter(peer, PEER_GONE);
        return;
    case PEER_SNIFF:
        return sniff(peer);
    case PEER_HANDSHAKE:
        return shake_hands(peer);
    case PEER_EXCHANGE:
        return exchange_step(peer);
    case PEER_TUNNEL:
        if (!stream_relay(peer->client, peer->server))
            peer_enter(peer, PEER_GONE);
        return;
    case PEER_WEBSOCKET:
        return websocket_step(peer);
    case PEER_CLOSING:
        return linger(peer);
    case PEER_GONE:
        return;
    }
}

void peer_run(void *context)
{
    struct peer *peer = context;
    for (bool again = true; again;) {
        enum peer_state before = peer->state;
        tidy(peer);
        step(peer);
        again = peer->state != before || (peer->ticket && ticket_answer(peer->ticket));
    }
    stream_settle(peer->server);
    stream_settle(peer->client);
    /* A client that has closed its half may be gone, and a silent server would never tell. */
    if (peer->client->ended && peer->state >= PEER_EXCHANGE && peer->state < PEER_CLOSING)
        timer_start(peer->deadline, QUIET_MS);
    if (peer->state != PEER_GONE && (!peer->client->failed || peer->state == PEER_TUNNEL))
        return;
    peer->state = PEER_GONE;
    tidy(peer);
    LIST_REMOVE(peer, link);
    peer->proxy->connections--;
    stream_free(peer->client);
    timer_free(peer->deadline);
    http_free(&peer->request);
    free(peer);
}

static void drop(void *context)
{
    peer_enter(context, PEER_GONE);
    peer_run(context);
}

void peer_accept(struct proxy *proxy, int fd)
{
    struct peer *peer = xcalloc(1, sizeof *peer);
    peer->client = stream_new(proxy->loop, fd, peer_run, peer);
    if (!peer->client) {
        free(peer);
        return;
    }
    peer->proxy = proxy;
    peer->deadline = timer_new(proxy->loop, drop, peer);
    LIST_INSERT_HEAD(&proxy->peers, peer, link);
    proxy->connections++;
    http_begin(&peer->request, HTTP_REQUEST);
    peer_enter(peer, PEER_REQUEST);
    stream_settle(peer->client);
}

static bool is_still_allowed(struct peer *peer)
{
    struct verdict verdict = verdict_for_host(&peer->proxy->policy, target(peer));
    const struct route *was = peer->route, *is = verdict.route;
    peer->once &= verdict.action == VERDICT_ASK;
    if (verdict.action != VERDICT_ALLOW)
        return peer->once;
    return was && is ? same_host(&was->to, &is->to) && same_host(&was->as, &is->as) : was == is;
}

void peers_review(struct proxy *proxy)
{
    for (struct peer *peer = LIST_FIRST(&proxy->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        if (peer->approved && !is_still_allowed(peer))
            drop(peer);
    }
}

void peers_close(struct proxy *proxy)
{
    for (struct peer *peer = LIST_FIRST(&proxy->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        drop(peer);
    }
}
