/* Tracks the terminal's cursor, pen and scroll region, and changes them in few bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tui/term/caps.h"
#include "tui/term/cells.h"
#include "vt/buf.h"

enum {
    WRITER_UNKNOWN = -1
};
#define WRITER_NO_PEN UINT32_MAX

/* All zeros will do for the first paint of a frame, which assumes nothing. */
struct writer {
    int x, y;              /* either may be WRITER_UNKNOWN */
    int top, bottom;       /* the scroll region, both included */
    struct vt_style style; /* as degraded */
    bool cursor_visible;
    uint8_t cursor_shape;

    /* These hold only during a paint. */
    const struct caps *caps;
    struct frame *frame;
    struct buf *out;
    uint32_t pen, link;
};

/* Clears the screen, from any state. */
void writer_reset(struct writer *writer);
/* CSI with one count, which is left out when it is 1. */
void writer_csi(struct writer *writer, int count, char final);
/* CSI with a pair of positions, which count from 0 here. */
void writer_csi_pair(struct writer *writer, int first, int second, char final);
void writer_move(struct writer *writer, int x, int y);
void writer_set_pen(struct writer *writer, uint32_t pen);
void writer_end_link(struct writer *writer);
/* Makes sure that erasing and scrolling leave the blanks of `pen`, which has only a background. */
void writer_set_eraser(struct writer *writer, uint32_t pen);
void writer_set_region(struct writer *writer, int top, int bottom);
