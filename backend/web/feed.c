#include "backend/web/feed.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/web/channel.h"
#include "backend/web/draw.h"
#include "backend/web/shared.h"
#include "vt/input/event.h"

enum {
    HISTORY_ROWS = 10000,
    HISTORY_BYTES = 4 << 20,
    BACKLOG_MAX = 2 * WEB_MESSAGE_MAX
};

struct feed {
    uint32_t session;
    struct screen screen;
    char *last_list; /* so that the page cannot tell when only other sessions change */
    bool awaits_history;
};

static void send_list(struct peer *peer, json_object *sessions)
{
    json_object *message = js_new("type", "sessions");
    js_set(message, "sessions", shared_sessions(sessions));
    const char *text = js_text(message, false);
    if (peer->feed->last_list && strcmp(text, peer->feed->last_list) == 0) {
        json_object_put(message);
        return;
    }
    free(peer->feed->last_list);
    peer->feed->last_list = xstrdup(text);
    channel_send(peer->channel, message);
}

static void send_text(struct peer *peer, const char *type, const char *text)
{
    json_object *message = js_new("type", type);
    js_set_str(message, "text", text);
    channel_send(peer->channel, message);
}

static void on_event(void *context, const char *name, json_object *message)
{
    struct peer *peer = context;
    uint32_t session = peer->feed->session;
    json_object *sessions = js_get(message, "sessions");
    bool own = session && js_int(message, "session", 0) == session;
    if (strcmp(name, "sessions") == 0 && !session) {
        send_list(peer, sessions);
    } else if (strcmp(name, "sessions") == 0 && !shared_by_id(sessions, session)) {
        channel_close(peer->channel, CHANNEL_ABSENT, "there is no such session");
    } else if (strcmp(name, "refused") == 0) {
        send_text(peer, "notice", js_str(message, "error", ""));
    } else if (strcmp(name, "denied") == 0 && own) {
        AUTO_FREE char *text = xasprintf("blocked: %s", js_str(message, "command", ""));
        send_text(peer, "notice", text);
    } else if (strcmp(name, "warning") == 0 && own) {
        send_text(peer, "notice", js_str(message, "detail", ""));
    }
}

static void send_picture(struct peer *peer, const char *type, int cols, int rows, struct buf *text)
{
    const struct screen *screen = &peer->feed->screen;
    json_object *message = js_new("type", type);
    js_set_int(message, "cols", cols);
    js_set_int(message, "rows", rows);
    js_set_int(message, "mouse", screen->modes.mouse);
    js_set_bool(message, "alt_screen", screen->modes.alt_screen);
    js_set_str(message, "draw", buf_str(text));
    channel_send(peer->channel, message);
}

static void send_screen(struct peer *peer, bool all)
{
    struct screen *screen = &peer->feed->screen;
    AUTO_BUF struct buf text = {0};
    draw_screen(screen, all || screen->restyled, &text);
    screen->restyled = false;
    send_picture(peer, "screen", screen->cols, screen->rows, &text);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct peer *peer = context;
    if (type == PROTO_PAINT) {
        send_screen(peer, false);
    } else if (reader_u32(payload) != peer->feed->session) {
        return;
    } else if (type == PROTO_SCREEN) {
        screen_apply(&peer->feed->screen, payload);
    } else if (type == PROTO_CLIPBOARD) {
        AUTO_BUF struct buf clean = {0};
        text_clean((const char *)payload->at, payload->left, "\t\r\n", &clean);
        send_text(peer, "clipboard", buf_str(&clean));
    }
}

static void on_lost(void *context)
{
    struct peer *peer = context;
    channel_close(peer->channel, CHANNEL_RESTART, "the server has gone");
}

static void take_ready(struct peer *peer, json_object *message)
{
    (void)message;
    conn_send(link_conn(peer->link), PROTO_READY, "", 0);
}

static void take_size(struct peer *peer, json_object *message)
{
    json_object *request = js_new("op", "view"), *panes = json_object_new_array();
    json_object *pane = json_object_new_object();
    int64_t cols = js_int(message, "cols", 0), rows = js_int(message, "rows", 0);
    js_set_int(pane, "session", peer->feed->session);
    js_set_int(pane, "cols", cols < 2 ? 2 : cols); /* the least that xterm.js shows */
    js_set_int(pane, "rows", rows);
    js_set_bool(pane, "yields", true);
    json_object_array_add(panes, pane);
    js_set(request, "panes", panes);
    link_send(peer->link, request, NULL, NULL);
}

