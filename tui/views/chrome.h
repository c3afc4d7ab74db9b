/*
 * ncurses composes everything that is not a pane, but never writes to the terminal: its finished
 * screen is read back into the frame, so that there is one writer.
 */
#pragma once

#define NCURSES_WIDECHAR 1
#include <panel.h>

#include "tui/term/outer.h"
#include "tui/views/theme.h"

struct chrome *chrome_open(struct err *err);
void chrome_close(struct chrome *chrome);

/* Starts a new picture of this size, and gives the cleared window at the bottom of the stack. */
WINDOW *chrome_begin(struct chrome *chrome, int cols, int rows);
/* The cleared window of a panel above it, until the next chrome_begin. */
WINDOW *chrome_overlay(struct chrome *chrome, struct rect area);
void chrome_finish(struct chrome *chrome, const struct theme *theme, int color_count);
/* Copies the cells of `area` that something was drawn on. */
void chrome_copy(const struct chrome *chrome, struct rect area, struct frame *frame);
