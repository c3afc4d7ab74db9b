#include "backend/egress/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/watch.h"
#include "backend/egress/http.h"
#include "backend/egress/tls.h"

enum {
    ADDRESSES_MAX = 8,
    DIAL_MS = 30000,
    NEXT_ADDRESS_MS = 250, /* RFC 8305 */
    PROBE_MS = 1000,
    KEEPALIVE_SECONDS = 60,
};

enum stage {
    STAGE_NEW,
    STAGE_PROBING, /* looking up a name that an upstream proxy will look up again */
    STAGE_RESOLVING,
    STAGE_CONNECTING,
    STAGE_PROXY_TLS,
    STAGE_PROXY_REPLY,
    STAGE_TLS,
};

struct attempt {
    struct dial *dial;
    struct sockaddr_in6 address; /* or a sockaddr_in */
    struct watch *watch;
};

struct dial {
    struct proxy *proxy;
    void (*done)(void *context, const struct dial_result *result);
    void *context;
    enum dial_mode mode;
    enum stage stage;
    struct host to, known_as;
    bool routed;
    const struct upstream *upstream;
    struct timer *deadline, *pace;
    uv_getaddrinfo_t *lookup;
    struct attempt attempts[ADDRESSES_MAX];
    size_t count, started, failed;
    int error;
    struct stream *stream;
    struct http reply;
};

static void drop_lookup(struct dial *dial)
{
    if (!dial->lookup)
        return;
    dial->lookup->data = NULL;
    uv_cancel((uv_req_t *)dial->lookup);
    dial->lookup = NULL;
}

static void drop_attempts(struct dial *dial)
{
    timer_stop(dial->pace);
    for (size_t i = 0; i < dial->started; i++) {
        watch_free(dial->attempts[i].watch);
        dial->attempts[i].watch = NULL;
    }
}

void dial_cancel(struct dial *dial)
{
    if (!dial)
        return;
    drop_lookup(dial);
    drop_attempts(dial);
    timer_free(dial->deadline);
    timer_free(dial->pace);
    stream_free(dial->stream);
    http_free(&dial->reply);
    free(dial);
}

static void finish(struct dial *dial, const struct dial_result *result)
{
    void (*done)(void *, const struct dial_result *) = dial->done;
    void *context = dial->context;
    dial_cancel(dial);
    done(context, result);
}

static void give_up(struct dial *dial, int status, const char *why)
{
    bool at_proxy = dial->upstream && dial->stage > STAGE_PROBING && dial->stage < STAGE_TLS;
    AUTO_FREE char *text = xasprintf("%s%s", at_proxy ? "at the upstream proxy, " : "", why);
    finish(dial, &(struct dial_result){.status = status, .why = text});
}

static void succeed(struct dial *dial)
{
    struct dial_result result = {.stream = dial->stream,
                                 .relay = dial->mode == DIAL_HTTP ? dial->upstream : NULL};
    dial->stream = NULL;
    finish(dial, &result);
}

static enum handshake shake(struct dial *dial, bool first, const struct host *host, struct err *err)
{
    if (first) {
        SSL *ssl = tls_connect(dial->proxy->tls, host);
        if (!ssl)
            return fail(err, "TLS cannot be set up"), HANDSHAKE_FAILED;
        stream_start_tls(dial->stream, ssl);
    }
    return stream_handshake(dial->stream, err);
}

static enum handshake ask_proxy(struct dial *dial, bool first, struct err *err)
{
    if (first) {
        AUTO_BUF struct buf name = {0};
        host_write(&dial->to, 0, &name);
        struct buf *out = &dial->stream->out;
        buf_printf(out, "CONNECT %s HTTP/1.1\r\n", buf_str(&name));
        http_write_field(out, "Host", name.data);
        upstream_authorize(dial->upstream, out);
        buf_puts(out, "\r\n");
        http_begin(&dial->reply, HTTP_RESPONSE);
        dial->reply.bodiless = true;
    }
    enum http_step step = http_read(&dial->reply, dial->stream, NULL);
    if (step == STEP_WAIT)
        return HANDSHAKE_WAITING;
    if (step != STEP_HEAD)
        return fail(err, "the answer was not HTTP"), HANDSHAKE_FAILED;
    if (dial->reply.status / 100 == 2)
        return HANDSHAKE_DONE;
    fail(err, "the answer was %d %.80s", dial->reply.status, dial->reply.line);
    return HANDSHAKE_FAILED;
}

