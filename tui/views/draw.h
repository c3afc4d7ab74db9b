/* Text and rules in an ncurses window, by role, clipped to a width. All text must be clean. */
#pragma once

#include "backend/proto/state.h"
#include "tui/views/chrome.h"

/* In place of the symbol of a state, for a session whose host is out of reach. */
#define DRAW_STALE "?"

/* The characters that the interface is drawn with: Unicode, or else ASCII. */
struct symbols {
    const char *across, *down, *corners[4], *ellipsis, *dot, *mark, *left, *right;
    const char *states[STATE_COUNT];
};

/* A place on one row that text is added at, from left to right. */
struct pen {
    WINDOW *window;
    const struct symbols *symbols;
    int x, y, end;
    bool raised; /* roles are drawn as they are on the selection */
};

const struct symbols *draw_symbols(bool unicode);
enum role draw_state_role(enum state state, int exit_code);
int draw_width(const char *text);
/* The text cut or padded to exactly this width. The caller frees it. */
char *draw_fit(const char *text, int cols);

/* The same pen, on another row and from another column. */
struct pen pen_at(struct pen pen, int x, int y);
/* What does not fit is cut, with an ellipsis. */
void pen_text(struct pen *pen, enum role role, const char *text);
void pen_printf(struct pen *pen, enum role role, const char *format, ...) PRINTF(3, 4);
/* The same, but cut at the front, as suits a path. */
void pen_tail(struct pen *pen, enum role role, const char *text);
/* Draws against the right end, which it moves left; nothing unless `keep` columns remain. */
bool pen_right(struct pen *pen, enum role role, const char *text, int keep);
/* Repeats a one-column symbol to the end, and leaves the pen where it is. */
void pen_fill(const struct pen *pen, enum role role, const char *symbol);
/* Breaks text into lines at spaces and newlines. Draws unless `pen->window` is NULL. Counts them.
 */
int pen_paragraph(struct pen pen, enum role role, const char *text, int max_rows);
