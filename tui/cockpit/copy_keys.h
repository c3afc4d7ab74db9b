/* What keys do in copy mode, as in vi and in emacs. These change only the mode's own state. */
#pragma once

#include "tui/cockpit/copy.h"

enum copy_outcome {
    COPY_STAY,
    COPY_LEAVE,
    COPY_TAKE
};

struct copy_binding {
    const char *both, *vi, *emacs; /* key names, with spaces between */
    const char *help;
    enum copy_outcome (*run)(struct copy_mode *copy, int argument);
    int argument;
};

/* Ends with a row that has no help. */
extern const struct copy_binding copy_bindings[];

enum copy_outcome copy_command(struct copy_mode *copy, const struct vt_key *key);
/* The view follows the cursor, and the cursor the view. */
void copy_move(struct copy_mode *copy, struct point to);
void copy_scroll(struct copy_mode *copy, int rows);
/* Moves to the needle's next match from there, or back there if it has none. */
void copy_search(struct copy_mode *copy, struct point from, int direction);
