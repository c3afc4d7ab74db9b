#include "tui/cockpit/action.h"

#include "backend/config/agent.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"

enum {
    NUDGE_COLS = 4,
    NUDGE_ROWS = 2
};

static void detach(struct cockpit *cockpit, int unused)
{
    (void)unused;
    cockpit_leave(cockpit,
                  cockpit->roster.count
                      ? "Detached. The sessions keep running; \"abx-tui\" brings them back."
                      : "");
}

static void new_session(struct cockpit *cockpit, int where)
{
    dialog_open_launch(cockpit, where);
}

static void split(struct cockpit *cockpit, int where)
{
    uint32_t hidden = arrange_next_hidden(cockpit, 1);
    if (!arrange_has_room(cockpit, where))
        cockpit_complain(cockpit, "There is no room to split this pane");
    else if (hidden)
        arrange_open(cockpit, hidden, where);
    else
        dialog_open_launch(cockpit, where);
}

static void open_shell(struct cockpit *cockpit, int where)
{
    CLEANUP(agent_free) struct agent shell = {0};
    struct err err;
    if (!cockpit->focus)
        return;
    if (!agent_load(cockpit->paths, AGENT_PLAIN, &shell, &err)) {
        cockpit_complain(cockpit, "%s", err.text);
        return;
    }
    json_object *request = link_request("exec", cockpit->focus);
    js_set_strv(request, "command", &shell.command);
    remote_start(cockpit, request, where);
}

static void step_session(struct cockpit *cockpit, int step)
{
    const struct roster *roster = &cockpit->roster;
    const struct entry *focused = cockpit_focused(cockpit);
    if (!focused)
        return;
    size_t at = (focused - roster->entries + roster->count + step) % roster->count;
    arrange_open(cockpit, roster->entries[at].id, OPEN_HERE);
}

static void by_number(struct cockpit *cockpit, int number)
{
    if ((size_t)number <= cockpit->roster.count)
        arrange_open(cockpit, cockpit->roster.entries[number - 1].id, OPEN_HERE);
    else
        cockpit_notify(cockpit, "There is no session %d", number);
}

static void last_session(struct cockpit *cockpit, int unused)
{
    (void)unused;
    if (roster_find(&cockpit->roster, cockpit->last_focus))
        arrange_open(cockpit, cockpit->last_focus, OPEN_HERE);
}

static void next_pane(struct cockpit *cockpit, int unused)
{
    struct places places;
    (void)unused;
    tree_place(cockpit->tree, cockpit->stage, &places);
    for (size_t i = 0; i < places.count; i++) {
        if (places.items[i].session == cockpit->focus) {
            arrange_open(cockpit, places.items[(i + 1) % places.count].session, OPEN_HERE);
            return;
        }
    }
}

static void go(struct cockpit *cockpit, int side)
{
    struct places places;
    tree_place(cockpit->tree, cockpit->stage, &places);
    uint32_t neighbour = places_neighbour(&places, cockpit->focus, side);
    if (neighbour)
        arrange_open(cockpit, neighbour, OPEN_HERE);
}

static void nudge(struct cockpit *cockpit, int side)
{
    tree_nudge(cockpit->tree, cockpit->stage, cockpit->focus, side,
               side >= SIDE_UP ? NUDGE_ROWS : NUDGE_COLS);
    arrange(cockpit);
}

static void zoom(struct cockpit *cockpit, int unused)
{
    (void)unused;
    cockpit->zoomed = !cockpit->zoomed && tree_count(cockpit->tree) > 1;
    arrange(cockpit);
}

static void hide_pane(struct cockpit *cockpit, int unused)
{
    (void)unused;
    if (tree_count(cockpit->tree) > 1)
        arrange_close(cockpit, cockpit->focus);
    else if (cockpit->tree)
        cockpit_notify(cockpit, "This is the only pane; " PREFIX_LABEL " d detaches");
    else
        detach(cockpit, 0);
}

static void stop(struct cockpit *cockpit, int unused)
{
    const struct entry *entry = cockpit_focused(cockpit);
    (void)unused;
    if (entry)
        dialog_open_stop(cockpit, entry);
}

static void toggle_sidebar(struct cockpit *cockpit, int unused)
{
    (void)unused;
    cockpit->sidebar_mode = cockpit->sidebar.cols > 0 ? SIDEBAR_HIDDEN : SIDEBAR_SHOWN;
    arrange(cockpit);
}

static void pick_session(struct cockpit *cockpit, int unused)
{
    (void)unused;
    dialog_open_sessions(cockpit);
}

static void repaint(struct cockpit *cockpit, int unused)
{
    (void)unused;
    outer_invalidate(cockpit->outer);
}

static void help(struct cockpit *cockpit, int unused)
{
    (void)unused;
    dialog_open_help(cockpit);
}

/* clang-format off */
const struct action actions[] = {
    {"c", "c", "Start a session", "new", new_session, OPEN_HERE},
    {"s w", "s", "Choose a session from the list", "sessions", pick_session, 0},
    {"n", "n p", "Next or previous session", NULL, step_session, 1},
    {"p", .run = step_session, -1},
    {"1", "1-9", "Session by number", NULL, by_number, 1},
    {"2", .run = by_number, 2}, {"3", .run = by_number, 3}, {"4", .run = by_number, 4},
    {"5", .run = by_number, 5}, {"6", .run = by_number, 6}, {"7", .run = by_number, 7},
    {"8", .run = by_number, 8}, {"9", .run = by_number, 9},
    {"l ;", "l", "The session before this one", NULL, last_session, 0},
    {"% |", "% |", "Split to the right", "split", split, OPEN_RIGHT},
    {"\" -", "\" -", "Split downwards", NULL, split, OPEN_BELOW},
    {"e", "e", "Open a shell in this sandbox", NULL, open_shell, OPEN_BELOW},
    {"o Tab", "o Tab", "Next pane", "pane", next_pane, 0},
    {"Left", "Arrows", "The pane on that side", NULL, go, SIDE_LEFT},
    {"Right", .run = go, SIDE_RIGHT}, {"Up", .run = go, SIDE_UP}, {"Down", .run = go, SIDE_DOWN},
    {"H C-Left", "H J K L", "Move the divider", NULL, nudge, SIDE_LEFT},
    {"J C-Down", .run = nudge, SIDE_DOWN}, {"K C-Up", .run = nudge, SIDE_UP},
    {"L C-Right", .run = nudge, SIDE_RIGHT},
    {"z", "z", "Zoom this pane, and back", "zoom", zoom, 0},
    {"q", "q", "Hide this pane; it keeps running", NULL, hide_pane, 0},
    {"x", "x", "Stop this session", "stop", stop, 0},
    {"b", "b", "Show or hide the sidebar", NULL, toggle_sidebar, 0},
    {"C-l", "Ctrl+L", "Repaint the terminal", NULL, repaint, 0},
    {"d", "d", "Detach; everything keeps running", "detach", detach, 0},
    {"?", "?", "List the keys", "help", help, 0},
    {0},
};
/* clang-format on */

bool action_is_prefix(const struct vt_key *key)
{
    return (key->mods & (VT_CTRL | VT_ALT)) && key_is(key, "C-q M-g");
}

const struct action *action_for_key(const struct vt_key *key)
{
    for (const struct action *action = actions; action->keys; action++)
        if (key_is(key, action->keys))
            return action;
    return NULL;
}
