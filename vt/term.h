/* A terminal as a pure value: bytes in, rows out. It does no I/O and reads no clock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vt/buf.h"
#include "vt/modes.h"
#include "vt/style.h"

enum {
    VT_MAX_COLS = 1000,
    VT_MAX_ROWS = 500,
    VT_MAX_HISTORY = 1000000,
    VT_TITLE_MAX = 256,
    VT_CLIPBOARD_MAX = 1 << 20,
};

struct vt;

/*
 * Called from inside vt_write and vt_set_outer; any may be NULL. A callback may read the terminal
 * but must not change it. Text is valid UTF-8 without control characters, and lasts for the call.
 */
struct vt_events {
    /* Bytes for the program's input. */
    void (*reply)(void *context, const char *bytes, size_t len);
    void (*bell)(void *context);
    /* OSC 9, 99 and 777. */
    void (*notify)(void *context, const char *title, const char *body);
    /* OSC 52, decoded: any bytes. */
    void (*clipboard)(void *context, const char *bytes, size_t len);
    /* Synchronized output is about to start, so this is the last whole picture for a while. */
    void (*will_hold)(void *context);
};

struct vt_cursor {
    int x, y;
    bool visible;
    uint8_t shape; /* as in DECSCUSR; 0 is the user's default */
};

/* Sizes are clamped to 1..VT_MAX_*. `history` counts rows, and may be 0. */
struct vt *vt_new(int cols, int rows, int history);
void vt_free(struct vt *vt);
/* `events` must outlive its use. NULL, the initial value, keeps a replay silent. */
void vt_set_events(struct vt *vt, const struct vt_events *events, void *context);
/* The source of answers about colours, light or dark, and pixel sizes. */
void vt_set_outer(struct vt *vt, const struct vt_outer *outer);

/* The result does not depend on how a stream is cut into writes. */
void vt_write(struct vt *vt, const void *bytes, size_t len);
/* Reflows the main screen and its history. */
void vt_resize(struct vt *vt, int cols, int rows);
/* For a restored terminal, which has the limit that was saved. */
void vt_limit_history(struct vt *vt, int history);
/* Ends synchronized output, for when the program has not done so in time. */
void vt_release_hold(struct vt *vt);
/* Gives back scratch memory after a burst of output. Nothing observable changes. */
void vt_trim(struct vt *vt);

int vt_cols(const struct vt *vt);
int vt_rows(const struct vt *vt);
/*
 * History is rewrapped when it is first read after a resize, here or through a negative row, in
 * time linear in its size. So ask only for a view that is scrolled.
 */
int vt_history_rows(struct vt *vt);
/* How many rows have entered history so far, so that a scrolled view can stay in place. */
uint64_t vt_scrolled(const struct vt *vt);
struct vt_cursor vt_cursor(const struct vt *vt);
const struct vt_modes *vt_modes(const struct vt *vt);
/* Clean text, never NULL, valid until the next write. */
const char *vt_title(const struct vt *vt);
/* The same, for the payload of the last OSC 7501 that was not a query. */
const char *vt_status(const struct vt *vt);

/* Appends row `y` in the form of row.h. History has negative numbers: -1 is its newest row. */
void vt_row(struct vt *vt, int y, struct buf *out);
/*
 * A non-zero name for what screen row `y` holds now. It moves with the row when the screen
 * scrolls, and rows of one terminal with equal stamps are equal.
 */
uint64_t vt_row_stamp(struct vt *vt, int y);

enum vt_capture_flag {
    VT_CAPTURE_JOIN = 1 << 0, /* undo soft wraps */
    VT_CAPTURE_ANSI = 1 << 1, /* keep styles and links, as SGR and OSC 8 */
};
/* Appends rows from..to-1 as text: trailing blanks cut, and a newline after each line. */
void vt_capture(struct vt *vt, int from, int to, unsigned flags, struct buf *out);

/* The whole state, a half-read sequence included, in a versioned form. Events are not part of it.
 */
void vt_save(struct vt *vt, struct buf *out);
/* NULL when the bytes are damaged or from a newer version. Any bytes may be given. */
struct vt *vt_restore(const void *bytes, size_t len);
/*
 * The same, less the history that the last update with this `mark` had. An empty mark leaves
 * nothing out. The mark is moved on.
 */
void vt_save_update(struct vt *vt, struct buf *mark, struct buf *out);
/* Replaces *vt, which the updates before this one have made. If it is false, *vt is unchanged. */
bool vt_restore_update(struct vt **vt, const void *bytes, size_t len);
/* About as many bytes as saving all of it takes. */
size_t vt_save_size(const struct vt *vt);
/* Frees *vt, and puts in its place a terminal just made or restored. Row stamps do not repeat. */
void vt_replace(struct vt **vt, struct vt *other);
