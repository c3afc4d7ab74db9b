/* A terminal and the pty behind it. */
#pragma once

#include <uv.h>

#include "backend/server/fault.h"
#include "vt/term.h"

enum {
    PANE_INPUT_MAX = 32 << 20
}; /* input that the program has yet to read */

struct pane;

struct pane_events {
    /* The picture may be different. */
    void (*changed)(void *context);
    /* The pty has been tampered with and is closed. Do not free the pane in here. */
    void (*broken)(void *context);
    /* As in struct vt_events. */
    void (*will_hold)(void *context);
    void (*bell)(void *context);
    void (*notify)(void *context, const char *title, const char *body);
    void (*clipboard)(void *context, const char *bytes, size_t len);
};

struct pane *pane_new(uv_loop_t *loop, int cols, int rows, int history,
                      const struct pane_events *events, void *context);
void pane_free(struct pane *pane);
/* For reading only. pane_restore and pane_connect replace it. */
struct vt *pane_vt(const struct pane *pane);

/* Owns both descriptors, and takes up from where the last server left this ring. */
bool pane_connect(struct pane *pane, int master, int ring);
/* Parses what abx-init has read into the ring. */
void pane_catch_up(struct pane *pane);
/* If it floods, it is not read for a moment, which leaves the loop and a processor to others. */
void pane_give_way(struct pane *pane);
/* Whether the ring holds output that is still to be parsed. The end of that is a change. */
bool pane_is_replaying(const struct pane *pane);
/* Reads what is left, or skips a long replay, and lets go of the pty. */
void pane_disconnect(struct pane *pane);

/* Moves the screen into history under a line of text, and resets the terminal for a new pty. */
void pane_renew(struct pane *pane, const char *line);
/* The leader of the pty's session, as we number processes; or 0. */
pid_t pane_leader(const struct pane *pane);

/* Queues it whole, or is false. It waits for a pty that is not connected yet. */
bool pane_input(struct pane *pane, const char *bytes, size_t len);
void pane_resize(struct pane *pane, int cols, int rows);
void pane_set_colors(struct pane *pane, const struct vt_outer *colors);
/* Shows text of our own, such as the progress of a start. */
void pane_print(struct pane *pane, const char *text, size_t len);

/* While it is connected, a next server gets all of it from the journal beside its ring. */
bool pane_has_journal(const struct pane *pane);
/* Leaves that server nothing to replay. */
void pane_checkpoint(struct pane *pane);
/* Bytes for that server, or from the last. With no journal there are none. */
void pane_note(const struct pane *pane, struct buf *out);
void pane_set_note(struct pane *pane, const struct buf *note);
/* Takes over a terminal that was saved. */
void pane_restore(struct pane *pane, struct vt *vt);
/* The same from a file of version 1. False if it is none. */
bool pane_restore_first(struct pane *pane, const void *bytes, size_t len);

/* For whoever keeps the pane elsewhere too. */
struct pane_keeping {
    /* There is new output, or a new size, while it is connected. */
    void (*changed)(void *keeper);
    /* In pane_connect, to a ring that an earlier server had: before the replay, and after it. */
    void (*restored)(void *keeper, bool damaged);
    void (*caught_up)(void *keeper);
    void (*renewed)(void *keeper);
    void (*freed)(void *keeper);
};

void pane_set_keeper(struct pane *pane, const struct pane_keeping *keeping, void *keeper);
void *pane_keeper(const struct pane *pane);
/* Who is to blame for a fault in work on it. The pane frees the folder's name. */
struct suspect *pane_suspect(struct pane *pane);
/* What the next pane_connect gives up. */
void pane_cure(struct pane *pane, enum fault_level cure);
