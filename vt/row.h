/* One row as compact, self-contained bytes: the form that rows take on the wire. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "vt/buf.h"
#include "vt/style.h"

enum {
    VT_CLUSTER_MAX = 64, /* bytes of UTF-8 in one cell */
    VT_LINK_MAX = 2048,  /* bytes of an OSC 8 target */
    VT_ROW_MAX = 65535,  /* bytes of a row */
};

/* The pointers lead into the row's bytes and are not NUL-terminated. */
struct vt_glyph {
    const char *text; /* one grapheme: valid UTF-8, never a control character */
    size_t len;
    int width; /* 1 or 2 */
    struct vt_style style;
    const char *link; /* printable ASCII */
    size_t link_len;  /* 0 when there is no link */
};

struct vt_row_reader {
    struct vt_glyph glyph; /* valid after vt_row_next returns true */
    bool wrapped;          /* the line goes on in the next row */
    struct reader in;      /* in.bad: the row was malformed */
    int width;             /* private: of the code points that follow */
    bool guarded;          /* private: DECSCA */
};

/* Any bytes may be given: a malformed row ends early, and what it yields is still safe to show. */
void vt_row_open(struct vt_row_reader *row, const void *bytes, size_t len);
/* Steps from left to right. The columns after the last glyph are default blanks. */
bool vt_row_next(struct vt_row_reader *row);
/*
 * A faster step: takes the printable ASCII that comes next, up to `max` columns of it, as one
 * glyph whose `len` is its width. False when something else is next, which is left for vt_row_next.
 */
bool vt_row_next_ascii(struct vt_row_reader *row, size_t max);
