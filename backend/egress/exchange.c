#include "backend/egress/exchange.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/restore.h"
#include "backend/egress/push.h"
#include "backend/egress/refusal.h"
#include "backend/egress/url.h"

static const char *name_of(const struct peer *peer)
{
    return peer->entry->host.name;
}

static bool is_dropped(const struct peer *peer, const char *name, bool keyed, bool strict)
{
    return http_is_local(&peer->request, name) ||
           /* It is written last, since redaction undoes it. */
           strcasecmp(name, "content-encoding") == 0 ||
           /* Neither compressed messages nor a compressed echo of a key could be read. */
           (strcasecmp(name, "sec-websocket-extensions") == 0 && peer_is_intercepted(peer)) ||
           (keyed && strcasecmp(name, "accept-encoding") == 0) ||
           /* It could be someone else's sign-in. */
           (strict && strcasecmp(name, "cookie") == 0);
}

/* Puts in the real keys, or refuses. */
static bool rewrite(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    struct swap *swap = &exchange->swap;
    const struct key *key = keys_find(&peer->proxy->keys, name_of(peer));
    bool strict = key && !host_match_any(&peer->proxy->foreign_ok, name_of(peer));
    swap_begin(swap, &peer->proxy->keys, name_of(peer));
    if (*peer->path != '/' && *peer->path != '*')
        buf_u8(&exchange->path, '/');
    swap_path(swap, peer->path, &exchange->path);
    for (const struct field *field = peer->request.fields; field->name; field++) {
        if (is_dropped(peer, field->name, key, strict))
            continue;
        buf_puts(&exchange->fields, field->name);
        buf_puts(&exchange->fields, ": ");
        if (key)
            swap_header(swap, field->name, field->value, &exchange->fields);
        else
            buf_puts(&exchange->fields, field->value);
        buf_puts(&exchange->fields, "\r\n");
    }
    if (key)
        http_write_field(&exchange->fields, "Accept-Encoding", "identity");

    if (strict && swap->foreign) {
        AUTO_FREE char *remedy = xasprintf("Use the key that is in $%s.", key->variable);
        refuse(peer, 403, remedy, "a request to %s is refused: %s has a foreign key", name_of(peer),
               swap->foreign);
    } else if (swap->used && !peer->secure && !peer->route) {
        refuse(peer, 403, "Use https.", "a request to %s is refused: %s is sent only over TLS",
               name_of(peer), swap->used->variable);
    }
    return peer->state == PEER_EXCHANGE;
}

/* A URL is not redacted or asked about, since it would no longer mean the same. */
static void check_query(struct peer *peer)
{
    struct proxy *proxy = peer->proxy;
    AUTO_BUF struct buf query = {0};
    if (proxy->dlp && peer_is_model(peer) && !host_match_any(&proxy->foreign_ok, name_of(peer)))
        keys_strip_query(peer->path, &query);
    if (query.len == 0)
        return;
    struct dlp_result found;
    struct dlp_body text = {"application/x-www-form-urlencoded", NULL, query.data, query.len};
    dlp_inspect(proxy->dlp, &text, &found);
    dlp_result_free(&found);
    if (found.outcome == DLP_CLEAN)
        return;
    proxy_found(proxy, found.fresh, found.fresh_kinds, name_of(peer), "blocked");
    proxy->questions.withheld = true;
    refuse(peer, 403, "Nothing was sent.", "a request to %s is refused: its query %s %s",
           name_of(peer),
           found.outcome == DLP_FOUND ? "holds" : "cannot be inspected:", found.detail);
}

void exchange_begin(struct peer *peer)
{
    const struct http *request = &peer->request;
    struct exchange *exchange = peer->exchange = xcalloc(1, sizeof *exchange);
    peer_enter(peer, PEER_EXCHANGE);
    record_request(peer);
    exchange->mask.secrets = &exchange->swap.secrets;
    exchange->reused = peer->server && peer->server->uses > 0;
    exchange->invited = request->is_old || !http_lists(request, "expect", "100-continue");
    exchange->wants_websocket = !request->has_body && http_lists(request, "upgrade", "websocket") &&
                                http_lists(request, "connection", "upgrade");
    exchange->inspects = request->has_body && peer->proxy->dlp && peer_is_model(peer);
    exchange->checks_push = request->has_body && peer_guards_branches(peer) &&
                            push_is_one(peer->path, http_get(request, "content-type"));
    exchange->phase = exchange->inspects || exchange->checks_push ? PHASE_COLLECT : PHASE_DIAL;
    if (exchange->phase == PHASE_COLLECT &&
        (http_count(request, "content-type") > 1 || http_count(request, "content-encoding") > 1))
        refuse(peer, 400, NULL, "a request has more than one Content-Type or Content-Encoding");
    else if (rewrite(peer))
        check_query(peer);
}

