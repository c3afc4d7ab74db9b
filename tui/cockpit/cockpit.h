/* The cockpit's state, shared by its modules, views and dialogs. run.h makes a program of it. */
#pragma once

#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/proto/screen.h"
#include "tui/cockpit/roster.h"
#include "tui/cockpit/run.h"
#include "tui/cockpit/tree.h"
#include "tui/term/outer.h"
#include "tui/views/theme.h"

/* A session on show. */
struct tile {
    uint32_t session;
    struct rect area; /* with its title row */
    struct rect body; /* without */
    struct screen screen;
    bool fresh;    /* the server has yet to hear that we have none of its picture */
    int left, top; /* of the part that is shown, when another cockpit has made the pane larger */
};

/* Where a session goes when it is opened. */
enum opening {
    OPEN_HERE,
    OPEN_RIGHT,
    OPEN_BELOW
};

enum sidebar_mode {
    SIDEBAR_AUTO,
    SIDEBAR_SHOWN,
    SIDEBAR_HIDDEN
};

struct cockpit {
    uv_loop_t *loop;
    const struct paths *paths;
    struct link *link;
    struct outer *outer;
    struct chrome *chrome;
    struct theme theme;
    struct vt_outer colors;
    int cols, rows;
    struct roster roster;

    /* The view, which is kept for the next cockpit. */
    struct tree *tree;
    uint32_t focus, last_focus;
    bool zoomed;
    enum sidebar_mode sidebar_mode;

    /* What the view comes to at this size. */
    struct rect sidebar, stage;
    struct tile tiles[PROTO_PANES_MAX];
    size_t tile_count;

    struct dialog *dialog;
    char notice[256];
    bool notice_is_bad;
    struct timer *notice_timer, *resize_timer;

    struct keyboard {
        bool prefixed;
        bool away;           /* the terminal's window has lost the focus */
        uint32_t told_focus; /* the session that the server believes has it */
        uint32_t dragging;   /* the session that a held button began in */
        uint32_t held[8];    /* keys that went to a pane, whose release goes there too */
    } keyboard;

    uint32_t own;         /* the session that this command started */
    bool starting;        /* its first answer has not come, so the view stays empty for it */
    enum opening opening; /* for the session that is being started */

    bool chrome_stale, tiles_stale, frame_owed, ready_owed;
    unsigned reconnects; /* since `reconnected_at` */
    uint64_t reconnected_at;
    bool leaving;
    struct cockpit_outcome *outcome;
    struct err *err;
    bool failed;
};

struct tile *cockpit_tile(struct cockpit *cockpit, uint32_t session);
/* NULL when no pane is on show. */
const struct entry *cockpit_focused(const struct cockpit *cockpit);

/* A line in the status bar, for a few seconds. */
void cockpit_notify(struct cockpit *cockpit, const char *format, ...) PRINTF(2, 3);
void cockpit_complain(struct cockpit *cockpit, const char *format, ...) PRINTF(2, 3);
/* Ends the cockpit. The message is printed once the terminal is restored. */
void cockpit_leave(struct cockpit *cockpit, const char *message);
void cockpit_fail(struct cockpit *cockpit, const char *why);
