/*
 * The only door to libvterm, which holds the cursor within its margins, keeps the tab stops and
 * decides what scrolls and what is erased. It gets short sequences written here, never a pane's
 * own bytes. Text and moves that meet no edge bypass it: it is told where they ended before it
 * next has something to decide.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vt/term.h"

struct vt_engine {
    struct VTerm *term;
    struct VTermState *state;
    int x, y;       /* where libvterm has the cursor */
    bool archiving; /* rows that scroll off the top now belong in history */
};

/* One flag for each column. */
struct vt_tabs {
    bool at[VT_MAX_COLS];
};

/* Makes a new libvterm at the terminal's size, with its margins, modes and cursor. */
void vt_engine_start(struct vt *vt, const struct vt_tabs *tabs);
void vt_engine_stop(struct vt *vt);
/* The stops, with the usual ones from the last column on. */
void vt_engine_tabs(struct vt *vt, struct vt_tabs *tabs);
void vt_engine_reset_tabs(struct vt *vt);
/* Hands over the terminal's margins, modes and cursor after they were changed without libvterm. */
void vt_engine_load(struct vt *vt);

/* These take the cursor from libvterm afterwards, and leave `wrap_next` alone. */
void vt_engine_send(struct vt *vt, const char *sequence);
/* CSI, a parameter and `ending`. */
void vt_engine_csi(struct vt *vt, int parameter, const char *ending);
/* CUP, DECSTBM or DECSLRM. */
void vt_engine_csi2(struct vt *vt, int first, int second, char final);
/* A line feed that keeps the column. */
void vt_engine_index(struct vt *vt);
void vt_engine_scroll_up(struct vt *vt, int count);
/* This one leaves the terminal's cursor where it is. */
void vt_engine_set_mode(struct vt *vt, int mode, bool on);
/* To a position on the screen, whatever the origin. */
void vt_engine_move(struct vt *vt, int x, int y);
