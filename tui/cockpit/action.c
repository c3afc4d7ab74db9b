#include "tui/cockpit/action.h"

#include "tui/cockpit/arrange.h"
#include "tui/cockpit/clipboard.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/launch.h"
#include "tui/cockpit/login.h"
#include "tui/cockpit/remote.h"
#include "tui/cockpit/tabs.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/resume.h"
#include "tui/dialogs/review.h"
#include "tui/dialogs/rules.h"

enum {
    NUDGE_COLS = 4,
    NUDGE_ROWS = 2
};

static void detach(struct cockpit *cockpit, int unused)
{
    (void)unused;
    cockpit_leave(cockpit, login_farewell(cockpit));
}

static void new_session(struct cockpit *cockpit, int where)
{
    dialog_open_launch(cockpit, where);
}

/* Fills the new pane with a session that has no place yet, or else asks for a new one. */
static void split(struct cockpit *cockpit, int where)
{
    const struct entry *entry = cockpit->roster.entries, *end = entry + cockpit->roster.count;
    while (entry < end && tabs_find(cockpit, entry->id) >= 0)
        entry++;
    if (cockpit->tab == &cockpit->grid)
        arrange_toggle_grid(cockpit);
    if (!arrange_has_room(cockpit, where))
        cockpit_complain(cockpit, "There is no room to split this pane");
    else if (entry < end)
        arrange_open(cockpit, entry->id, where);
    else if (cockpit->tab_count > 1)
        dialog_open_sessions(cockpit, where);
    else
        dialog_open_launch(cockpit, where);
}

