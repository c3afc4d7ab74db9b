#include "backend/web/channel.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <wslay/wslay.h>

#include "backend/base/watch.h"

/* From RFC 6455. */
#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

enum {
    KEY_LEN = 24,
    PING_MS = 30000,
    UNREAD_MAX = 32 << 20,
    MESSAGES_PER_S = 1000,
    MESSAGES_BURST = 5000
};

struct channel {
    struct peer *peer;
    wslay_event_context_ptr wslay;
    channel_receiver *receive;
    struct timer *ping;
    struct rate rate;
    bool silent; /* since the last ping */
};

static bool is_open(const struct channel *channel)
{
    return channel->peer->phase == PEER_SOCKET;
}

static ssize_t on_read(wslay_event_context_ptr wslay, uint8_t *bytes, size_t len, int flags,
                       void *context)
{
    struct channel *channel = context;
    struct stream *stream = channel->peer->stream;
    (void)flags;
    if (stream->in.len == 0)
        stream_fill(stream);
    if (stream->in.len == 0 || !is_open(channel)) {
        wslay_event_set_error(wslay, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    len = zmin(len, stream->in.len);
    memcpy(bytes, stream->in.data, len);
    stream_take(stream, len);
    channel->silent = false;
    return (ssize_t)len;
}

static ssize_t on_write(wslay_event_context_ptr wslay, const uint8_t *bytes, size_t len, int flags,
                        void *context)
{
    struct channel *channel = context;
    (void)wslay, (void)flags;
    buf_add(&channel->peer->stream->out, bytes, len);
    return (ssize_t)len;
}

static void on_message(wslay_event_context_ptr wslay, const struct wslay_event_on_msg_recv_arg *arg,
                       void *context)
{
    struct channel *channel = context;
    (void)wslay;
    if (!is_open(channel))
        return;
    if (!rate_allows(&channel->rate, uv_now(channel->peer->web->loop), MESSAGES_PER_S,
                     MESSAGES_BURST)) {
        channel_close(channel, CHANNEL_MISUSED, "too many messages");
        return;
    }
    if (wslay_is_ctrl_frame(arg->opcode))
        return;
    AUTO_JS json_object *message = arg->msg_length ? js_parse(arg->msg, arg->msg_length) : NULL;
    if (json_object_is_type(message, json_type_object))
        channel->receive(channel->peer, message);
    else
        channel_close(channel, CHANNEL_MISUSED, "a message is a JSON object");
}

static void flush(struct channel *channel)
{
    struct stream *stream = channel->peer->stream;
    if (wslay_event_send(channel->wslay) != 0 || wslay_event_get_close_sent(channel->wslay) ||
        stream->out.len > UNREAD_MAX)
        peer_close(channel->peer);
}

/* A phone that has gone from behind a tunnel would keep the session at its size. */
static void on_ping_due(void *context)
{
    struct channel *channel = context;
    peer_review(channel->peer);
    if (channel->silent) {
        channel_close(channel, CHANNEL_RESTART, "no answer to a ping");
    } else if (is_open(channel)) {
        channel->silent = true;
        wslay_event_queue_msg(channel->wslay, &(struct wslay_event_msg){.opcode = WSLAY_PING});
        timer_start(channel->ping, PING_MS);
        peer_wake(channel->peer);
    }
}

bool channel_check(struct peer *peer)
{
    const struct http *http = &peer->http;
    const char *key = http_get(http, "sec-websocket-key");
    if (strcmp(http->method, "GET") != 0 || !http_lists(http, "upgrade", "websocket") ||
        !http_lists(http, "connection", "upgrade") ||
        !http_lists(http, "sec-websocket-version", "13") || !key || strlen(key) != KEY_LEN)
        return peer_refuse(peer, 400, "this path takes a WebSocket, of version 13");
    size_t count = 0;
    for (const struct peer *other = peer->web->peers; other; other = other->next)
        count += other->phase == PEER_SOCKET;
    return count < WEB_SOCKETS_MAX ||
           peer_refuse(peer, 429, "%d WebSockets are open, which is the limit", WEB_SOCKETS_MAX);
}

static void shake_hands(struct peer *peer)
{
    uint8_t digest[SHA_DIGEST_LENGTH], proof[2 * SHA_DIGEST_LENGTH];
    struct buf *out = &peer->stream->out;
    AUTO_FREE char *text =
        xasprintf("%s" HANDSHAKE_GUID, http_get(&peer->http, "sec-websocket-key"));
    EVP_EncodeBlock(proof, SHA1((const uint8_t *)text, strlen(text), digest), sizeof digest);
    buf_puts(out, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                  "Connection: Upgrade\r\n");
    http_write_field(out, "Sec-WebSocket-Accept", (const char *)proof);
    if (http_lists(&peer->http, "sec-websocket-protocol", GATE_PROTOCOL))
        http_write_field(out, "Sec-WebSocket-Protocol", GATE_PROTOCOL);
    buf_puts(out, "\r\n");
}

void channel_open(struct peer *peer, channel_receiver *receive)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = on_read, .send_callback = on_write, .on_msg_recv_callback = on_message};
    struct channel *channel = peer->channel = xmalloc(sizeof *channel);
    *channel = (struct channel){
        .peer = peer, .receive = receive, .ping = timer_new(peer->web->loop, on_ping_due, channel)};
    if (wslay_event_context_server_init(&channel->wslay, &callbacks, channel) != 0)
        abort();
    wslay_event_config_set_max_recv_msg_length(channel->wslay, WEB_MESSAGE_MAX);
    shake_hands(peer);
    peer->phase = PEER_SOCKET;
    timer_start(channel->ping, PING_MS);
    peer_wake(peer);
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    wslay_event_context_free(channel->wslay);
    timer_free(channel->ping);
    free(channel);
}

void channel_turn(struct channel *channel)
{
    const struct stream *stream = channel->peer->stream;
    bool broken = wslay_event_recv(channel->wslay) != 0;
    if (is_open(channel))
        flush(channel);
    if (is_open(channel) && (broken || stream->ended || stream->failed))
        peer_close(channel->peer);
}

void channel_send(struct channel *channel, json_object *message)
{
    const char *text = js_text(message, false);
    const struct wslay_event_msg frame = {WSLAY_TEXT_FRAME, (const uint8_t *)text, strlen(text)};
    if (is_open(channel) && wslay_event_queue_msg(channel->wslay, &frame) == 0) {
        flush(channel);
        peer_wake(channel->peer);
    }
    json_object_put(message);
}

void channel_close(struct channel *channel, enum channel_end code, const char *reason)
{
    if (!is_open(channel))
        return;
    wslay_event_queue_close(channel->wslay, code, (const uint8_t *)reason, strlen(reason));
    wslay_event_send(channel->wslay);
    peer_close(channel->peer);
}
