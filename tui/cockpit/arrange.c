#include "tui/cockpit/arrange.h"

#include <string.h>

enum {
    SIDEBAR_COLS = 28,
    SIDEBAR_FROM_COLS = 110, /* so that it never leaves a lone pane under 80 columns */
    PANE_MIN_COLS = 8,
    PANE_MIN_ROWS = 3,
    SIDE_BY_SIDE_MIN_COLS = 24,
};

static struct rect body_of(struct rect area)
{
    int title = area.rows > 1;
    return (struct rect){area.x, area.y + title, area.cols, area.rows - title};
}

static void divide_screen(struct cockpit *cockpit)
{
    int rows = cockpit->rows - (cockpit->rows > 2);
    bool shown = cockpit->sidebar_mode == SIDEBAR_AUTO ? cockpit->cols >= SIDEBAR_FROM_COLS
                                                       : cockpit->sidebar_mode == SIDEBAR_SHOWN;
    int cols = shown && cockpit->cols >= SIDEBAR_COLS + PANE_MIN_COLS ? SIDEBAR_COLS : 0;
    cockpit->sidebar = (struct rect){0, 0, cols, rows};
    cockpit->stage = (struct rect){cols, 0, cockpit->cols - cols, rows};
}

/* When the terminal is too small for all the panes, the focused one has it alone. */
static void find_places(const struct cockpit *cockpit, struct places *places)
{
    tree_place(cockpit->tree, cockpit->stage, places);
    bool alone = cockpit->zoomed;
    for (size_t i = 0; i < places->count; i++)
        alone |= places->items[i].area.cols < 2 || places->items[i].area.rows < 2;
    if (alone && places->count > 0) {
        places->items[0] = (struct place){cockpit->focus, cockpit->stage};
        places->count = 1;
    }
}

void arrange_tiles(struct cockpit *cockpit)
{
    struct places places;
    divide_screen(cockpit);
    find_places(cockpit, &places);
    AUTO_FREE struct tile *tiles = xcalloc(places.count, sizeof *tiles);
    for (size_t i = 0; i < places.count; i++) {
        const struct place *place = &places.items[i];
        struct tile *old = cockpit_tile(cockpit, place->session);
        if (old) {
            tiles[i] = *old;
            old->screen = (struct screen){0};
        }
        tiles[i].session = place->session;
        tiles[i].area = place->area;
        tiles[i].body = body_of(place->area);
        tiles[i].fresh |= !old;
    }
    for (size_t i = 0; i < cockpit->tile_count; i++)
        screen_free(&cockpit->tiles[i].screen);
    memcpy(cockpit->tiles, tiles, places.count * sizeof *tiles);
    cockpit->tile_count = places.count;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
}

static json_object *describe_view(const struct cockpit *cockpit)
{
    json_object *layout = json_object_new_object();
    js_set(layout, "tree", tree_to_json(cockpit->tree));
    js_set_int(layout, "focus", cockpit->focus);
    js_set_bool(layout, "zoomed", cockpit->zoomed);
    js_set_int(layout, "sidebar", cockpit->sidebar_mode);
    return layout;
}

void arrange_restore(struct cockpit *cockpit, json_object *layout)
{
    tree_free(cockpit->tree);
    cockpit->tree = tree_from_json(js_get(layout, "tree"));
    cockpit->focus = (uint32_t)js_int(layout, "focus", 0);
    cockpit->zoomed = js_bool(layout, "zoomed");
    cockpit->sidebar_mode = iclamp((int)js_int(layout, "sidebar", 0), 0, SIDEBAR_HIDDEN);
}

void arrange_focus(struct cockpit *cockpit)
{
    struct keyboard *keyboard = &cockpit->keyboard;
    uint32_t focus = keyboard->away ? 0 : cockpit->focus;
    if (focus == keyboard->told_focus)
        return;
    link_input(cockpit->link, PROTO_FOCUS, focus ? focus : keyboard->told_focus,
               &(uint8_t){focus != 0}, 1);
    keyboard->told_focus = focus;
}

void arrange(struct cockpit *cockpit)
{
    arrange_tiles(cockpit);
    timer_stop(cockpit->resize_timer);
    json_object *request = js_new("op", "view"), *panes = json_object_new_array();
    for (struct tile *tile = cockpit->tiles; tile < cockpit->tiles + cockpit->tile_count; tile++) {
        json_object *pane = json_object_new_object();
        js_set_int(pane, "session", tile->session);
        js_set_int(pane, "cols", tile->body.cols);
        js_set_int(pane, "rows", tile->body.rows);
        js_set_bool(pane, "fresh", tile->fresh);
        tile->fresh = false;
        json_object_array_add(panes, pane);
    }
    js_set(request, "panes", panes);
    if (cockpit->tree)
        js_set(request, "layout", describe_view(cockpit));
    link_send(cockpit->link, request, NULL, NULL);
    arrange_focus(cockpit);
}