/* The stages after connecting, each of which is done at once if it does not apply. */
static void converse(struct dial *dial, bool first)
{
    for (;; dial->stage++, first = true) {
        struct err err;
        enum handshake result = HANDSHAKE_DONE;
        const struct upstream *upstream = dial->upstream;
        if (dial->stage == STAGE_PROXY_TLS && upstream && upstream->secure)
            result = shake(dial, first, &upstream->host, &err);
        else if (dial->stage == STAGE_PROXY_REPLY && upstream && dial->mode != DIAL_HTTP)
            result = ask_proxy(dial, first, &err);
        else if (dial->stage == STAGE_TLS && dial->mode == DIAL_HTTPS)
            result = shake(dial, first, &dial->known_as, &err);

        if (result == HANDSHAKE_WAITING)
            stream_settle(dial->stream);
        else if (result == HANDSHAKE_FAILED)
            give_up(dial, 502, err.text);
        else if (dial->stage == STAGE_TLS)
            succeed(dial);
        else
            continue;
        return;
    }
}

static void on_stream(void *context)
{
    converse(context, false);
}

static void on_attempt(void *context, int events);

/* Starts on the next address, while the earlier ones go on trying. */
static void try_next(struct dial *dial)
{
    for (; dial->started < dial->count; dial->failed++) {
        struct attempt *attempt = &dial->attempts[dial->started++];
        int fd =
            socket(attempt->address.sin6_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd < 0 ||
            (connect(fd, (struct sockaddr *)&attempt->address, sizeof attempt->address) < 0 &&
             errno != EINPROGRESS)) {
            dial->error = errno;
            if (fd >= 0)
                close(fd);
        } else if ((attempt->watch = watch_new(dial->proxy->loop, fd, on_attempt, attempt))) {
            attempt->dial = dial;
            watch_want(attempt->watch, UV_WRITABLE);
            timer_start(dial->pace, NEXT_ADDRESS_MS);
            return;
        }
    }
    if (dial->failed == dial->count)
        give_up(dial, 502, strerror(dial->error));
}

