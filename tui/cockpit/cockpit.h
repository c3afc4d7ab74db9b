/* The cockpit's state, shared by its modules, views and dialogs. run.h makes a program of it. */
#pragma once

#include "backend/base/child.h"
#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/config/prefs.h"
#include "backend/proto/screen.h"
#include "tui/cockpit/roster.h"
#include "tui/cockpit/run.h"
#include "tui/cockpit/tree.h"
#include "tui/term/outer.h"
#include "tui/views/theme.h"

enum {
    TABS_MAX = 64
};

struct cockpit;
struct host;

/* A session on show. */
struct tile {
    uint64_t session;
    struct rect area; /* with its title row */
    struct rect body; /* without */
    struct screen screen;
    bool fresh;    /* the server has yet to hear that we have none of its picture */
    int left, top; /* of the part that is shown, when another cockpit has made the pane larger */
};

/* A session is in at most one of the tabs, and only a lone tab is ever empty. */
struct tab {
    struct tree *tree;
    uint64_t focus;
    bool zoomed;
};

/* Where a session goes when it is opened. */
enum opening {
    OPEN_HERE,
    OPEN_RIGHT,
    OPEN_BELOW,
    OPEN_TAB
};

enum sidebar_mode {
    SIDEBAR_AUTO,
    SIDEBAR_SHOWN,
    SIDEBAR_HIDDEN
};

/* A place in the chrome that can be clicked. */
struct spot {
    struct rect area;
    void (*run)(struct cockpit *cockpit, int argument);
    int argument;
    void (*visit)(struct cockpit *cockpit, const struct entry *entry); /* in place of `run` */
    uint64_t session;
};

struct cockpit {
    uv_loop_t *loop;
    const struct paths *paths;
    struct host *hosts; /* this machine is the first */
    struct host *home;  /* the one that the command line is about */
    struct outer *outer;
    struct chrome *chrome;
    struct prefs prefs;
    struct theme theme;
    struct vt_outer colors;
    char *config_error; /* shown until the file is mended */
    int cols, rows;
    struct roster roster; /* of all hosts; it borrows from theirs */

    /* The view, which is kept for the next cockpit. */
    struct tab tabs[TABS_MAX];
    int tab_count, tab_index;
    struct tab grid; /* every session; it is shown in place of the tabs */
    struct tab *tab; /* the one on show */
    uint64_t last_focus;
    enum sidebar_mode sidebar_mode;

    /* What the view comes to at this size. */
    struct rect sidebar, stage;
    int sidebar_top;        /* the first of its rows that shows */
    uint64_t sidebar_focus; /* what it was last scrolled to */
    struct tile tiles[PROTO_PANES_MAX];
    size_t tile_count;
    struct buf spots;
    struct rect overlay; /* of a dialog or the hints, as last drawn */
    struct vt_cursor chrome_cursor;

    struct dialog *dialog;
    struct parked *parked; /* the form of the last launch, until that has worked */
    struct copy_mode *copy;
    struct child *errand; /* a clipboard tool, or an image on its way */
    char notice[256];
    bool notice_is_bad;
    char title[128]; /* of the terminal's window */
    struct timer *notice_timer, *resize_timer, *clock_timer;

    struct keyboard {
        bool prefixed;
        bool synced;         /* typing goes to every pane on show */
        bool away;           /* the terminal's window has lost the focus */
        uint64_t told_focus; /* the session that the server believes has it */
        uint32_t held[8];    /* keys that went to a pane, whose release goes there too */
    } keyboard;

    struct pointer {
        enum {
            DRAG_NONE,
            DRAG_PANE,
            DRAG_SELECT,
            DRAG_DIVIDER
        } drag;
        uint64_t session;
        int x, y, clicks; /* of the last press */
        uint64_t at;
    } pointer;

    uint64_t own;            /* the session that this command started */
    uint64_t traced;         /* the same, also once it has ended */
    bool starting;           /* its first answer has not come, so the view stays empty for it */
    enum opening opening;    /* for the session that is being started */
    struct host *opening_on; /* until that has made it, typing is kept for it; else NULL */
    uint64_t opening_from;   /* the pane that had the focus then */
    struct buf typed_ahead;

    bool chrome_stale, tiles_stale, frame_owed;
    bool leaving;
    struct cockpit_outcome *outcome;
    struct err *err;
    bool failed;
};

struct tile *cockpit_tile(struct cockpit *cockpit, uint64_t session);
/* NULL when no pane is on show. */
const struct entry *cockpit_focused(const struct cockpit *cockpit);
/* The first prefix key, as the user knows it. */
const char *cockpit_prefix(const struct cockpit *cockpit);
/* For views: makes a place clickable until the chrome is drawn again. */
void cockpit_add_spot(struct cockpit *cockpit, struct rect area,
                      void (*run)(struct cockpit *cockpit, int argument), int argument);
/* The same for a place that stands for a session. Nothing happens if that has gone. */
void cockpit_add_session_spot(struct cockpit *cockpit, struct rect area,
                              void (*visit)(struct cockpit *cockpit, const struct entry *entry),
                              uint64_t session);

/* A line in the status bar, for a few seconds. */
void cockpit_notify(struct cockpit *cockpit, const char *format, ...) PRINTF(2, 3);
void cockpit_complain(struct cockpit *cockpit, const char *format, ...) PRINTF(2, 3);
/* Why a command of ours that ran as a child failed, without our name in front. */
const char *cockpit_child_why(const struct child_result *result);
/* Ends the cockpit. The message is printed once the terminal is restored. */
void cockpit_leave(struct cockpit *cockpit, const char *message);
void cockpit_fail(struct cockpit *cockpit, const char *why);
