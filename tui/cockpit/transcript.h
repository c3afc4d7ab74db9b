/* A still copy of a pane's history and screen, to move about in, search and take text from. */
#pragma once

#include "vt/buf.h"
#include "vt/term.h"

enum {
    TRANSCRIPT_HISTORY_MAX = 100000 /* rows; any beyond these and a screen are left out */
};

struct point {
    int x, y;
};

struct transcript {
    struct buf bytes;
    struct buf *rows; /* they borrow from `bytes` */
    int count, cols;
};

/* One row as text. Column x begins at byte starts[x]; both columns of a wide glyph do. */
struct line {
    struct buf text;
    int starts[VT_MAX_COLS + 2];
    int cols; /* up to its last glyph that is not blank; all of them if it wraps */
    bool wrapped;
};

/* Takes over `bytes`, which are as screen_write_rows gives them. It has at least one row. */
void transcript_load(struct transcript *transcript, struct buf *bytes, int cols);
void transcript_free(struct transcript *transcript);
/* `line->text` is reused, and the caller frees it in the end. */
void transcript_line(const struct transcript *transcript, int y, struct line *line);

int point_compare(struct point a, struct point b);
/* Appends the text from `first` to `last`, both included, with soft wraps undone. */
void transcript_text(const struct transcript *transcript, struct point first, struct point last,
                     struct buf *out);

/* The start of the next word (1) or the one before (-1), or with `end` the next word's end. */
struct point transcript_word(const struct transcript *transcript, struct point from, int step,
                             bool end);
/* The first (-1) or last (1) place of the run of non-blanks at `from`, or of its whole line. */
struct point transcript_edge(const struct transcript *transcript, struct point from, int step,
                             bool whole_line);

/* Case counts only when the needle has a capital. */
const char *transcript_match(const char *text, const char *needle);
/* The nearest match after (1) or before (-1) `from`, going round. It may run over a soft wrap. */
bool transcript_find(const struct transcript *transcript, const char *needle, struct point from,
                     int step, struct point *found);
