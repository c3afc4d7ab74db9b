/*
 * One row of a screen. It is a plain string until something other than unstyled ASCII is written
 * to it. Ranges are from..to-1 and lie within the line. No change leaves half of a wide glyph.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vt/cell.h"

/* With `cols` set and the rest zero, it is blank. */
struct vt_line {
    char *plain;           /* the content, unless `rich` */
    struct vt_cell *cells; /* the content, if `rich` */
    uint64_t stamp;        /* 0 after any change */
    int cols;
    int used;      /* columns that are stored */
    uint32_t fill; /* the background of the others, which are blank */
    bool rich, wrapped;
};

void vt_line_free(struct vt_line *line);
/* Frees the form that is not in use. */
void vt_line_trim(struct vt_line *line);

static inline void vt_line_clear(struct vt_line *line, uint32_t bg)
{
    line->stamp = 0;
    line->used = 0;
    line->fill = bg;
    line->rich = line->wrapped = false;
}

/* The cells, of which at least `count` are stored, for the caller to change. */
struct vt_cell *vt_line_cells(struct vt_line *line, int count);
/* To overwrite cells in place: open the line at the first, and close it after the last. */
struct vt_cell *vt_line_open(struct vt_line *line, int from);
void vt_line_close(struct vt_line *line, int to);

void vt_line_put_ascii(struct vt_line *line, int x, const char *text, int len,
                       const struct vt_cell *pen);
void vt_line_put(struct vt_line *line, int x, struct vt_cell glyph, int count);

void vt_line_erase(struct vt_line *line, int from, int to, uint32_t bg);
void vt_line_erase_unguarded(struct vt_line *line, int from, int to, uint32_t bg);
/* Moves the range's content left, or right when `by` is negative. */
void vt_line_shift(struct vt_line *line, int from, int to, int by, uint32_t bg);
void vt_line_copy(struct vt_line *line, struct vt_line *source, int from, int to);
/* Notes that the text goes on in the next row after `len` columns, and erases any others. */
void vt_line_wrap(struct vt_line *line, int len);
void vt_line_unwrap(struct vt_line *line);
