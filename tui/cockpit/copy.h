/* Copy mode: one pane held still, to scroll, search and select in. Its program runs on meanwhile.
 */
#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/cockpit/transcript.h"
#include "tui/dialogs/field.h"

enum selection {
    SELECT_NOTHING,
    SELECT_CHARACTERS,
    SELECT_LINES
};

struct copy_mode {
    struct cockpit *cockpit;
    uint64_t session;
    struct rect body; /* of its tile, when it began */
    struct transcript transcript;
    int top;
    struct point cursor, anchor;
    enum selection selection;
    bool casual; /* entered by the mouse: typing, or scrolling to the end, leaves it */
    bool vi;

    struct field needle;
    int direction;        /* of the last search */
    bool typing, missing; /* the needle is being typed; it is nowhere */
    struct point origin;  /* where the typing began */

    /* Until the history has come there is only the screen, and what the user does waits. */
    bool loading;
    struct buf early_keys;
    int early_scroll;
    int matches_back;   /* goes to this match from the end */
    char *matched_text; /* and on from there to the one that has this */
    bool early_release;
};

/* For the focused pane. */
void copy_enter(struct cockpit *cockpit);
/* The same, at the `back`th row from the end that has the needle, or an earlier one that has
 * `text`. */
void copy_enter_at(struct cockpit *cockpit, const char *needle, int back, const char *text);
/* There need be none. */
void copy_leave(struct cockpit *cockpit);
bool copy_is_in(const struct cockpit *cockpit, uint64_t session);
/* Takes its pane's new size, or leaves if that has lost the focus. */
void copy_follow_view(struct cockpit *cockpit);

/* False when it is for the pane after all. */
bool copy_key(struct cockpit *cockpit, const struct vt_key *key);
bool copy_paste(struct cockpit *cockpit, const char *text, size_t len);
void copy_wheel(struct cockpit *cockpit, uint64_t session, int rows);
/* The left button, at cockpit->pointer, in the focused pane. */
void copy_press(struct cockpit *cockpit);
void copy_drag(struct cockpit *cockpit, const struct vt_mouse *mouse);

/* Its two ends in reading order. False when nothing is selected. */
bool copy_selection(const struct copy_mode *copy, struct point *first, struct point *last);
