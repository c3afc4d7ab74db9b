/* What the program in a pane has asked of its terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum vt_mouse_mode {
    VT_MOUSE_OFF,
    VT_MOUSE_X10,   /* 9 */
    VT_MOUSE_CLICK, /* 1000 */
    VT_MOUSE_DRAG,  /* 1002 */
    VT_MOUSE_MOVE,  /* 1003 */
};

enum vt_mouse_format {
    VT_MOUSE_BYTES,
    VT_MOUSE_UTF8,  /* 1005 */
    VT_MOUSE_SGR,   /* 1006 */
    VT_MOUSE_URXVT, /* 1015 */
};

struct vt_modes {
    bool app_cursor;      /* DECCKM */
    bool app_keypad;      /* DECKPAM */
    bool newline;         /* LNM */
    bool reverse_video;   /* DECSCNM */
    bool focus_events;    /* 1004 */
    bool alt_scroll;      /* 1007 */
    bool alt_screen;      /* 47, 1047, 1049 */
    bool bracketed_paste; /* 2004 */
    bool synchronized;    /* 2026 */
    bool scheme_events;   /* 2031 */
    uint8_t mouse;        /* enum vt_mouse_mode */
    uint8_t mouse_format; /* enum vt_mouse_format */
    uint8_t kitty_flags;  /* the top of the current screen's stack */
    uint8_t other_keys;   /* modifyOtherKeys: 0, 1 or 2 */
};
