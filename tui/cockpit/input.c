#include "tui/cockpit/input.h"

#include <string.h>

#include "tui/cockpit/action.h"
#include "tui/cockpit/arrange.h"
#include "tui/dialogs/dialog.h"
#include "tui/views/sidebar.h"

enum {
    BACKLOG_MAX = 2 * OUTER_PASTE_MAX
};

static void send_input(struct cockpit *cockpit, enum proto_type type, uint32_t session,
                       const void *bytes, size_t len)
{
    if (conn_backlog(link_conn(cockpit->link)) > BACKLOG_MAX)
        cockpit_complain(cockpit, "The server is not reading input");
    else if (session)
        link_input(cockpit->link, type, session, bytes, len);
}

/* A release goes to the pane only if the press did. */
static bool track_held(struct keyboard *keyboard, const struct vt_key *key)
{
    uint32_t *held = keyboard->held;
    bool was_held = false;
    for (size_t i = 0; i < COUNT(keyboard->held); i++) {
        was_held |= held[i] == key->code;
        held[i] = held[i] == key->code ? 0 : held[i];
    }
    if (key->action == VT_RELEASE)
        return was_held;
    memmove(held + 1, held, sizeof keyboard->held - sizeof *held);
    held[0] = key->code;
    return true;
}

static void send_key(struct cockpit *cockpit, const struct vt_key *key)
{
    const struct entry *entry = cockpit_focused(cockpit);
    if (!track_held(&cockpit->keyboard, key) || !entry)
        return;
    if (entry->state == STATE_EXITED) {
        if (key->action != VT_RELEASE)
            cockpit_notify(cockpit, "%s has exited; " PREFIX_LABEL " x removes it", entry->name);
        return;
    }
    AUTO_BUF struct buf bytes = {0};
    vt_key_write(key, &bytes);
    send_input(cockpit, PROTO_KEY, entry->id, bytes.data, bytes.len);
}

static void after_prefix(struct cockpit *cockpit, const struct vt_key *key)
{
    const struct action *action = action_for_key(key);
    cockpit->keyboard.prefixed = false;
    cockpit->chrome_stale = true;
    if (action_is_prefix(key))
        send_key(cockpit, key);
    else if (action)
        action->run(cockpit, action->argument);
    else if (key->code != VT_KEY_ESCAPE)
        cockpit_notify(cockpit, "That key does nothing; " PREFIX_LABEL " ? lists the keys");
}

void input_key(void *context, const struct vt_key *key)
{
    struct cockpit *cockpit = context;
    bool prefixed = cockpit->keyboard.prefixed;
    if (key->action == VT_RELEASE || vt_key_is_modifier(key)) {
        if (key->action == VT_RELEASE || !(prefixed || cockpit->dialog))
            send_key(cockpit, key);
    } else if (prefixed) {
        if (key->action == VT_PRESS)
            after_prefix(cockpit, key);
    } else if (action_is_prefix(key)) {
        dialog_close(cockpit);
        cockpit->keyboard.prefixed = cockpit->chrome_stale = true;
    } else if (cockpit->dialog) {
        dialog_key(cockpit, key);
    } else if (cockpit->tree || cockpit->starting) {
        send_key(cockpit, key);
    } else if (key->code == VT_KEY_ENTER) {
        dialog_open_launch(cockpit, OPEN_HERE);
    } else {
        /* With no pane to take the keys, the prefix can be left out. */
        after_prefix(cockpit, key);
    }
}

static void send_mouse(struct cockpit *cockpit, const struct tile *tile, struct vt_mouse mouse)
{
    AUTO_BUF struct buf bytes = {0};
    mouse.x = iclamp(mouse.x - tile->body.x, 0, tile->body.cols - 1) + tile->left;
    mouse.y = iclamp(mouse.y - tile->body.y, 0, tile->body.rows - 1) + tile->top;
    vt_mouse_write(&mouse, &bytes);
    send_input(cockpit, PROTO_MOUSE, tile->session, bytes.data, bytes.len);
}

static const struct tile *tile_at(const struct cockpit *cockpit, int x, int y)
{
    for (size_t i = 0; i < cockpit->tile_count; i++)
        if (rect_contains(cockpit->tiles[i].area, x, y))
            return &cockpit->tiles[i];
    return NULL;
}

void input_mouse(void *context, const struct vt_mouse *mouse)
{
    struct cockpit *cockpit = context;
    struct keyboard *keyboard = &cockpit->keyboard;
    bool click = mouse->action == VT_PRESS && mouse->button < VT_BUTTON_NONE;
    const struct tile *tile = cockpit_tile(cockpit, keyboard->dragging);
    if (tile && !click && mouse->button < VT_WHEEL_UP) {
        send_mouse(cockpit, tile, *mouse);
        keyboard->dragging = mouse->action == VT_RELEASE ? 0 : keyboard->dragging;
        return;
    }
    if (cockpit->dialog) {
        dialog_mouse(cockpit, mouse);
        return;
    }
    tile = tile_at(cockpit, mouse->x, mouse->y);
    uint32_t session = tile ? tile->session : sidebar_session_at(cockpit, mouse->x, mouse->y);
    if (tile && rect_contains(tile->body, mouse->x, mouse->y) && mouse->action != VT_RELEASE) {
        if (click && session != cockpit->focus)
            arrange_open(cockpit, session, OPEN_HERE);
        keyboard->dragging = click ? session : 0;
        send_mouse(cockpit, cockpit_tile(cockpit, session), *mouse);
    } else if (click && session) {
        arrange_open(cockpit, session, OPEN_HERE);
    }
}

void input_focus(void *context, bool focused)
{
    struct cockpit *cockpit = context;
    cockpit->keyboard.away = !focused;
    arrange_focus(cockpit);
}

void input_paste(void *context, const char *text, size_t len)
{
    struct cockpit *cockpit = context;
    cockpit->chrome_stale |= cockpit->keyboard.prefixed;
    cockpit->keyboard.prefixed = false;
    if (!text)
        cockpit_complain(cockpit, "Nothing was pasted: the limit is %d MiB", OUTER_PASTE_MAX >> 20);
    else if (cockpit->dialog)
        dialog_paste(cockpit, text, len);
    else
        send_input(cockpit, PROTO_PASTE, cockpit->focus, text, len);
}
