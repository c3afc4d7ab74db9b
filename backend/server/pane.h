/* A terminal and the pty behind it. */
#pragma once

#include <uv.h>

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
/* For reading only. pane_restore replaces it. */
struct vt *pane_vt(const struct pane *pane);

/* Owns both descriptors, and silently replays what the ring holds that the terminal has not seen.
 */
bool pane_connect(struct pane *pane, int master, int ring);
/* Reads what is left, and lets go of the pty. */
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

/* A checkpoint: the terminal, and how far into the ring it has read. */
void pane_save(struct pane *pane, struct buf *out);
bool pane_restore(struct pane *pane, const void *bytes, size_t len);
