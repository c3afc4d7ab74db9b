#include "tui/cockpit/arrange.h"

#include <string.h>

#include "tui/cockpit/copy.h"
#include "tui/cockpit/hosts.h"
#include "tui/cockpit/launch.h"
#include "tui/cockpit/tabs.h"

enum {
    SIDEBAR_COLS = 32,
    SIDEBAR_MAX_COLS = 48,
    SIDEBAR_FROM_COLS = 112, /* so that it never leaves a lone pane under 80 columns */
    RESIZE_QUIET_MS = 80,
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
    int wanted = iclamp(cockpit->cols / 6, SIDEBAR_COLS, SIDEBAR_MAX_COLS);
    int cols = shown && cockpit->cols >= wanted + PANE_MIN_COLS ? wanted : 0;
    cockpit->sidebar = (struct rect){0, 0, cols, rows};
    cockpit->stage = (struct rect){cols, 0, cockpit->cols - cols, rows};
}

/* The first that fit, but the focused one in any case: no host's crowd pushes it out. */
static size_t list_grid(const struct cockpit *cockpit, uint64_t sessions[PROTO_PANES_MAX])
{
    const struct roster *roster = &cockpit->roster;
    const struct entry *focused = roster_find(roster, cockpit->grid.focus);
    size_t count = zmin(roster->count, PROTO_PANES_MAX);
    for (size_t i = 0; i < count; i++)
        sessions[i] = roster->entries[i].id;
    if (focused && focused >= roster->entries + count)
        sessions[count - 1] = focused->id;
    return count;
}

/* As many in a row as leaves the panes at least twice as wide as high, in cells. */
static void fill_grid(struct cockpit *cockpit)
{
    uint64_t sessions[PROTO_PANES_MAX];
    int count = (int)list_grid(cockpit, sessions), per_row = 1;
    while (per_row < count && cockpit->stage.cols / (per_row + 1) >=
                                  2 * cockpit->stage.rows / ((count + per_row - 1) / per_row))
        per_row++;
    tree_free(cockpit->grid.tree);
    cockpit->grid.tree = tree_grid(sessions, count, per_row);
    if (!tree_find(cockpit->grid.tree, cockpit->grid.focus))
        cockpit->grid.focus = count ? sessions[0] : 0;
}

/* When the terminal is too small for all the panes, the focused one has it alone. */
static void find_places(const struct cockpit *cockpit, struct places *places)
{
    tree_place(cockpit->tab->tree, cockpit->stage, places);
    bool alone = cockpit->tab->zoomed;
    for (size_t i = 0; i < places->count; i++)
        alone |= places->items[i].area.cols < 2 || places->items[i].area.rows < 2;
    if (alone && places->count > 0) {
        places->items[0] = (struct seat){cockpit->tab->focus, cockpit->stage};
        places->count = 1;
    }
}

void arrange_tiles(struct cockpit *cockpit)
{
    struct places places;
    divide_screen(cockpit);
    if (cockpit->tab == &cockpit->grid)
        fill_grid(cockpit);
    if (!cockpit->starting && cockpit->tab->focus != cockpit->opening_from)
        launch_let_go(cockpit);
    find_places(cockpit, &places);
    if (cockpit->starting)
        places.count = 0;
    AUTO_FREE struct tile *tiles = xcalloc(places.count, sizeof *tiles);
    for (size_t i = 0; i < places.count; i++) {
        const struct seat *place = &places.items[i];
        struct tile *old = cockpit_tile(cockpit, place->session);
        if (old) {
            tiles[i] = *old;
            old->screen = (struct screen){0};
        }
        tiles[i].session = place->session;
        tiles[i].area = place->area;
        tiles[i].body = body_of(place->area);
        tiles[i].fresh |= !old;
        /* A far host must not join the panes that are typed to by making a session. */
        cockpit->keyboard.synced &= old || roster_tag(place->session) == 0;
    }
    for (size_t i = 0; i < cockpit->tile_count; i++)
        screen_free(&cockpit->tiles[i].screen);
    memcpy(cockpit->tiles, tiles, places.count * sizeof *tiles);
    cockpit->tile_count = places.count;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    copy_follow_view(cockpit);
}

void arrange_soon(struct cockpit *cockpit)
{
    arrange_tiles(cockpit);
    timer_start(cockpit->resize_timer, RESIZE_QUIET_MS);
}

static void tell_focus(struct cockpit *cockpit, uint64_t session, bool focused)
{
    const struct host *host = host_of(cockpit, session);
    if (session && host && host->link)
        link_input(host->link, PROTO_FOCUS, (uint32_t)session, &(uint8_t){focused}, 1);
}

void arrange_focus(struct cockpit *cockpit)
{
    struct keyboard *keyboard = &cockpit->keyboard;
    uint64_t focus = keyboard->away || cockpit->starting ? 0 : cockpit->tab->focus;
    if (focus == keyboard->told_focus)
        return;
    if (!focus || roster_tag(focus) != roster_tag(keyboard->told_focus))
        tell_focus(cockpit, keyboard->told_focus, false);
    tell_focus(cockpit, focus, true);
    keyboard->told_focus = focus;
}

/* A host hears of its own panes only. This machine's server keeps the whole layout. */
static void tell_view(struct cockpit *cockpit, struct host *host)
{
    json_object *request = js_new("op", "view"), *panes = json_object_new_array();
    for (struct tile *tile = cockpit->tiles; tile < cockpit->tiles + cockpit->tile_count; tile++) {
        if (roster_tag(tile->session) != host->tag)
            continue;
        json_object *pane = json_object_new_object();
        js_set_int(pane, "session", (uint32_t)tile->session);
        js_set_int(pane, "cols", tile->body.cols);
        js_set_int(pane, "rows", tile->body.rows);
        js_set_bool(pane, "fresh", tile->fresh);
        tile->fresh = false;
        json_object_array_add(panes, pane);
    }
    js_set(request, "panes", panes);
    if (!host_is_far(host))
        js_set(request, "layout", tabs_to_json(cockpit));
    host_send(host, request, NULL, NULL);
}