static void on_attempt(void *context, int events)
{
    (void)events;
    struct attempt *attempt = context;
    struct dial *dial = attempt->dial;
    int fd = watch_fd(attempt->watch), error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (!error && (fd = dup(fd)) < 0)
        error = errno;
    watch_free(attempt->watch);
    attempt->watch = NULL;
    if (error || !(dial->stream = stream_new(dial->proxy->loop, fd, on_stream, dial))) {
        dial->error = error ? error : EBADF;
        dial->failed++;
        try_next(dial);
        return;
    }
    /* A model may think for minutes, and the network may go meanwhile. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    drop_attempts(dial);
    dial->stage = STAGE_PROXY_TLS;
    converse(dial, true);
}

static void refuse_address(struct dial *dial, const char *kind)
{
    AUTO_FREE char *why = xasprintf("it resolves to an address that is %s", kind);
    give_up(dial, 403, why);
}

/* Only what is put here is ever dialled. The families take turns, in case one is broken. */
static void take_addresses(struct dial *dial, const struct addrinfo *answers)
{
    const struct addrinfo *next[2] = {answers, answers};
    const char *forbidden = NULL;
    for (int turn = 0; (next[0] || next[1]) && dial->count < ADDRESSES_MAX; turn ^= 1) {
        const struct addrinfo *answer = next[turn];
        while (answer && (answer->ai_family != answers->ai_family) != turn)
            answer = answer->ai_next;
        next[turn] = answer ? answer->ai_next : NULL;
        if (!answer || answer->ai_addrlen > sizeof(struct sockaddr_in6))
            continue;
        const char *kind =
            dial->routed || dial->upstream ? NULL : verdict_for_address(answer->ai_addr);
        if (kind)
            forbidden = kind;
        else
            memcpy(&dial->attempts[dial->count++].address, answer->ai_addr, answer->ai_addrlen);
    }
    dial->stage = STAGE_CONNECTING;
    if (dial->count == 0 && forbidden)
        refuse_address(dial, forbidden);
    else
        try_next(dial);
}

static void on_lookup(uv_getaddrinfo_t *lookup, int status, struct addrinfo *answers);

static void look_up(struct dial *dial, enum stage stage)
{
    const struct host *host =
        stage == STAGE_RESOLVING && dial->upstream ? &dial->upstream->host : &dial->to;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *answers;
    AUTO_FREE char *port = xasprintf("%u", host->port);
    drop_lookup(dial);
    timer_stop(dial->pace);
    dial->stage = stage;
    if (host->literal && getaddrinfo(host->name, port, &hints, &answers) == 0) {
        take_addresses(dial, answers);
        freeaddrinfo(answers);
        return;
    }
    uv_getaddrinfo_t *lookup = xcalloc(1, sizeof *lookup);
    lookup->data = dial;
    int status = uv_getaddrinfo(dial->proxy->loop, lookup, on_lookup, host->name, port, &hints);
    if (status < 0) {
        free(lookup);
        give_up(dial, 502, uv_strerror(status));
        return;
    }
    dial->lookup = lookup;
    if (stage == STAGE_PROBING)
        timer_start(dial->pace, PROBE_MS);
}

/*
 * The proxy dials what it finds itself, and may well know names that we do not. Still, a name that
 * is seen to lead inwards is not handed to it. Some such proxies map every name to 198.18/15.
 */
static void after_probe(struct dial *dial, const struct addrinfo *answers)
{
    for (; answers; answers = answers->ai_next) {
        const char *kind = verdict_for_address(answers->ai_addr);
        if (kind && strcmp(kind, "reserved") != 0) {
            refuse_address(dial, kind);
            return;
        }
    }
    look_up(dial, STAGE_RESOLVING);
}

static void on_lookup(uv_getaddrinfo_t *lookup, int status, struct addrinfo *answers)
{
    struct dial *dial = lookup->data;
    free(lookup);
    if (dial) {
        dial->lookup = NULL;
        if (dial->stage == STAGE_PROBING)
            after_probe(dial, answers);
        else if (status < 0)
            give_up(dial, 502, "the name does not resolve");
        else
            take_addresses(dial, answers);
    }
    uv_freeaddrinfo(answers);
}

static bool is_localhost(const struct host *host)
{
    return host_matches("localhost", host->name) || host_matches("*.localhost", host->name);
}

static void on_pace(void *context)
{
    struct dial *dial = context;
    if (dial->stage == STAGE_CONNECTING)
        try_next(dial);
    else if (dial->stage == STAGE_PROBING)
        look_up(dial, STAGE_RESOLVING);
    else if (!dial->routed && is_localhost(&dial->to))
        refuse_address(dial, "loopback");
    else if (dial->upstream && !dial->upstream->usable)
        give_up(dial, 502, "the upstream proxy is not an http:// or https:// one");
    else
        look_up(dial, dial->upstream && !dial->routed ? STAGE_PROBING : STAGE_RESOLVING);
}

static void on_deadline(void *context)
{
    give_up(context, 504, "there was no answer in 30 s");
}

struct dial *dial_start(struct proxy *proxy, const struct host *host, const struct route *route,
                        enum dial_mode mode,
                        void (*done)(void *context, const struct dial_result *result),
                        void *context)
{
    struct dial *dial = xcalloc(1, sizeof *dial);
    *dial = (struct dial){.proxy = proxy, .done = done, .context = context, .mode = mode};
    dial->routed = route;
    dial->to = route ? route->to : *host;
    dial->known_as = route && *route->as.name ? route->as : *host;
    /* A route to an address is the user's word on where to connect. */
    if (!dial->to.literal && !is_localhost(&dial->to))
        dial->upstream = upstream_for(&proxy->upstreams, &dial->to,
                                      mode == DIAL_TUNNEL ? host->port != 80 : mode == DIAL_HTTPS);
    dial->deadline = timer_new(proxy->loop, on_deadline, dial);
    dial->pace = timer_new(proxy->loop, on_pace, dial);
    timer_start(dial->deadline, DIAL_MS);
    timer_start(dial->pace, 0);
    return dial;
}
