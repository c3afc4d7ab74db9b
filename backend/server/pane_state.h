/* What pane.c, pane_ring.c and pane_first.c share. Nothing else includes it. */
#pragma once

#include "backend/base/watch.h"
#include "backend/server/journal.h"
#include "backend/server/pane.h"

struct pane {
    uv_loop_t *loop;
    struct vt *vt;
    int history;
    const struct pane_events *events;
    void *context;
    const struct pane_keeping *keeping;
    void *keeper;
    struct watch *pty;
    struct buf input;
    size_t written, replies; /* within `input` */
    struct timer *hold, *quiet, *overdue, *again;
    struct vt_outer colors;
    int cols, rows; /* what was last asked for, which waits while it is behind; or 0 */
    bool printed;   /* only our own text is there, and goes when the program starts */
    bool renewed;
    uint64_t flooded_at, rested_at; /* in the loop's time */

    struct journal journal;
    /* Positions in the ring. */
    uint64_t parsed, handled, saved, trimmed;
    bool behind;   /* the ring has more, and the pty waits */
    bool replayed; /* it has caught up once */
    bool silent;   /* what is being parsed has had its effects */
    bool stale;    /* it was written so long ago that no program still waits for a reply */
    bool cut;      /* output was skipped, so the program should paint anew */
    struct suspect suspect;
    enum fault_level cure;
};

/*
 * Owns `ring`, and gives it back unless it is of version 1. Then it parses what that holds, and
 * gives a ring of our own: only the saved screen leads the next server on from there.
 */
int pane_replace_first_ring(struct pane *pane, int ring);
/* Takes up from the journal's checkpoint, or writes its first. */
void pane_ring_begin(struct pane *pane);
/* Parses until it has caught up, which is true, or until this time of uv_hrtime. */
bool pane_ring_parse(struct pane *pane, uint64_t until);
/* Goes on from a later position, and marks the gap. */
void pane_ring_skip(struct pane *pane, uint64_t to);
/* Moves the screen into history, with a line of ours below it. */
void pane_draw_line(struct pane *pane, const char *before, const char *line, const char *after);
