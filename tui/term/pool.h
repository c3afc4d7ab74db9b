/* Turns styles, links and graphemes into the numbers that cells hold, in bounded memory. */
#pragma once

#include "tui/term/cells.h"

/* Both accept anything, and keep only what is safe to write to a terminal. */
uint32_t pool_pen(struct frame *frame, const struct vt_style *style, const char *link,
                  size_t link_len);
uint32_t pool_glyph(struct frame *frame, const char *text, size_t len, int width);
/* Drops what no cell uses, if that is due. Numbers that are not in a cell become invalid. */
void pool_sweep(struct frame *frame);
