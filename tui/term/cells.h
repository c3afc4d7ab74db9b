/* The inside of a frame, for the painter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tui/term/frame.h"
#include "tui/term/intern.h"

/*
 * A cell is one uint64_t, so that rows compare and hash quickly: the number of a pen over a glyph.
 * A glyph is a code point, or the number of a cluster, with these flags.
 */
enum {
    GLYPH_VALUE = (1 << 24) - 1,
    GLYPH_CLUSTER = 1 << 24,
    GLYPH_WIDE = 1 << 25,
    GLYPH_UNSURE = 1 << 26,  /* terminals disagree on its width */
    GLYPH_TAIL = 1 << 27,    /* the right half of the wide glyph before it */
    GLYPH_UNKNOWN = 1 << 28, /* in `shown` only: it equals nothing */
    CELL_BLANK = ' ',
};

struct pen {
    struct vt_style style;
    uint32_t link; /* a number in `texts`; 0 is none */
};

struct frame {
    int cols, rows;
    uint64_t *cells; /* what was drawn */
    uint64_t *shown; /* what the terminal shows; here because it holds pens and clusters too */
    bool *dirty;     /* for each row, whether the two may differ */
    bool lost;       /* nothing is known about the terminal's screen */
    struct vt_cursor cursor;

    struct intern pens, texts; /* pen 0 is the default, and text 0 is empty */
    size_t link_bytes;         /* the part of `texts` that is links */
    size_t allowance;          /* bytes that may be offered to the tables before they are swept */
};

static inline uint64_t cell_of(uint32_t glyph, uint32_t pen)
{
    return (uint64_t)pen << 32 | glyph;
}

static inline uint32_t cell_glyph(uint64_t cell)
{
    return (uint32_t)cell;
}

static inline uint32_t cell_pen(uint64_t cell)
{
    return cell >> 32;
}

static inline void cells_fill(uint64_t *cells, size_t count, uint64_t cell)
{
    for (size_t i = 0; i < count; i++)
        cells[i] = cell;
}

static inline uint64_t *frame_cells(const struct frame *frame, int y)
{
    return frame->cells + (size_t)y * frame->cols;
}

static inline uint64_t *frame_shown(const struct frame *frame, int y)
{
    return frame->shown + (size_t)y * frame->cols;
}

static inline const struct pen *frame_pen(const struct frame *frame, uint32_t pen)
{
    return (const struct pen *)(const void *)frame->pens.bytes.data + pen;
}
