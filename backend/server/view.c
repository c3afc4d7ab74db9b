#include "backend/server/view.h"

#include <stdlib.h>

#include "backend/proto/proto.h"
#include "backend/proto/screen.h"
#include "backend/proto/wire.h"
#include "vt/input/encode.h"

enum {
    FRAME_MS = 8,        /* between two pictures of one busy pane */
    URGENT_FRAMES = 2,   /* after a key; programs often answer in two writes */
    KEPT_MAX = 16 << 10, /* of pictures from before a hold */
};

struct shown {
    struct session *session;
    int cols, rows;
    struct screen_sent sent;
    struct buf kept; /* frames that `sent` counts but that have not left yet */
    uint64_t generation, due_at;
    int urgent;
    bool yields; /* a browser: the pane keeps its colours, and any larger viewer's size */
};

struct view {
    struct shown *panes;
    size_t count;
    struct session *focus;
    bool painting; /* a batch is in flight */
    struct buf batch, scratch;
};

static struct shown *find(const struct view *view, const struct session *session)
{
    for (size_t i = 0; i < view->count; i++)
        if (view->panes[i].session == session)
            return &view->panes[i];
    return NULL;
}

static void drop(struct view *view, struct shown *shown)
{
    screen_sent_free(&shown->sent);
    buf_free(&shown->kept);
    *shown = view->panes[--view->count];
}

struct view *view_new(void)
{
    return xcalloc(1, sizeof(struct view));
}

void view_free(struct view *view)
{
    while (view->count > 0)
        drop(view, view->panes);
    free(view->panes);
    buf_free(&view->batch);
    buf_free(&view->scratch);
    free(view);
}

static void take_over(struct client *client, const struct shown *shown)
{
    shown->session->owner = client;
    if (!shown->yields)
        pane_set_colors(shown->session->pane, &client->colors);
    const struct vt *vt = pane_vt(shown->session->pane);
    if (vt_cols(vt) != shown->cols || vt_rows(vt) != shown->rows)
        attention_resized(shown->session);
    pane_resize(shown->session->pane, shown->cols, shown->rows);
}

/* Between two browsers the area decides, or a tall phone would hold a desktop at its width. */
static bool gives_way(const struct shown *shown, const struct shown *theirs)
{
    return theirs->yields ? theirs->cols * theirs->rows > shown->cols * shown->rows
                          : theirs->cols > shown->cols || theirs->rows > shown->rows;
}

static void claim(struct client *client, const struct shown *shown)
{
    const struct client *owner = shown->session->owner;
    for (struct client *other = client->server->clients; shown->yields && other;
         other = other->next) {
        const struct shown *theirs = find(other->view, shown->session);
        if (!theirs || !gives_way(shown, theirs))
            continue;
        if (!owner || owner == client)
            take_over(other, theirs);
        return;
    }
    take_over(client, shown);
}

static void hand_on(struct client *leaving, struct session *session)
{
    session->owner = NULL;
    for (struct client *other = leaving->server->clients; other; other = other->next) {
        const struct shown *shown = other == leaving ? NULL : find(other->view, session);
        if (shown) {
            claim(other, shown);
            return;
        }
    }
}

static bool names_session(json_object *panes, const struct session *session)
{
    js_each(pane, panes)
        if (js_int(pane, "session", 0) == session->id)
            return true;
    return false;
}

static int read_size(json_object *pane, const char *key, int max)
{
    int64_t size = js_int(pane, key, 1);
    return size > max ? max : size < 1 ? 1 : (int)size;
}

void view_show(struct client *client, json_object *panes)
{
    struct view *view = client->view;
    for (size_t i = view->count; i-- > 0;) {
        struct session *session = view->panes[i].session;
        if (names_session(panes, session))
            continue;
        view_focus(client, session, false);
        drop(view, &view->panes[i]);
        if (session->owner == client)
            hand_on(client, session);
    }
    js_each(pane, panes) {
        struct session *session = session_by_id(client->server, js_int(pane, "session", 0));
        struct shown *shown = find(view, session);
        if (!session || (!shown && view->count == PROTO_PANES_MAX))
            continue;
        if (!shown) {
            view->panes = xrealloc(view->panes, view->count + 1, sizeof *view->panes);
            shown = &view->panes[view->count++];
            *shown = (struct shown){.session = session};
        }
        if (js_bool(pane, "fresh")) {
            screen_sent_free(&shown->sent);
            buf_free(&shown->kept);
            shown->generation = 0;
        }
        shown->yields = js_bool(pane, "yields");
        shown->cols = read_size(pane, "cols", VT_MAX_COLS);
        shown->rows = read_size(pane, "rows", VT_MAX_ROWS);
        if (!session->owner || session->owner == client)
            claim(client, shown);
    }
    server_touch(client->server);
}

