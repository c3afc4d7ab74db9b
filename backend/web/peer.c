#include "backend/web/peer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/web/channel.h"
#include "backend/web/feed.h"
#include "backend/web/route.h"

enum {
    HEAD_MS = 10000,
    BODY_MS = 120000,
    CLOSING_MS = 30000
};

static const char fixed_headers[] =
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: same-origin\r\n"
    "Cache-Control: no-store\r\n"
    "Connection: close\r\n";

static const char *reason_of(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {{200, "OK"},
                   {201, "Created"},
                   {303, "See Other"},
                   {400, "Bad Request"},
                   {401, "Unauthorized"},
                   {403, "Forbidden"},
                   {404, "Not Found"},
                   {405, "Method Not Allowed"},
                   {408, "Request Timeout"},
                   {409, "Conflict"},
                   {413, "Content Too Large"},
                   {429, "Too Many Requests"},
                   {503, "Service Unavailable"}};
    for (size_t i = 0; i < COUNT(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "Internal Server Error";
}

static void drop_work(struct peer *peer)
{
    link_close(peer->link);
    peer->link = NULL;
    timer_free(peer->patience);
    peer->patience = NULL;
    if (peer->child)
        child_abandon(peer->child);
    peer->child = NULL;
}

void peer_wake(struct peer *peer)
{
    timer_start(peer->wake, 0);
}

void peer_close(struct peer *peer)
{
    drop_work(peer);
    peer->phase = PEER_CLOSING;
    stream_shut(peer->stream);
    timer_start(peer->deadline, CLOSING_MS);
    peer_wake(peer);
}

void peer_reply(struct peer *peer, int status, const char *type, const void *body, size_t len)
{
    struct buf *out = &peer->stream->out;
    buf_printf(out, "HTTP/1.1 %d %s\r\n%s%sContent-Type: %s\r\nContent-Length: %zu\r\n\r\n", status,
               reason_of(status), fixed_headers, buf_str(&peer->headers), type, len);
    if (!peer->http.method || strcmp(peer->http.method, "HEAD") != 0)
        buf_add(out, body, len);
    peer_close(peer);
}

void peer_reply_json(struct peer *peer, int status, json_object *body)
{
    AUTO_FREE char *text = xasprintf("%s\n", js_text(body, false));
    peer_reply(peer, status, "application/json", text, strlen(text));
}

bool peer_refuse(struct peer *peer, int status, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO_BUF struct buf clean = {0};
    text_clean(text, strlen(text), "\n", &clean);
    AUTO_JS json_object *body = js_new("error", buf_str(&clean));
    if (status == 401)
        http_write_field(&peer->headers, "WWW-Authenticate", "Bearer");
    if (status == 429 || status == 503)
        http_write_field(&peer->headers, "Retry-After", "1");
    peer_reply_json(peer, status, body);
    return false;
}

void peer_review(struct peer *peer)
{
    if (peer->access == ACCESS_NONE || peer->phase == PEER_CLOSING ||
        gate_access(&peer->web->gate, &peer->http) >= peer->access)
        return;
    if (peer->phase == PEER_SOCKET)
        channel_close(peer->channel, CHANNEL_SIGNED_OUT, "signed out");
    else
        peer_refuse(peer, 401, "signed out");
}

char *peer_query(const struct peer *peer, const char *name)
{
    AUTO_FREE char *copy = xstrdup(peer->query), *prefix = xasprintf("%s=", name);
    for (char *rest = copy, *pair; (pair = strsep(&rest, "&"));) {
        if (!text_starts(pair, prefix))
            continue;
        struct buf value = {0};
        for (const char *c = pair + strlen(prefix); *c; c++) {
            bool escaped = *c == '%' && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2]);
            long byte = escaped ? strtol((char[]){c[1], c[2], 0}, NULL, 16) : 0;
            buf_u8(&value, byte ? byte : *c == '+' ? ' ' : *c);
            c += byte ? 2 : 0;
        }
        return buf_take(&value);
    }
    return NULL;
}

static void refuse_size(struct peer *peer)
{
    peer_refuse(peer, 413, "the body is larger than the limit of %zu KiB", peer->body_max >> 10);
}

