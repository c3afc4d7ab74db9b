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
struct handshake {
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
enum handshake_effect {
    HANDSHAKE_NEW_COLORS = 1 << 0,
    HANDSHAKE_REPAINT = 1 << 1,
};

/* Sets the terminal up, and asks it all questions. */
void handshake_greet(struct handshake *handshake, struct buf *out);
unsigned handshake_take_reply(struct handshake *handshake, const struct input *reply,
                              struct buf *out);
/* For when the font may have changed. */
void handshake_ask_cell_size(struct handshake *handshake, struct buf *out);
/* Ends a round: the answer comes after everything that the terminal has sent so far. */
void handshake_fence(struct handshake *handshake, struct buf *out);

void handshake_follow_modes(struct handshake *handshake, const struct vt_modes *modes,
                            struct buf *out);
/* Any bytes may be given to these two. */
/* `ways` are enum outer_notify_way. */
void handshake_notify(const struct handshake *handshake, unsigned ways, const char *title,
                      const char *body, struct buf *out);
void handshake_set_title(const struct handshake *handshake, const char *title, struct buf *out);
void handshake_set_clipboard(const struct handshake *handshake, const char *bytes, size_t len,
                             struct buf *out);
