/* A picture of the whole outer terminal, which the cockpit draws into and the painter shows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "vt/row.h"
#include "vt/term.h"

/* A larger terminal is used only in part. */
enum {
    FRAME_MAX_COLS = 2000,
    FRAME_MAX_ROWS = VT_MAX_ROWS
};

struct rect {
    int x, y, cols, rows;
};

struct frame;

struct frame *frame_new(int cols, int rows);
void frame_free(struct frame *frame);
/* Blanks it. */
void frame_resize(struct frame *frame, int cols, int rows);

/* Drawing is clipped to the frame, and blanks the other half of a wide glyph that it covers. */
void frame_put(struct frame *frame, int x, int y, const struct vt_glyph *glyph);
void frame_fill(struct frame *frame, struct rect area, const struct vt_style *style);
/* Fills `cols` cells from (x, y) with an encoded row, less its first `skip` columns. */
void frame_put_row(struct frame *frame, int x, int y, int cols, const struct buf *row, int skip,
                   bool reverse_video);
void frame_set_cursor(struct frame *frame, struct vt_cursor cursor);