/* Appends more of the request's body. False if there is none now, or the peer has moved on. */
static bool read_body(struct peer *peer, struct buf *body)
{
    struct exchange *exchange = peer->exchange;
    if (!exchange->invited && !exchange->replying)
        buf_puts(&peer->client->out, "HTTP/1.1 100 Continue\r\n\r\n");
    exchange->invited = true;
    enum http_step step = http_read(&peer->request, peer->client, body);
    exchange->request_read = step == STEP_END;
    if (step == STEP_BAD && (exchange->replying || peer->client->ended))
        peer_enter(peer, PEER_GONE);
    else if (step == STEP_BAD)
        refuse(peer, 400, NULL, "the request is refused: %s", peer->request.error);
    return step == STEP_BODY || step == STEP_END;
}

static void check_push(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    AUTO_BUF struct buf branch = {0}, report = {0};
    if (exchange->rejected_at > 0)
        exchange->body.len = exchange->rejected_at;
    if (exchange->rejected_at > 0 && !exchange->request_read)
        return;
    enum push_status status =
        http_get(&peer->request, "content-encoding")
            ? PUSH_BAD
            : push_read(&exchange->body, &peer->proxy->protected_branches, &branch, &report);
    exchange->checks_push = status != PUSH_FREE;
    if (status == PUSH_FREE || (status == PUSH_MORE && !exchange->request_read))
        return;
    /* git takes a report only after it has sent everything. */
    if (report.len > 0 && !exchange->request_read) {
        exchange->rejected_at = exchange->body.len;
        return;
    }
    AUTO_FREE char *text =
        status == PUSH_PROTECTED
            ? xasprintf("a push to %s is refused: the branch %.200s is protected", name_of(peer),
                        buf_str(&branch))
            : xasprintf("a push to %s is refused: its commands cannot be read", name_of(peer));
    /* git shows nothing of a 403, but does show a report. */
    if (report.len > 0)
        refuse_with(peer, 200, text, "application/x-git-receive-pack-result", &report);
    else
        refuse(peer, 403, "Push to another branch.", "%s", text);
}

/* A subscription's token, as opposed to an API key. */
static bool is_signed_in(const struct peer *peer)
{
    const char *credential = http_get(&peer->request, "authorization");
    const char *features = http_get(&peer->request, "anthropic-beta");
    return credential &&
           (strstr(credential, "sk-ant-oat") || (features && strstr(features, "oauth-")) ||
            (!peer->exchange->swap.used &&
             host_match_any(&peer->proxy->foreign_ok, name_of(peer))));
}

static void collect(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    const struct http *request = &peer->request;
    while (exchange->checks_push || (exchange->inspects && !exchange->request_read)) {
        if (exchange->inspects &&
            (request->sized ? request->length : exchange->body.len) > DLP_BODY_MAX)
            refuse(peer, 403, NULL,
                   "a request to %s is refused: it cannot be inspected: it is over %d MiB",
                   name_of(peer), DLP_BODY_MAX >> 20);
        else if (!read_body(peer, &exchange->body))
            return;
        else if (!peer_hold(peer, exchange->body.len))
            refuse(peer, 503, "Try again later.", "too many requests are being inspected");
        else if (exchange->checks_push)
            check_push(peer);
        if (peer->state != PEER_EXCHANGE)
            return;
    }
    exchange->phase = exchange->inspects && exchange->body.len > 0 ? PHASE_VET : PHASE_DIAL;
    if (exchange->phase == PHASE_DIAL)
        return;
    exchange->vet = (struct vet){.proxy = peer->proxy,
                                 .host = &peer->entry->host,
                                 .flow = peer->flow,
                                 .body = &exchange->body,
                                 .signed_in = is_signed_in(peer),
                                 .wake = peer_run,
                                 .context = peer};
    vet_start(&exchange->vet, http_get(request, "content-type"),
              http_get(request, "content-encoding"));
}

static void await_vet(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    enum vet_state state = vet_poll(&exchange->vet);
    /* Once decoded, a body may be far larger. */
    if (!peer_hold(peer, exchange->body.len + exchange->vet.found.text.len))
        refuse(peer, 503, "Try again later.", "too many requests are being inspected");
    else if (state == VET_PASSED)
        exchange->phase = PHASE_DIAL;
    else if (state == VET_REFUSED)
        refuse(peer, 403, "Nothing was sent. Leave that out, or tell the user about --dlp.",
               "a request to %s is refused: %s", name_of(peer), exchange->vet.why);
}