void view_leave(struct client *client)
{
    view_show(client, NULL);
}

void view_typed(struct client *client, struct session *session)
{
    struct shown *shown = find(client->view, session);
    if (!shown)
        return;
    shown->urgent = URGENT_FRAMES;
    for (struct session *other = client->server->sessions; other; other = other->next)
        if (other != session)
            pane_give_way(other->pane);
    if (session->owner != client)
        claim(client, shown);
}

static void tell_focus(struct session *session, bool focused)
{
    struct err ignored;
    AUTO_BUF struct buf bytes = {0};
    vt_encode_focus(vt_modes(pane_vt(session->pane)), focused, &bytes);
    if (bytes.len > 0)
        session_input(session, &bytes, &ignored);
}

void view_focus(struct client *client, struct session *session, bool focused)
{
    struct view *view = client->view;
    if ((view->focus == session) == focused)
        return;
    if (view->focus)
        tell_focus(view->focus, false);
    view->focus = focused ? session : NULL;
    if (focused)
        tell_focus(session, true);
    server_touch(client->server);
}

void view_ready(struct client *client)
{
    client->view->painting = false;
    server_touch(client->server);
}

static void add_picture(struct view *view, struct shown *shown, struct buf *out)
{
    view->scratch.len = 0;
    buf_u32(&view->scratch, shown->session->id);
    fault_enter(pane_suspect(shown->session->pane), FAULT_SCREEN);
    if (screen_diff(&shown->sent, pane_vt(shown->session->pane), &view->scratch))
        wire_write(out, PROTO_SCREEN, view->scratch.data, view->scratch.len);
    fault_leave();
}

static void add_if_due(struct client *client, struct shown *shown)
{
    struct view *view = client->view;
    const struct session *session = shown->session;
    uint64_t now = uv_now(client->server->loop);
    bool fresh =
        shown->generation != session->generation && !vt_modes(pane_vt(session->pane))->synchronized;
    if ((!fresh && shown->kept.len == 0) || (client->shared_only && !session->spec.web))
        return;
    if (now < shown->due_at && shown->urgent == 0) {
        server_touch_at(client->server, shown->due_at);
        return;
    }
    size_t before = view->batch.len;
    buf_add(&view->batch, shown->kept.data, shown->kept.len);
    buf_free(&shown->kept);
    if (fresh) {
        shown->generation = session->generation;
        add_picture(view, shown, &view->batch);
    }
    if (view->batch.len > before) {
        shown->due_at = now + FRAME_MS;
        shown->urgent -= shown->urgent > 0;
    }
}

void view_settle(struct client *client)
{
    struct view *view = client->view;
    if (view->focus)
        attention_seen(view->focus);
    if (view->painting)
        return;
    view->batch.len = 0;
    for (size_t i = 0; i < view->count; i++)
        add_if_due(client, &view->panes[i]);
    if (view->batch.len == 0)
        return;
    wire_write(&view->batch, PROTO_PAINT, NULL, 0);
    conn_send_frames(client->conn, &view->batch);
    view->painting = true;
}

void views_keep_picture(struct session *session)
{
    for (struct client *client = session->server->clients; client; client = client->next) {
        struct shown *shown = find(client->view, session);
        if (shown && shown->kept.len < KEPT_MAX)
            add_picture(client->view, shown, &shown->kept);
    }
}

void views_forget(struct session *session)
{
    for (struct client *client = session->server->clients; client; client = client->next) {
        struct shown *shown = find(client->view, session);
        if (shown)
            drop(client->view, shown);
        if (client->view->focus == session)
            client->view->focus = NULL;
    }
}
