/*
 * Cells as escape sequences for xterm.js. The only sequences are those written here, so none of a
 * program's reaches the browser.
 *
 * Its tables of widths differ from ours, so it is told: a code point is one narrow cell, except
 * that what follows "CSI = 1 w" or "CSI = 2 w" is one cell of that width, up to "CSI = 0 w".
 */
#pragma once

#include "backend/proto/screen.h"

/* Appends the rows that changed, or all, and the cursor. It clears the marks of change. */
void draw_screen(struct screen *screen, bool all, struct buf *out);
/* Appends the rows of screen_write_rows as lines: the last that fit in about `max` bytes. */
void draw_lines(const struct buf *rows, int cols, size_t max, struct buf *out);
