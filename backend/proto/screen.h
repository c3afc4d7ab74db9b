/* A pane's picture on its way from the server's terminal to a client's copy: changed rows only. */
#pragma once

#include "vt/buf.h"
#include "vt/term.h"

/* What one client has been sent of one terminal. All zeros is "nothing". */
struct screen_sent {
    struct buf header;
    uint64_t *stamps;
    int cols, rows;
};

/* Appends what the client lacks. False, with nothing appended, when it lacks nothing. */
bool screen_diff(struct screen_sent *sent, struct vt *vt, struct buf *out);
void screen_sent_free(struct screen_sent *sent);

/* Appends the rows from `from`, which may be in history, to the last: each as a blob. */
void screen_write_rows(struct vt *vt, int from, struct buf *out);

struct screen_row {
    struct buf bytes; /* vt/row.h */
    bool changed;     /* for the reader to clear */
};

/* The client's copy. All zeros is empty. */
struct screen {
    int cols, rows;
    struct screen_row *row;
    struct vt_cursor cursor;
    struct vt_modes modes; /* only those that bear on the outer terminal */
    char title[VT_TITLE_MAX + 1];
    bool restyled; /* the size, title or reverse video changed; for the reader to clear */
};

/* Any bytes may be given. On failure the copy is still safe to draw. */
bool screen_apply(struct screen *screen, struct reader *in);
void screen_free(struct screen *screen);
