#include "tui/cockpit/mouse.h"

#include <string.h>

#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"

enum {
    DOUBLE_CLICK_MS = 400,
    WHEEL_ROWS = 3
};

static void send_to_pane(struct cockpit *cockpit, const struct tile *tile, struct vt_mouse mouse)
{
    AUTO_BUF struct buf bytes = {0};
    mouse.x = iclamp(mouse.x - tile->body.x, 0, tile->body.cols - 1) + tile->left;
    mouse.y = iclamp(mouse.y - tile->body.y, 0, tile->body.rows - 1) + tile->top;
    vt_mouse_write(&mouse, &bytes);
    remote_input(cockpit, PROTO_MOUSE, tile->session, bytes.data, bytes.len);
}

static const struct tile *tile_at(const struct cockpit *cockpit, int x, int y)
{
    for (size_t i = 0; i < cockpit->tile_count; i++)
        if (rect_contains(cockpit->tiles[i].area, x, y))
            return &cockpit->tiles[i];
    return NULL;
}

/* A program that asked for the mouse gets it, unless Alt or Shift is held. */
static bool pane_takes(const struct cockpit *cockpit, const struct tile *tile,
                       const struct vt_mouse *mouse)
{
    const struct entry *entry = roster_find(&cockpit->roster, tile->session);
    const struct vt_modes *modes = &tile->screen.modes;
    bool wheel = mouse->button >= VT_WHEEL_UP;
    return entry && entry->state != STATE_EXITED && !entry->stale &&
           !copy_is_in(cockpit, tile->session) && rect_contains(tile->body, mouse->x, mouse->y) &&
           !(mouse->mods & (VT_ALT | VT_SHIFT)) &&
           (modes->mouse != VT_MOUSE_OFF || (wheel && modes->alt_screen));
}

static void on_drag(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    struct pointer *pointer = &cockpit->pointer;
    const struct tile *tile = cockpit_tile(cockpit, pointer->session);
    int x = mouse->x, y = mouse->y;
    if (pointer->drag == DRAG_DIVIDER) {
        if (tree_drag(cockpit->tab->tree, cockpit->stage, pointer->x, pointer->y, &x, &y)) {
            pointer->x = x;
            pointer->y = y;
            arrange_soon(cockpit);
        }
    } else if (tile && pointer->drag == DRAG_PANE) {
        send_to_pane(cockpit, tile, *mouse);
    } else if (tile) {
        copy_drag(cockpit, mouse);
    }
    if (mouse->action == VT_RELEASE)
        pointer->drag = DRAG_NONE;
}

static void on_wheel(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    const struct tile *tile = tile_at(cockpit, mouse->x, mouse->y);
    int rows = WHEEL_ROWS * ((mouse->button == VT_WHEEL_DOWN) - (mouse->button == VT_WHEEL_UP));
    if (!tile) {
        cockpit->sidebar_top += rows;
        cockpit->chrome_stale = true;
    } else if (pane_takes(cockpit, tile, mouse)) {
        send_to_pane(cockpit, tile, *mouse);
    } else if (rows != 0) {
        copy_wheel(cockpit, tile->session, rows);
    }
}

static bool press_spot(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    /* The last drawn is on top. */
    for (size_t at = cockpit->spots.len; at > 0;) {
        struct spot spot;
        at -= sizeof spot;
        memcpy(&spot, cockpit->spots.data + at, sizeof spot);
        if (!rect_contains(spot.area, mouse->x, mouse->y))
            continue;
        const struct entry *entry = roster_find(&cockpit->roster, spot.session);
        if (spot.run)
            spot.run(cockpit, spot.argument);
        else if (entry)
            spot.visit(cockpit, entry);
        return true;
    }
    return false;
}

static void on_press(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    struct pointer *pointer = &cockpit->pointer;
    uint64_t now = uv_now(cockpit->loop);
    int x = mouse->x, y = mouse->y;
    bool again = x == pointer->x && y == pointer->y && now - pointer->at < DOUBLE_CLICK_MS;
    *pointer =
        (struct pointer){.x = x, .y = y, .at = now, .clicks = again ? pointer->clicks % 3 + 1 : 1};
    cockpit->chrome_stale |= cockpit->keyboard.prefixed;
    cockpit->keyboard.prefixed = false;
    if (press_spot(cockpit, mouse))
        return;
    const struct tile *tile = tile_at(cockpit, x, y);
    pointer->session = tile ? tile->session : 0;
    if (tile && tile->session != cockpit->tab->focus) {
        arrange_open(cockpit, pointer->session, OPEN_HERE);
        tile = cockpit_tile(cockpit, pointer->session);
    }
    if (tile && pane_takes(cockpit, tile, mouse)) {
        pointer->drag = DRAG_PANE;
        send_to_pane(cockpit, tile, *mouse);
    } else if (mouse->button != VT_BUTTON_LEFT) {
        return;
    } else if (tile && rect_contains(tile->body, x, y)) {
        pointer->drag = DRAG_SELECT;
        copy_press(cockpit);
    } else if (cockpit->tile_count > 1) {
        pointer->drag = DRAG_DIVIDER;
    }
}

void mouse_event(void *context, const struct vt_mouse *mouse)
{
    struct cockpit *cockpit = context;
    const struct tile *tile = tile_at(cockpit, mouse->x, mouse->y);
    if (mouse->action != VT_PRESS && cockpit->pointer.drag != DRAG_NONE)
        on_drag(cockpit, mouse);
    else if (cockpit->dialog)
        dialog_mouse(cockpit, mouse);
    else if (mouse->button >= VT_WHEEL_UP)
        on_wheel(cockpit, mouse);
    else if (mouse->action == VT_PRESS)
        on_press(cockpit, mouse);
    else if (mouse->action == VT_REPEAT && tile && pane_takes(cockpit, tile, mouse))
        send_to_pane(cockpit, tile, *mouse);
}
