/* What a terminal sends: the user's input, and answers to questions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vt/input/event.h"

enum input_kind {
    INPUT_NOTHING, /* a sequence that means nothing here */
    INPUT_KEY,
    INPUT_FOCUS, /* value: 1 for gained */
    INPUT_MOUSE,
    INPUT_PASTE, /* text, which is NULL for one that is too long */

    /* Replies, from here on. */
    INPUT_OTHER_REPLY,
    INPUT_ATTRIBUTES,  /* DA1 */
    INPUT_KITTY_FLAGS, /* value */
    INPUT_MODE,        /* which: a private mode; value: its state, as in DECRPM */
    INPUT_COLOR,       /* which: 10, 11 or 12, as in OSC; value: the colour */
    INPUT_PALETTE,     /* which: the index; value: the colour */
    INPUT_CELL_SIZE,   /* which: the width in pixels; value: the height */
    INPUT_SCHEME,      /* the terminal changed between light and dark */
    INPUT_NAME,        /* text: XTVERSION */
};

struct input {
    enum input_kind kind;
    struct vt_key key;
    struct vt_mouse mouse;
    uint32_t which, value;
    const char *text;
    size_t len;
};
