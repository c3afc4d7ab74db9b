#include <inttypes.h>
#include <string.h>

#include "backend/egress/exchange.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/restore.h"
#include "backend/egress/refusal.h"
#include "backend/egress/websocket.h"

enum {
    DECODED_MAX = 64 << 20 /* from one piece */
};

static void end_flow(struct peer *peer, const char *error)
{
    audit_end(peer->flow, error);
    peer->flow = NULL;
}

static bool keeps_length(const struct exchange *exchange)
{
    return exchange->reply.sized && !exchange->inflater && !exchange->restorer;
}

static void write_head(struct peer *peer, const char *last_lines)
{
    const struct exchange *exchange = peer->exchange;
    const struct http *reply = &exchange->reply;
    struct buf *out = &peer->client->out;
    size_t start = out->len;
    buf_printf(out, "HTTP/1.1 %03d %s\r\n", reply->status, reply->line);
    for (const struct field *field = reply->fields; field->name; field++) {
        audit_header(peer->flow, AUDIT_RESPONSE, field->name, field->value);
        if (!http_is_local(reply, field->name) &&
            !(exchange->inflater && strcasecmp(field->name, "content-encoding") == 0))
            http_write_field(out, field->name, field->value);
    }
    audit_response(peer->flow, reply->status, reply->line);
    mask_all(&exchange->swap.secrets, out->data + start, out->len - start);
    if (keeps_length(exchange))
        buf_printf(out, "Content-Length: %" PRIu64 "\r\n", reply->length);
    if (exchange->chunks_reply)
        buf_puts(out, "Transfer-Encoding: chunked\r\n");
    buf_puts(out, last_lines);
    buf_puts(out, "\r\n");
}

static void upgrade(struct peer *peer)
{
    const struct http *reply = &peer->exchange->reply;
    if (!peer->exchange->wants_websocket || !http_lists(reply, "upgrade", "websocket")) {
        refuse(peer, 502, NULL, "%s switched to a protocol that was not asked for",
               peer->entry->host.name);
        return;
    }
    write_head(peer, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    if (peer_is_intercepted(peer))
        websocket_begin(peer, &peer->exchange->swap.secrets);
    else
        peer_enter(peer, PEER_TUNNEL);
}

static void on_decoded(void *context, const char *bytes, size_t len)
{
    struct buf *decoded = context;
    if (decoded->len <= DECODED_MAX)
        buf_add(decoded, bytes, len);
}

static void start_inflater(struct exchange *exchange)
{
    const char *encoding = http_get(&exchange->reply, "content-encoding");
    bool is_read = exchange->swap.secrets.len > 0 || exchange->restorer;
    if (!exchange->reply.has_body || !is_read || decode_is_plain(encoding))
        return;
    exchange->inflater = inflater_new(encoding, SIZE_MAX, on_decoded, &exchange->decoded);
    if (inflater_feed(exchange->inflater, "", 0) != DECODE_UNKNOWN)
        return;
    inflater_free(exchange->inflater);
    exchange->inflater = NULL;
    restorer_free(exchange->restorer);
    exchange->restorer = NULL;
}

static bool may_be_an_answer(const struct http *reply)
{
    const char *type = http_get(reply, "content-type");
    return reply->has_body && reply->status / 100 == 2 &&
           (!type || strcasestr(type, "json") || strcasestr(type, "text/"));
}

static void take_head(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    struct http *reply = &exchange->reply;
    if (reply->status == 101) {
        upgrade(peer);
        return;
    }
    if (reply->status < 200) {
        bool bodiless = reply->bodiless;
        http_begin(reply, HTTP_RESPONSE);
        reply->bodiless = bodiless;
        return;
    }
    const struct http *request = &peer->request;
    exchange->replying = true;
    bool from_model = peer_is_model(peer) && may_be_an_answer(reply);
    if (from_model && proxy_restores(peer->proxy))
        exchange->restorer = restorer_new(dlp_map(peer->proxy->dlp));
    start_inflater(exchange);
    exchange->chunks_reply = reply->has_body && !keeps_length(exchange) && !request->is_old;
    exchange->keeps_client = request->keep_alive && !request->is_old;
    write_head(peer, exchange->keeps_client ? "" : "Connection: close\r\n");
    if (from_model)
        exchange->tokens = tokens_new(&peer->proxy->tokens, http_get(reply, "content-encoding"));
}

static void finish(struct peer *peer)
{
    const struct exchange *exchange = peer->exchange;
    end_flow(peer, NULL);
    if (!exchange->reply.keep_alive || !stream_flush(peer->server)) {
        stream_free(peer->server);
        peer->server = NULL;
    }
    peer_enter(peer,
               exchange->keeps_client && exchange->request_read ? PEER_REQUEST : PEER_CLOSING);
}

static void take_body(struct peer *peer, struct buf *piece, bool last)
{
    struct exchange *exchange = peer->exchange;
    if (piece->len > 0) {
        audit_body(peer->flow, AUDIT_RESPONSE, piece->data, piece->len);
        if (exchange->tokens && tokens_feed(exchange->tokens, piece->data, piece->len))
            proxy_changed(peer->proxy);
    }
    if (exchange->inflater) {
        enum decoding result = inflater_feed(exchange->inflater, buf_str(piece), piece->len);
        buf_free(piece);
        *piece = exchange->decoded;
        exchange->decoded = (struct buf){0};
        if (piece->len > DECODED_MAX ||
            (result != DECODE_ENDED && (last || result != DECODE_MORE))) {
            end_flow(peer, "the reply cannot be decoded");
            peer_enter(peer, PEER_CLOSING);
            return;
        }
    }
    if (exchange->restorer && !restorer_feed(exchange->restorer, piece, last)) {
        static const char why[] = "a reply is broken off: one of its events is over 64 MiB";
        proxy_refused(peer->proxy, why);
        end_flow(peer, why);
        peer_enter(peer, PEER_CLOSING);
        return;
    }
    mask_feed(&exchange->mask, piece, last);
    http_write_body(&peer->client->out, piece, exchange->chunks_reply, last);
    piece->len = 0;
    if (last)
        finish(peer);
}

static void break_off(struct peer *peer, enum http_step step)
{
    const struct exchange *exchange = peer->exchange;
    const char *why = step == STEP_CLOSED ? "there was none" : exchange->reply.error;
    /* Clients retry when a kept connection closes under a request, so this one does too. */
    if (exchange->replying || (step == STEP_CLOSED && exchange->reused)) {
        end_flow(peer, why);
        peer_enter(peer, PEER_CLOSING);
    } else {
        refuse(peer, 502, NULL, "the reply from %s is no good: %s", peer->entry->host.name, why);
    }
}

void reply_step(struct peer *peer)
{
    AUTO_BUF struct buf piece = {0};
    while (peer->state == PEER_EXCHANGE && stream_has_room(peer->client)) {
        enum http_step step = http_read(&peer->exchange->reply, peer->server, &piece);
        if (step == STEP_WAIT)
            return;
        if (step == STEP_HEAD)
            take_head(peer);
        else if (step == STEP_BODY || step == STEP_END)
            take_body(peer, &piece, step == STEP_END);
        else
            break_off(peer, step);
    }
}