void arrange(struct cockpit *cockpit)
{
    arrange_tiles(cockpit);
    timer_stop(cockpit->resize_timer);
    each_host(host, cockpit)
        if (host->link)
            tell_view(cockpit, host);
    arrange_focus(cockpit);
}

static void note_leaving(struct cockpit *cockpit, uint64_t next)
{
    launch_let_go(cockpit);
    if (cockpit->tab->focus && cockpit->tab->focus != next)
        cockpit->last_focus = cockpit->tab->focus;
}

static void open_in_tabs(struct cockpit *cockpit, uint64_t session, enum opening where)
{
    int index = tabs_find(cockpit, session);
    tabs_select(cockpit, cockpit->tab_index);
    if (index >= 0 && (where == OPEN_HERE || (where != OPEN_TAB && index == cockpit->tab_index))) {
        tabs_select(cockpit, index);
        return;
    }
    tabs_remove(cockpit, session);
    struct tab *tab = cockpit->tab;
    struct tree *focused = tree_find(tab->tree, tab->focus);
    if (!focused || where == OPEN_TAB) {
        tabs_add(cockpit, tree_leaf(session), session);
    } else if (where == OPEN_HERE || !arrange_has_room(cockpit, where)) {
        focused->session = session;
    } else {
        tree_split(tab->tree, tab->focus, session, where == OPEN_BELOW);
        tab->zoomed = false;
    }
}

void arrange_open(struct cockpit *cockpit, uint64_t session, enum opening where)
{
    const struct tab *before = cockpit->tab;
    note_leaving(cockpit, session);
    if (before != &cockpit->grid || !tree_find(before->tree, session))
        open_in_tabs(cockpit, session, where);
    cockpit->tab->focus = session;
    cockpit->keyboard.synced &= cockpit_tile(cockpit, session) != NULL;
    arrange(cockpit);
}

void arrange_visit(struct cockpit *cockpit, const struct entry *entry)
{
    arrange_open(cockpit, entry->id, OPEN_HERE);
}

void arrange_close(struct cockpit *cockpit, uint64_t session)
{
    tabs_remove(cockpit, session);
    arrange(cockpit);
}

void arrange_show_tab(struct cockpit *cockpit, int index)
{
    note_leaving(cockpit, cockpit->tabs[index].focus);
    tabs_select(cockpit, index);
    cockpit->keyboard.synced = false;
    arrange(cockpit);
}

void arrange_toggle_grid(struct cockpit *cockpit)
{
    uint64_t focus = cockpit->tab->focus;
    cockpit->keyboard.synced = false;
    if (cockpit->tab == &cockpit->grid) {
        open_in_tabs(cockpit, focus, OPEN_HERE);
    } else if (focus) {
        cockpit->tab = &cockpit->grid;
        cockpit->grid.zoomed = false;
    }
    cockpit->tab->focus = focus;
    arrange(cockpit);
}

static struct rect area_of(const struct cockpit *cockpit, enum opening where)
{
    struct places places;
    struct rect area = cockpit->stage;
    if (where == OPEN_TAB)
        return area;
    if (where != OPEN_HERE || !cockpit->tab->zoomed) {
        tree_place(cockpit->tab->tree, cockpit->stage, &places);
        for (size_t i = 0; i < places.count; i++)
            if (places.items[i].session == cockpit->tab->focus)
                area = places.items[i].area;
    }
    if (where == OPEN_HERE || !cockpit->tab->tree)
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
           tree_count(cockpit->tab->tree) < PROTO_PANES_MAX;
}

void arrange_follow_roster(struct cockpit *cockpit, const struct host *host)
{
    const struct roster *roster = &cockpit->roster;
    bool changed = tabs_prune(cockpit, host), in_grid = cockpit->tab == &cockpit->grid;
    if (!cockpit->tabs[0].tree && roster->count > 0 && !cockpit->starting) {
        bool back = roster_find(roster, cockpit->last_focus) != NULL;
        uint64_t session = back ? cockpit->last_focus : roster->entries[0].id;
        cockpit->tabs[0] = (struct tab){tree_leaf(session), session, false};
        changed = true;
    }
    if (in_grid) {
        uint64_t sessions[PROTO_PANES_MAX];
        size_t count = list_grid(cockpit, sessions);
        changed |= tree_count(cockpit->grid.tree) != count;
        for (size_t i = 0; i < count; i++)
            changed |= !tree_find(cockpit->grid.tree, sessions[i]);
        if (count == 0)
            tabs_select(cockpit, 0);
    }
    /* However often a far host changes its list, the other panes are not resized as often. */
    if (changed && host && host_is_far(host)) {
        arrange_tiles(cockpit);
        if (!timer_running(cockpit->resize_timer))
            timer_start(cockpit->resize_timer, RESIZE_QUIET_MS);
    } else if (changed) {
        arrange(cockpit);
    }
    cockpit->chrome_stale = true;
}

void arrange_side_by_side(struct cockpit *cockpit, const uint64_t *sessions, size_t count)
{
    divide_screen(cockpit);
    for (size_t i = 0; i < count; i++)
        tabs_remove(cockpit, sessions[i]);
    size_t per_row = imax(2, (cockpit->stage.cols + 1) / (SIDE_BY_SIDE_MIN_COLS + 1));
    if (count > 0)
        tabs_add(cockpit, tree_grid(sessions, count, per_row), sessions[0]);
}