static void write_first_lines(const struct peer *peer, struct buf *out)
{
    const struct route *route = peer->route;
    buf_puts(out, peer->request.method);
    buf_u8(out, ' ');
    if (peer->relay) {
        buf_puts(out, "http://");
        host_write(route ? &route->to : &peer->entry->host, 80, out);
    }
    buf_add(out, peer->exchange->path.data, peer->exchange->path.len);
    buf_puts(out, " HTTP/1.1\r\nHost: ");
    const char *given = http_get(&peer->request, "host");
    if (route && *route->as.name)
        host_write(&route->as, url_default_port(peer->secure), out);
    else if (given)
        buf_puts(out, given);
    else
        host_write(&peer->entry->host, url_default_port(peer->secure), out);
    buf_puts(out, "\r\n");
    if (peer->relay)
        upstream_authorize(peer->relay, out);
}

static void send_head(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    const struct http *request = &peer->request;
    struct buf *out = &peer->server->out;
    write_first_lines(peer, out);
    buf_add(out, exchange->fields.data, exchange->fields.len);
    for (const struct field *field = request->fields; field->name; field++)
        if (!exchange->vet.replaced && strcasecmp(field->name, "content-encoding") == 0)
            http_write_field(out, field->name, field->value);
    if (exchange->wants_websocket)
        buf_puts(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    bool whole = exchange->request_read, chunked = request->chunked && !whole;
    if (chunked)
        buf_puts(out, "Transfer-Encoding: chunked\r\n");
    else if (whole || request->sized)
        buf_printf(out, "Content-Length: %" PRIu64 "\r\n",
                   whole ? (uint64_t)exchange->body.len : request->length);
    buf_puts(out, "\r\n");
    http_write_body(out, &exchange->body, chunked, false);
    if (exchange->body.len > 0)
        audit_body(peer->flow, AUDIT_REQUEST, exchange->body.data, exchange->body.len);

    buf_free(&exchange->body);
    buf_free(&exchange->fields);
    buf_free(&exchange->path);
    vet_free(&exchange->vet);
    http_begin(&exchange->reply, HTTP_RESPONSE);
    exchange->reply.bodiless = strcmp(request->method, "HEAD") == 0;
    exchange->phase = PHASE_FLOW;
    peer->server->uses++;
}

static void await_server(struct peer *peer)
{
    /* It may have closed while the body was held. */
    if (peer->server && (stream_fill(peer->server) || peer->server->ended)) {
        stream_free(peer->server);
        peer->server = NULL;
        peer->exchange->reused = false;
    }
    if (peer->server)
        send_head(peer);
    else if (!peer->dial)
        peer_dial(peer, peer->secure ? DIAL_HTTPS : DIAL_HTTP);
}

static void send_body(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    AUTO_BUF struct buf piece = {0};
    while (!exchange->request_read && stream_has_room(peer->server) && read_body(peer, &piece)) {
        http_write_body(&peer->server->out, &piece, peer->request.chunked, exchange->request_read);
        if (piece.len > 0)
            audit_body(peer->flow, AUDIT_REQUEST, piece.data, piece.len);
        piece.len = 0;
    }
    if (peer->held > 0 && stream_flush(peer->server))
        peer_hold(peer, 0);
}

void exchange_step(struct peer *peer)
{
    static void (*const phases[])(struct peer *) = {[PHASE_COLLECT] = collect,
                                                    [PHASE_VET] = await_vet,
                                                    [PHASE_DIAL] = await_server,
                                                    [PHASE_FLOW] = send_body};
    struct exchange *exchange = peer->exchange;
    enum exchange_phase phase;
    do {
        phase = exchange->phase;
        phases[phase](peer);
    } while (peer->state == PEER_EXCHANGE && exchange->phase != phase);
    if (peer->state == PEER_EXCHANGE && phase == PHASE_FLOW)
        reply_step(peer);
    /* So that a model stops working on what nobody will read. */
    if (peer->state == PEER_EXCHANGE && exchange->request_read && peer_abandoned(peer))
        peer_enter(peer, PEER_GONE);
}

void exchange_free(struct exchange *exchange)
{
    swap_free(&exchange->swap);
    buf_free(&exchange->path);
    buf_free(&exchange->fields);
    buf_free(&exchange->body);
    vet_free(&exchange->vet);
    http_free(&exchange->reply);
    mask_free(&exchange->mask);
    inflater_free(exchange->inflater);
    restorer_free(exchange->restorer);
    buf_free(&exchange->decoded);
    tokens_free(exchange->tokens);
    free(exchange);
}