static void pass_text(struct peer *peer, enum proto_type type, json_object *message)
{
    json_object *text = js_get(message, "text");
    if (json_object_is_type(text, json_type_string))
        link_input(peer->link, type, peer->feed->session, json_object_get_string(text),
                   json_object_get_string_len(text));
}

static void take_text(struct peer *peer, json_object *message)
{
    pass_text(peer, PROTO_TYPE, message);
}

static void take_paste(struct peer *peer, json_object *message)
{
    pass_text(peer, PROTO_PASTE, message);
}

static void take_key(struct peer *peer, json_object *message)
{
    struct vt_key key;
    AUTO_BUF struct buf bytes = {0};
    if (!vt_key_parse(js_str(message, "key", ""), &key))
        return;
    vt_key_write(&key, &bytes);
    link_input(peer->link, PROTO_KEY, peer->feed->session, bytes.data, bytes.len);
}

static void take_mouse(struct peer *peer, json_object *message)
{
    const struct vt_mouse mouse = {.x = (uint16_t)js_int(message, "x", 0),
                                   .y = (uint16_t)js_int(message, "y", 0),
                                   .button = (uint8_t)js_int(message, "button", 0),
                                   .mods = (uint8_t)js_int(message, "mods", 0),
                                   .action = (uint8_t)js_int(message, "action", 0)};
    AUTO_BUF struct buf bytes = {0};
    if (!vt_mouse_valid(&mouse))
        return;
    vt_mouse_write(&mouse, &bytes);
    link_input(peer->link, PROTO_MOUSE, peer->feed->session, bytes.data, bytes.len);
}

static void take_focus(struct peer *peer, json_object *message)
{
    uint8_t focused = js_bool(message, "focused");
    link_input(peer->link, PROTO_FOCUS, peer->feed->session, &focused, 1);
}

static void on_history(void *context, json_object *reply)
{
    struct peer *peer = context;
    json_object *session = js_get(reply, "session");
    AUTO_BUF struct buf rows = *link_text(peer->link), text = {0};
    *link_text(peer->link) = (struct buf){0};
    peer->feed->awaits_history = false;
    if (!js_bool(session, "web"))
        return;
    int cols = (int)js_int(session, "cols", 0);
    draw_lines(&rows, cols, HISTORY_BYTES, &text);
    send_picture(peer, "history", cols, (int)js_int(session, "rows", 0), &text);
}

static void take_history(struct peer *peer, json_object *message)
{
    (void)message;
    if (peer->feed->awaits_history)
        return;
    json_object *request = link_request("capture", peer->feed->session);
    js_set_int(request, "history", HISTORY_ROWS);
    js_set_bool(request, "rows", true);
    peer->feed->awaits_history = true;
    link_send(peer->link, request, on_history, peer);
}

static void take_redraw(struct peer *peer, json_object *message)
{
    (void)message;
    if (peer->feed->screen.rows > 0)
        send_screen(peer, true);
}

/* No message names a session or an operation of the server. */
static void on_message(struct peer *peer, json_object *message)
{
    static const struct {
        const char *type;
        void (*take)(struct peer *peer, json_object *message);
    } takers[] = {{"ready", take_ready}, {"size", take_size},       {"text", take_text},
                  {"paste", take_paste}, {"key", take_key},         {"mouse", take_mouse},
                  {"focus", take_focus}, {"history", take_history}, {"redraw", take_redraw}};
    if (conn_backlog(link_conn(peer->link)) > BACKLOG_MAX) {
        channel_close(peer->channel, CHANNEL_MISUSED, "input comes faster than it is read");
        return;
    }
    for (size_t i = 0; peer->feed->session && i < COUNT(takers); i++)
        if (strcmp(takers[i].type, js_str(message, "type", "")) == 0)
            takers[i].take(peer, message);
}

static void on_watching(void *context, json_object *reply)
{
    (void)context, (void)reply;
}

void feed_open(struct peer *peer, uint32_t session)
{
    static const struct link_events events = {
        .event = on_event, .frame = on_frame, .lost = on_lost};
    peer->feed = xcalloc(1, sizeof *peer->feed);
    peer->feed->session = session;
    timer_stop(peer->patience);
    channel_open(peer, on_message);
    link_listen(peer->link, &events, peer);
    /* We hear of an unsharing a moment late, so the server holds us to it meanwhile. */
    json_object *request = js_new("op", "watch");
    js_set_bool(request, "shared_only", true);
    /* The list precedes a reply, so sharing is checked once more before the first picture. */
    link_send(peer->link, request, on_watching, peer);
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    screen_free(&feed->screen);
    free(feed->last_list);
    free(feed);
}