static void on_head(struct peer *peer)
{
    const char *target = peer->http.line;
    size_t len = strcspn(target, "?");
    peer->path = xstrndup(target, len);
    peer->query = target + len + (target[len] == '?');
    if (!route_admit(peer))
        return;
    if (peer->http.sized && peer->http.length > peer->body_max) {
        refuse_size(peer);
        return;
    }
    if (http_lists(&peer->http, "expect", "100-continue"))
        buf_puts(&peer->stream->out, "HTTP/1.1 100 Continue\r\n\r\n");
    peer->phase = PEER_BODY;
    if (peer->access == ACCESS_FULL)
        timer_start(peer->deadline, BODY_MS);
}

static void read_request(struct peer *peer)
{
    while (peer->phase <= PEER_BODY) {
        enum http_step step = http_read(&peer->http, peer->stream, &peer->body);
        if (step == STEP_WAIT)
            return;
        if (step == STEP_CLOSED) {
            peer_close(peer);
        } else if (step == STEP_BAD) {
            peer_refuse(peer, 400, "the request cannot be read: %s", peer->http.error);
        } else if (step == STEP_HEAD) {
            on_head(peer);
        } else if (peer->body.len > peer->body_max) {
            refuse_size(peer);
        } else if (step == STEP_END) {
            peer->phase = PEER_WAITING;
            timer_stop(peer->deadline);
            route_serve(peer);
        }
    }
}

/* Closing with input unread would reset the connection, and could lose the reply. */
static bool has_finished(struct stream *stream)
{
    do
        stream_take(stream, stream->in.len);
    while (stream_fill(stream));
    return stream_flush(stream) && (stream->ended || stream->failed);
}

static void on_ready(void *context)
{
    struct peer *peer = context;
    read_request(peer);
    if (peer->phase == PEER_SOCKET)
        channel_turn(peer->channel);
    if (peer->phase == PEER_CLOSING && has_finished(peer->stream))
        peer_free(peer);
    else
        stream_settle(peer->stream);
}

static void on_deadline(void *context)
{
    struct peer *peer = context;
    /* Browsers open connections that they never use, and expect no reply on those. */
    if (peer->phase == PEER_BODY)
        peer_refuse(peer, 408, "the body took too long");
    else
        peer_free(peer);
}

/* Connections that have shown no token give way, so that they cannot lock its holder out. */
static bool make_room(struct web *web)
{
    struct peer *oldest = NULL;
    size_t count = 0;
    for (struct peer *peer = web->peers; peer; peer = peer->next, count++)
        if (peer->access != ACCESS_FULL)
            oldest = peer;
    if (count >= WEB_CONNECTIONS_MAX && oldest)
        peer_free(oldest);
    return count < WEB_CONNECTIONS_MAX || oldest;
}

void peer_accept(struct web *web, int fd)
{
    if (!make_room(web)) {
        close(fd);
        return;
    }
    struct peer *peer = xcalloc(1, sizeof *peer);
    peer->stream = stream_new(web->loop, fd, on_ready, peer);
    if (!peer->stream) {
        free(peer);
        return;
    }
    peer->web = web;
    peer->deadline = timer_new(web->loop, on_deadline, peer);
    peer->wake = timer_new(web->loop, on_ready, peer);
    peer->next = web->peers;
    web->peers = peer;
    http_begin(&peer->http, HTTP_REQUEST);
    timer_start(peer->deadline, HEAD_MS);
    stream_settle(peer->stream);
}

void peer_free(struct peer *peer)
{
    struct peer **at = &peer->web->peers;
    while (*at != peer)
        at = &(*at)->next;
    *at = peer->next;
    drop_work(peer);
    feed_free(peer->feed);
    channel_free(peer->channel);
    timer_free(peer->deadline);
    timer_free(peer->wake);
    stream_free(peer->stream);
    http_free(&peer->http);
    buf_free(&peer->body);
    buf_free(&peer->headers);
    json_object_put(peer->message);
    free(peer->path);
    free(peer->name);
    free(peer);
}
