/* What is asked of the outer terminal and what it has answered, as bytes out and replies in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tui/term/caps.h"
#include "tui/term/input.h"
#include "vt/buf.h"
#include "vt/modes.h"
#include "vt/style.h"

/* Fill in `caps`, and leave the rest zero. */
struct dialog {
    struct caps caps;
    struct vt_outer colors;
    int unanswered; /* rounds of questions; each ends with DA1, which every terminal answers */
    bool answers;   /* it has finished a round */
    bool kitty;     /* it has taken up the kitty protocol */

    /* What the focused pane needs. */
    unsigned kitty_flags;
    bool all_motion, app_keypad;

    char farewell[256]; /* undoes everything, from the middle of any sequence */
};

/* What a reply asks of the caller. */
enum dialog_effect {
    DIALOG_NEW_COLORS = 1 << 0,
    DIALOG_REPAINT = 1 << 1,
};

/* Sets the terminal up, and asks it all questions. */
void dialog_greet(struct dialog *dialog, struct buf *out);
unsigned dialog_take_reply(struct dialog *dialog, const struct input *reply, struct buf *out);
/* For when the font may have changed. */
void dialog_ask_cell_size(struct dialog *dialog, struct buf *out);
/* Ends a round: the answer comes after everything that the terminal has sent so far. */
void dialog_fence(struct dialog *dialog, struct buf *out);

void dialog_follow_modes(struct dialog *dialog, const struct vt_modes *modes, struct buf *out);
/* Any bytes may be given to these two. */
void dialog_set_title(const struct dialog *dialog, const char *title, struct buf *out);
void dialog_set_clipboard(const struct dialog *dialog, const char *bytes, size_t len,
                          struct buf *out);