static void open_shell(struct cockpit *cockpit, int where)
{
    launch_shell(cockpit, where);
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

static uint64_t pane_after(const struct cockpit *cockpit, int step)
{
    struct places places;
    tree_place(cockpit->tab->tree, cockpit->stage, &places);
    for (size_t i = 0; i < places.count; i++)
        if (places.items[i].session == cockpit->tab->focus)
            return places.items[(i + places.count + step) % places.count].session;
    return 0;
}

static void next_pane(struct cockpit *cockpit, int step)
{
    if (cockpit->tab->tree)
        arrange_open(cockpit, pane_after(cockpit, step), OPEN_HERE);
}

static bool refused_in_grid(struct cockpit *cockpit)
{
    if (cockpit->tab == &cockpit->grid)
        cockpit_notify(cockpit, "The grid arranges itself; leave it to move panes");
    return cockpit->tab == &cockpit->grid;
}

static void swap(struct cockpit *cockpit, int step)
{
    if (refused_in_grid(cockpit))
        return;
    tree_swap(cockpit->tab->tree, cockpit->tab->focus, pane_after(cockpit, step));
    arrange(cockpit);
}

static void step_tab(struct cockpit *cockpit, int step)
{
    arrange_show_tab(cockpit,
                     (cockpit->tab_index + cockpit->tab_count + step) % cockpit->tab_count);
}

static void jump(struct cockpit *cockpit, int unused)
{
    size_t count, at = 0;
    AUTO_FREE const struct entry **waiting = roster_waiting(&cockpit->roster, &count);
    (void)unused;
    /* From one that still waits, on to the next. */
    for (size_t i = 0; i < count; i++)
        at = waiting[i]->id == cockpit->tab->focus ? (i + 1) % count : at;
    if (count > 0)
        arrange_open(cockpit, waiting[at]->id, OPEN_HERE);
    else
        cockpit_notify(cockpit, "Nobody is waiting for you");
}

static void go(struct cockpit *cockpit, int side)
{
    struct places places;
    tree_place(cockpit->tab->tree, cockpit->stage, &places);
    uint64_t neighbour = places_neighbour(&places, cockpit->tab->focus, side);
    if (neighbour)
        arrange_open(cockpit, neighbour, OPEN_HERE);
}

static void nudge(struct cockpit *cockpit, int side)
{
    if (refused_in_grid(cockpit))
        return;
    tree_nudge(cockpit->tab->tree, cockpit->stage, cockpit->tab->focus, side,
               side >= SIDE_UP ? NUDGE_ROWS : NUDGE_COLS);
    arrange(cockpit);
}

static void zoom(struct cockpit *cockpit, int unused)
{
    (void)unused;
    cockpit->tab->zoomed = !cockpit->tab->zoomed && tree_count(cockpit->tab->tree) > 1;
    arrange(cockpit);
}

static void hide_pane(struct cockpit *cockpit, int unused)
{
    AUTO_FREE char *chord = action_chord(cockpit, "detach");
    (void)unused;
    if (cockpit->tab == &cockpit->grid)
        arrange_toggle_grid(cockpit);
    else if (tree_count(cockpit->tab->tree) > 1 || cockpit->tab_count > 1)
        arrange_close(cockpit, cockpit->tab->focus);
    else if (cockpit->tab->tree)
        cockpit_notify(cockpit, "This is the only pane; %s detaches", chord);
    else
        detach(cockpit, 0);
}

static void scroll_back(struct cockpit *cockpit, int pages)
{
    copy_enter(cockpit);
    if (cockpit->copy && pages > 0)
        copy_key(cockpit, &(struct vt_key){.code = VT_KEY_PAGE_UP});
}

static void open_settings(struct cockpit *cockpit, int page)
{
    if (cockpit_focused(cockpit))
        dialog_open_settings(cockpit, cockpit_focused(cockpit), page);
}

static void open_denials(struct cockpit *cockpit, int unused)
{
    (void)unused;
    if (cockpit_focused(cockpit))
        dialog_open_denials(cockpit, cockpit_focused(cockpit));
}

static void pick_session(struct cockpit *cockpit, int where)
{
    dialog_open_sessions(cockpit, where);
}

static void toggle_sidebar(struct cockpit *cockpit)
{
    cockpit->sidebar_mode = cockpit->sidebar.cols > 0 ? SIDEBAR_HIDDEN : SIDEBAR_SHOWN;
    arrange(cockpit);
}

static void toggle_sync(struct cockpit *cockpit)
{
    cockpit->keyboard.synced = !cockpit->keyboard.synced && cockpit->tile_count > 1;
    if (cockpit->tile_count < 2)
        cockpit_notify(cockpit, "Typing goes to the panes on show, and there is only one");
}

static void repaint(struct cockpit *cockpit)
{
    outer_invalidate(cockpit->outer);
}

static void own_tab(struct cockpit *cockpit, const struct entry *entry)
{
    if (!refused_in_grid(cockpit))
        arrange_open(cockpit, entry->id, OPEN_TAB);
}

static void toggle_shared(struct cockpit *cockpit, const struct entry *entry)
{
    json_object *request = remote_request("share", entry->id);
    js_set_bool(request, "web", !entry->shared);
    remote_ask(cockpit, entry->id, request);
    if (entry->stale)
        return;
    if (entry->shared)
        cockpit_notify(cockpit, "%s is no longer shared with the browser", entry->name);
    else if (entry->sandboxed)
        cockpit_notify(cockpit, "%s is shared with the browser: see \"abx-tui web\"", entry->name);
    else
        cockpit_complain(cockpit, "%s is shared with the browser, and has no sandbox", entry->name);
}

/* These make actions of functions that take no argument, or the focused session. */
#define PLAIN(function)                                            \
    static void do_##function(struct cockpit *cockpit, int unused) \
    {                                                              \
        (void)unused;                                              \
        function(cockpit);                                         \
    }
#define FOCUSED(function)                                          \
    static void do_##function(struct cockpit *cockpit, int unused) \
    {                                                              \
        (void)unused;                                              \
        if (cockpit_focused(cockpit))                              \
            function(cockpit, cockpit_focused(cockpit));           \
    }

PLAIN(arrange_toggle_grid)
PLAIN(dialog_open_help)
PLAIN(dialog_open_hosts)
PLAIN(dialog_open_resume)
PLAIN(dialog_open_inbox)
PLAIN(dialog_open_palette)
PLAIN(dialog_open_search)
PLAIN(dialog_open_themes)
PLAIN(dialog_open_waiting_password)
PLAIN(hosts_reconnect)
PLAIN(repaint)
PLAIN(toggle_sidebar)
PLAIN(toggle_sync)
FOCUSED(clipboard_edit_history)
FOCUSED(clipboard_paste_image)
FOCUSED(dialog_open_rename)
FOCUSED(dialog_open_restart)
FOCUSED(dialog_open_review)
FOCUSED(dialog_open_stop)
FOCUSED(own_tab)
FOCUSED(toggle_shared)

/* clang-format off */
#define NUMBERED(n) {"session-" #n, #n, "Go to session " #n, NULL, by_number, n, NULL}

const struct action actions[] = {
    {"jump", "a", "Go to who has waited longest", "who waits", jump, 0, "Attention"},
    {"inbox", "i", "Inbox: see and answer all that wait", "inbox", do_dialog_open_inbox, 0, NULL},

    {"new", "c", "Start a session in a new tab", "new", new_session, OPEN_TAB, "Sessions"},
    {"switch", "s w f", "Find a session", "find", pick_session, OPEN_HERE, NULL},
    {"next", "n", "Next session", "next", step_session, 1, NULL},
    {"previous", "p", "Previous session", NULL, step_session, -1, NULL},
    {"last", "l ;", "The session before this one", "last", last_session, 0, NULL},
    NUMBERED(1), NUMBERED(2), NUMBERED(3), NUMBERED(4), NUMBERED(5), NUMBERED(6), NUMBERED(7),
    NUMBERED(8), NUMBERED(9),
    {"shell", "e", "Open a shell in this sandbox", "shell", open_shell, OPEN_BELOW, NULL},
    {"mounts", "m", "Edit the mounts", "mounts, limits", open_settings, SETTINGS_MOUNTS, NULL},
    {"limits", "M", "Edit the limits", NULL, open_settings, SETTINGS_LIMITS, NULL},
    {"rules", "B", "Edit the block rules", NULL, open_settings, SETTINGS_RULES, NULL},
    {"denials", "X", "See what the rules have denied, and lift one", NULL, open_denials, 0, NULL},
    {"network", "N", "See the traffic, and edit where it may go", "network", open_settings, SETTINGS_NETWORK, NULL},
    {"review", "R", "Review and merge this session's work", "review", do_dialog_open_review, 0, NULL},
    {"rename", ", $", "Rename this session", "rename", do_dialog_open_rename, 0, NULL},
    {"share", "W", "Share this session with the browser, or stop", NULL, do_toggle_shared, 0, NULL},
    {"restart", "r", "Restart and resume this session", "restart", do_dialog_open_restart, 0, NULL},
    {"resume", "u", "Resume what a reboot or a logout has ended", NULL, do_dialog_open_resume, 0, NULL},
    {"stop", "x &", "Stop this session", "stop", do_dialog_open_stop, 0, NULL},

    {"split-right", "% |", "Split to the right", "split right", split, OPEN_RIGHT, "Panes and tabs"},
    {"split-down", "\" -", "Split downwards", "split down", split, OPEN_BELOW, NULL},
    {"next-pane", "o Tab", "Next pane", "next pane", next_pane, 1, NULL},
    {"pane-left", "Left", "The pane to the left", NULL, go, SIDE_LEFT, NULL},
    {"pane-right", "Right", "The pane to the right", NULL, go, SIDE_RIGHT, NULL},
    {"pane-up", "Up", "The pane above", NULL, go, SIDE_UP, NULL},
    {"pane-down", "Down", "The pane below", NULL, go, SIDE_DOWN, NULL},
    {"resize-left", "H C-Left", "Move the divider left", NULL, nudge, SIDE_LEFT, NULL},
    {"resize-right", "L C-Right", "Move the divider right", NULL, nudge, SIDE_RIGHT, NULL},
    {"resize-up", "K C-Up", "Move the divider up", NULL, nudge, SIDE_UP, NULL},
    {"resize-down", "J C-Down", "Move the divider down", NULL, nudge, SIDE_DOWN, NULL},
    {"swap-back", "{", "Swap with the pane before", NULL, swap, -1, NULL},
    {"swap", "}", "Swap with the next pane", NULL, swap, 1, NULL},
    {"zoom", "z", "Zoom this pane, and back", "zoom", zoom, 0, NULL},
    {"grid", "g", "All sessions in a grid, and back", "grid", do_arrange_toggle_grid, 0, NULL},
    {"hide", "q", "Hide this pane; it keeps running", "hide pane", hide_pane, 0, NULL},
    {"own-tab", "! t", "Move this pane to a new tab", NULL, do_own_tab, 0, NULL},
    {"next-tab", "> )", "Next tab", "next tab", step_tab, 1, NULL},
    {"previous-tab", "< (", "Previous tab", NULL, step_tab, -1, NULL},
    {"sync", "S", "Type to all panes on show, and back", NULL, do_toggle_sync, 0, NULL},

    {"copy", "[", "Scroll, search and copy", "scroll, copy", scroll_back, 0, "Text"},
    {"page-up", "PageUp", "Scroll back a page", NULL, scroll_back, 1, NULL},
    {"search", "/", "Search all sessions", "search all", do_dialog_open_search, 0, NULL},
    {"edit-history", "E", "Open the history in $EDITOR", NULL, do_clipboard_edit_history, 0, NULL},
    {"paste-image", "v", "Paste the clipboard's image", "paste image", do_clipboard_paste_image, 0, NULL},

    {"hosts", "h", "See the hosts, and why one is down", NULL, do_dialog_open_hosts, 0, "Hosts"},
    {"reconnect", "C-r", "Try the hosts that are down, now", NULL, do_hosts_reconnect, 0, NULL},
    {"password", "P", "Give a host's sudo its password", NULL, do_dialog_open_waiting_password, 0, NULL},

    {"palette", ": Space", "Find a command", "commands", do_dialog_open_palette, 0, "Cockpit"},
    {"theme", "T", "Choose a theme", NULL, do_dialog_open_themes, 0, NULL},
    {"sidebar", "b", "Show or hide the sidebar", NULL, do_toggle_sidebar, 0, NULL},
    {"repaint", "C-l", "Repaint the terminal", NULL, do_repaint, 0, NULL},
    {"detach", "d", "Detach; everything keeps running", "detach", detach, 0, NULL},
    {"help", "?", "List the keys", "all keys", do_dialog_open_help, 0, NULL},
    {0},
};
/* clang-format on */
