/* What the outer terminal can do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tui/term/charset.h"

enum {
    CAPS_TRUECOLOR = 1 << 24
};

struct caps {
    int colors;     /* 0, 8, 16, 256 or CAPS_TRUECOLOR */
    unsigned attrs; /* the enum vt_attr values that it shows */
    bool underline_styles, underline_colors, links, cursor_shapes;
    bool erase_in_color; /* erased cells take the current background */
    bool erase_cells;    /* ECH */
    bool absolute_moves; /* CHA and VPA */
    bool scroll_region;  /* DECSTBM */
    bool scroll_many;    /* SU and SD */
    bool late_wrap;      /* writing the last column does not yet move to the next row */
    bool alt_screen;
    bool xterm_like; /* it takes OSC strings and private CSIs, or at least ignores them */
    enum {
        NOTIFIES_BY_9,
        NOTIFIES_BY_99,
        NOTIFIES_BY_777
    } notifications;
    bool in_tmux;
    /* These two are known only once the terminal has answered. */
    bool side_margins, synchronized;
    struct charset charset;
};

/* From terminfo and the environment. Gives NULL, or a static sentence on why it will not do. */
const char *caps_detect(struct caps *caps);
/* Takes account of the terminal's answer to XTVERSION. True when that changes how cells look. */
bool caps_learn_name(struct caps *caps, const char *name, size_t len);
