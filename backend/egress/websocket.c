#include "backend/egress/websocket.h"

#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <wslay/wslay.h>

#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/restore.h"
#include "backend/egress/mask.h"
#include "backend/egress/vet.h"

enum {
    FRAGMENT_MAX = 256 << 10, /* a longer frame is passed on in parts */
    CLOSE_REASON_MAX = 123,
};

/* One direction. */
struct lane {
    struct stream *from, *to;
    wslay_frame_context_ptr frames;
    enum audit_side side;
    struct buf data, control;
    uint64_t frame_seen;
    uint8_t opcode; /* of the message under way, or 0 */
    bool continued; /* some of that message has been passed on */
};

struct websocket {
    struct lane up, down;
    bool inspects, vetting;
    struct vet vet;
    struct strv secrets;
    struct mask mask;
    struct tokens *tokens;
    struct restorer *restorer;
};

static ssize_t on_send(const uint8_t *bytes, size_t len, int flags, void *context)
{
    (void)flags;
    buf_add(&((struct lane *)context)->to->out, bytes, len);
    return (ssize_t)len;
}

static ssize_t on_receive(uint8_t *bytes, size_t len, int flags, void *context)
{
    (void)flags;
    struct stream *from = ((struct lane *)context)->from;
    if (from->in.len == 0)
        stream_fill(from);
    len = zmin(len, from->in.len);
    if (len == 0)
        return -1;
    memcpy(bytes, from->in.data, len);
    stream_take(from, len);
    return (ssize_t)len;
}

static int on_mask(uint8_t *bytes, size_t len, void *context)
{
    (void)context;
    return RAND_bytes(bytes, (int)len) == 1 ? 0 : -1;
}

static void open_lane(struct lane *lane, struct stream *from, struct stream *to,
                      enum audit_side side)
{
    static const struct wslay_frame_callbacks callbacks = {on_send, on_receive, on_mask};
    *lane = (struct lane){.from = from, .to = to, .side = side};
    if (wslay_frame_context_init(&lane->frames, &callbacks, lane) != 0)
        abort();
}

void websocket_begin(struct peer *peer, struct strv *secrets)
{
    struct websocket *socket = peer->websocket = xcalloc(1, sizeof *socket);
    open_lane(&socket->up, peer->client, peer->server, AUDIT_REQUEST);
    open_lane(&socket->down, peer->server, peer->client, AUDIT_RESPONSE);
    socket->secrets = *secrets;
    *secrets = (struct strv){0};
    socket->mask.secrets = &socket->secrets;
    if (peer_is_model(peer)) {
        socket->inspects = peer->proxy->dlp;
        socket->restorer = socket->inspects ? restorer_new(dlp_map(peer->proxy->dlp)) : NULL;
        socket->tokens = tokens_new(&peer->proxy->tokens, NULL);
    }
    peer_enter(peer, PEER_WEBSOCKET);
}

/* Empties `payload`. */
static void write_frame(struct lane *lane, uint8_t opcode, bool last, struct buf *payload)
{
    struct wslay_frame_iocb frame = {.fin = last,
                                     .opcode = opcode,
                                     .mask = lane->side == AUDIT_REQUEST,
                                     .payload_length = payload->len,
                                     .data = (const uint8_t *)buf_str(payload),
                                     .data_length = payload->len};
    lane->to->failed |= wslay_frame_send(lane->frames, &frame) < 0;
    buf_free(payload);
}

static void hang_up(struct peer *peer, int code, const char *why)
{
    AUTO_FREE char *text =
        xasprintf("a WebSocket to %s is closed: %s", peer->entry->host.name, why);
    proxy_refused(peer->proxy, text);
    audit_end(peer->flow, text);
    peer->flow = NULL;
    struct buf payload = {0};
    buf_printf(&payload, "%c%cabx-tui: %s", code >> 8, code & 0xff, why);
    payload.len = zmin(payload.len, 2 + CLOSE_REASON_MAX);
    for (size_t i = 2; i < payload.len; i++)
        if ((uint8_t)payload.data[i] > '~')
            payload.data[i] = '?';
    write_frame(&peer->websocket->down, WSLAY_CONNECTION_CLOSE, true, &payload);
    peer_enter(peer, PEER_CLOSING);
}

/* Whether the message under way is held until it is whole, to have its secrets restored. */
static bool restores(const struct peer *peer, const struct lane *lane)
{
    const struct websocket *socket = peer->websocket;
    return lane == &socket->down && socket->restorer && !lane->continued &&
           proxy_restores(peer->proxy);
}

static bool restore_message(struct websocket *socket)
{
    AUTO_STRV struct strv before = {0};
    struct lane *lane = &socket->down;
    if (lane->data.len > RESTORE_EVENT_MAX ||
        !restorer_message(socket->restorer, &lane->data, &before))
        return false;
    for (size_t i = 0; i < before.len; i++) {
        struct buf payload = {0};
        buf_puts(&payload, before.items[i]);
        mask_all(&socket->secrets, payload.data, payload.len);
        write_frame(lane, lane->opcode, true, &payload);
    }
    return true;
}