static void move_focus(struct cockpit *cockpit, uint32_t session)
{
    if (session != cockpit->focus)
        cockpit->last_focus = cockpit->focus;
    cockpit->focus = session;
}

void arrange_open(struct cockpit *cockpit, uint32_t session, enum opening where)
{
    struct tree *focused = tree_find(cockpit->tree, cockpit->focus);
    if (!focused) {
        tree_free(cockpit->tree);
        cockpit->tree = tree_leaf(session);
    } else if (tree_find(cockpit->tree, session)) {
        /* It only needs the focus. */
    } else if (where == OPEN_HERE || !arrange_has_room(cockpit, where)) {
        focused->session = session;
    } else {
        tree_split(cockpit->tree, cockpit->focus, session, where == OPEN_BELOW);
        cockpit->zoomed = false;
    }
    move_focus(cockpit, session);
    arrange(cockpit);
}

static void remove_pane(struct cockpit *cockpit, uint32_t session)
{
    uint32_t heir = tree_remove(&cockpit->tree, session);
    if (cockpit->focus == session) {
        cockpit->focus = heir;
        cockpit->zoomed = false;
    }
    cockpit->zoomed &= tree_count(cockpit->tree) > 1;
}

void arrange_close(struct cockpit *cockpit, uint32_t session)
{
    remove_pane(cockpit, session);
    arrange(cockpit);
}

static struct rect area_of(const struct cockpit *cockpit, enum opening where)
{
    struct places places;
    struct rect area = cockpit->stage;
    if (where != OPEN_HERE || !cockpit->zoomed) {
        tree_place(cockpit->tree, cockpit->stage, &places);
        for (size_t i = 0; i < places.count; i++)
            if (places.items[i].session == cockpit->focus)
                area = places.items[i].area;
    }
    if (where == OPEN_HERE || !cockpit->tree)
        return area;
    struct tree old = {.session = 1}, new = {.session = 2};
    tree_place(&(struct tree){0, &old, &new, where == OPEN_BELOW, 500}, area, &places);
    return places.items[1].area;
}

char *arrange_size_of(const struct cockpit *cockpit, enum opening where)
{
    struct rect body = body_of(area_of(cockpit, where));
    return xasprintf("%dx%d", iclamp(body.cols, 1, VT_MAX_COLS), iclamp(body.rows, 1, VT_MAX_ROWS));
}

bool arrange_has_room(const struct cockpit *cockpit, enum opening where)
{
    struct rect area = area_of(cockpit, where);
    return area.cols >= PANE_MIN_COLS && area.rows >= PANE_MIN_ROWS &&
           tree_count(cockpit->tree) < PROTO_PANES_MAX;
}

uint32_t arrange_next_hidden(const struct cockpit *cockpit, int step)
{
    const struct roster *roster = &cockpit->roster;
    const struct entry *focused = cockpit_focused(cockpit);
    size_t at = focused ? (size_t)(focused - roster->entries) : roster->count - 1;
    for (size_t i = 0; i < roster->count; i++) {
        at = (at + roster->count + step) % roster->count;
        if (!tree_find(cockpit->tree, roster->entries[at].id))
            return roster->entries[at].id;
    }
    return 0;
}

void arrange_follow_roster(struct cockpit *cockpit)
{
    struct places places;
    bool changed = false;
    tree_place(cockpit->tree, cockpit->stage, &places);
    for (size_t i = 0; i < places.count; i++) {
        if (!roster_find(&cockpit->roster, places.items[i].session)) {
            remove_pane(cockpit, places.items[i].session);
            changed = true;
        }
    }
    if (!cockpit->tree && cockpit->roster.count > 0 && !cockpit->starting) {
        bool back = roster_find(&cockpit->roster, cockpit->last_focus) != NULL;
        cockpit->tree = tree_leaf(back ? cockpit->last_focus : cockpit->roster.entries[0].id);
    }
    if (cockpit->tree && !tree_find(cockpit->tree, cockpit->focus)) {
        tree_place(cockpit->tree, cockpit->stage, &places);
        cockpit->focus = places.items[0].session;
        changed = true;
    }
    if (changed)
        arrange(cockpit);
    cockpit->chrome_stale = true;
}

void arrange_side_by_side(struct cockpit *cockpit, const uint32_t *sessions, size_t count)
{
    divide_screen(cockpit);
    tree_free(cockpit->tree);
    cockpit->tree = tree_grid(sessions, count,
                              imax(2, (cockpit->stage.cols + 1) / (SIDE_BY_SIDE_MIN_COLS + 1)));
    cockpit->zoomed = false;
    move_focus(cockpit, count ? sessions[0] : 0);
}
