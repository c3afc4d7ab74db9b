/* The user's real terminal, on a libuv loop: its modes, its input and its one writer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

#include "tui/term/frame.h"
#include "vt/input/event.h"
#include "vt/modes.h"
#include "vt/style.h"

enum {
    OUTER_PASTE_MAX = 16 << 20
};

struct outer;

/* All are required. They run from the loop, never from inside an outer_ call. */
struct outer_events {
    void (*key)(void *context, const struct vt_key *key);
    void (*mouse)(void *context, const struct vt_mouse *mouse);
    void (*focus)(void *context, bool focused);
    /* One whole paste. `text` is NULL for one longer than OUTER_PASTE_MAX, which is dropped. */
    void (*paste)(void *context, const char *text, size_t len);
    /* The frame has a new size and is blank: draw all of it again. */
    void (*resized)(void *context, int cols, int rows);
    /* The terminal has told its colours, or they have changed. */
    void (*colors)(void *context, const struct vt_outer *colors);
    /* outer_busy has become false. */
    void (*drained)(void *context);
    /* The terminal hung up (0), or a signal asks the program to end: call outer_close. */
    void (*ended)(void *context, int signal_number);
};

/*
 * Takes over standard input and output, and waits for no answer from the terminal. From here on it
 * is restored on every way out that a process can catch, crashes and suspension included. On
 * failure the result is NULL and `*why` is a static sentence.
 */
struct outer *outer_open(uv_loop_t *loop, const struct outer_events *events, void *context,
                         const char **why);
/* Restores the terminal at once. No event follows; memory is freed as the loop turns. */
void outer_close(struct outer *outer);

void outer_size(const struct outer *outer, int *cols, int *rows);
/* Whether frames may use more than ASCII. */
bool outer_unicode(const struct outer *outer);
/* 0, 8, 16, 256 or 1 << 24. The painter degrades colours by itself. */
int outer_color_count(const struct outer *outer);

/* Owned by `outer`. It keeps what was drawn, so draw only what changed. */
struct frame *outer_frame(struct outer *outer);
/* Writes the difference from what is shown. It never blocks: while busy, it paints once drained. */
void outer_paint(struct outer *outer);
/* Whether the terminal has yet to take what was painted. */
bool outer_busy(const struct outer *outer);
/* Forgets what is shown, so that the next paint draws everything. */
void outer_invalidate(struct outer *outer);

/* Asks for the mouse motion and key detail that the focused pane needs; NULL for no pane. */
void outer_follow_modes(struct outer *outer, const struct vt_modes *modes);
void outer_bell(struct outer *outer);
enum outer_notify_way {
    OUTER_NOTIFY_9 = 1 << 0,
    OUTER_NOTIFY_99 = 1 << 1,
    OUTER_NOTIFY_777 = 1 << 2,
    OUTER_NOTIFY_BEST = 1 << 3, /* the one that this terminal is known to take */
};
/* Asks the terminal for a desktop notification, by these OSC sequences. */
void outer_notify(struct outer *outer, unsigned ways, const char *title, const char *body);
void outer_set_title(struct outer *outer, const char *title);
void outer_set_clipboard(struct outer *outer, const char *bytes, size_t len);