static void pass_data(struct peer *peer, struct lane *lane, bool last)
{
    struct websocket *socket = peer->websocket;
    struct buf *data = &lane->data;
    audit_message(peer->flow, lane->side, lane->opcode == WSLAY_BINARY_FRAME, buf_str(data),
                  data->len, last);
    if (lane == &socket->down) {
        if (socket->tokens && tokens_feed(socket->tokens, data->data, data->len))
            proxy_changed(peer->proxy);
        if (restores(peer, lane) && !restore_message(socket)) {
            hang_up(peer, WSLAY_CODE_MESSAGE_TOO_BIG, "a reply is too long to be restored");
            return;
        }
        mask_feed(&socket->mask, data, last);
    }
    write_frame(lane, lane->continued ? WSLAY_CONTINUATION_FRAME : lane->opcode, last, data);
    lane->continued = !last;
    if (last)
        lane->opcode = 0;
}

static void hold_data(struct peer *peer, struct lane *lane, bool last)
{
    struct websocket *socket = peer->websocket;
    if (lane->data.len > DLP_BODY_MAX || !peer_hold(peer, lane->data.len)) {
        hang_up(peer, WSLAY_CODE_MESSAGE_TOO_BIG, "a message is too long to be inspected");
    } else if (last && lane->data.len == 0) {
        pass_data(peer, lane, true);
    } else if (last) {
        socket->vetting = true;
        socket->vet = (struct vet){.proxy = peer->proxy,
                                   .host = &peer->entry->host,
                                   .flow = peer->flow,
                                   .body = &lane->data,
                                   .wake = peer_run,
                                   .context = peer};
        vet_start(&socket->vet, NULL, NULL);
    }
}

/* False if it breaks the protocol. No extension was agreed, so no reserved bit has a meaning. */
static bool take_piece(struct peer *peer, struct lane *lane, const struct wslay_frame_iocb *frame)
{
    struct websocket *socket = peer->websocket;
    bool first = lane->frame_seen == 0, control = wslay_is_ctrl_frame(frame->opcode);
    lane->frame_seen += frame->data_length;
    bool whole = lane->frame_seen == frame->payload_length, last = whole && frame->fin;
    if (whole)
        lane->frame_seen = 0;
    if (frame->rsv || (frame->opcode & 7) > WSLAY_BINARY_FRAME)
        return false;
    buf_add(control ? &lane->control : &lane->data, frame->data, frame->data_length);
    if (control) {
        if (lane == &socket->down)
            mask_all(&socket->secrets, lane->control.data, lane->control.len);
        if (whole)
            write_frame(lane, frame->opcode, true, &lane->control);
        return true;
    }
    if (first && (frame->opcode == WSLAY_CONTINUATION_FRAME) != (lane->opcode != 0))
        return false;
    if (frame->opcode != WSLAY_CONTINUATION_FRAME)
        lane->opcode = frame->opcode;
    if (lane == &socket->up && socket->inspects)
        hold_data(peer, lane, last);
    else if (restores(peer, lane) ? last || lane->data.len > RESTORE_EVENT_MAX
                                  : whole || lane->data.len >= FRAGMENT_MAX)
        pass_data(peer, lane, last);
    return true;
}

/* False while the message that was held is not cleared. */
static bool await_vet(struct peer *peer)
{
    struct websocket *socket = peer->websocket;
    enum vet_state state = vet_poll(&socket->vet);
    if (state == VET_REFUSED)
        hang_up(peer, WSLAY_CODE_POLICY_VIOLATION, socket->vet.why);
    if (state != VET_PASSED)
        return false;
    vet_free(&socket->vet);
    socket->vetting = false;
    pass_data(peer, &socket->up, true);
    return true;
}

/* False once nothing more will come that way. */
static bool drive(struct peer *peer, struct lane *lane)
{
    struct websocket *socket = peer->websocket;
    while (peer->state == PEER_WEBSOCKET) {
        if ((lane == &socket->up && socket->vetting && !await_vet(peer)) ||
            !stream_has_room(lane->to))
            break;
        if (lane == &socket->up)
            peer_hold(peer, lane->data.len);
        struct wslay_frame_iocb frame;
        ssize_t result = wslay_frame_recv(lane->frames, &frame);
        if (result == WSLAY_ERR_WANT_READ && lane->from->in.len == 0 && !stream_fill(lane->from))
            return !lane->from->ended;
        /* A header may come alone, before any of its payload. */
        if (result == WSLAY_ERR_WANT_READ || (result == 0 && frame.payload_length > 0))
            continue;
        if (result < 0 || !take_piece(peer, lane, &frame))
            hang_up(peer, WSLAY_CODE_PROTOCOL_ERROR, "a frame is malformed");
    }
    return true;
}

void websocket_step(struct peer *peer)
{
    if (!drive(peer, &peer->websocket->up))
        stream_shut(peer->server);
    if (drive(peer, &peer->websocket->down))
        return;
    audit_end(peer->flow, NULL);
    peer->flow = NULL;
    peer_enter(peer, PEER_CLOSING);
}

void websocket_free(struct websocket *websocket)
{
    if (!websocket)
        return;
    struct lane *lanes[] = {&websocket->up, &websocket->down};
    for (size_t i = 0; i < COUNT(lanes); i++) {
        wslay_frame_context_free(lanes[i]->frames);
        buf_free(&lanes[i]->data);
        buf_free(&lanes[i]->control);
    }
    vet_free(&websocket->vet);
    strv_free(&websocket->secrets);
    mask_free(&websocket->mask);
    restorer_free(websocket->restorer);
    tokens_free(websocket->tokens);
    free(websocket);
}
