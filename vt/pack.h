/*
 * Lines to rows (row.h) and back. A row is a byte of flags, then UTF-8 text in which bytes below
 * 0x20 are the operations listed here. Rows are stored and sent, so the numbers are only added to.
 */
#pragma once

#include "vt/line.h"
#include "vt/row.h"

enum {
    VT_ROW_WRAPPED = 1 << 0,
};

enum vt_row_op {
    /* Each of these three plus a colour's kind: then nothing, an index, or blue, green and red. */
    VT_OP_FG = 0,
    VT_OP_BG = 3,
    VT_OP_UNDERLINE_COLOR = 6,
    VT_OP_ATTRS = 9, /* the attributes; the underline, plus 8 under DECSCA */
    VT_OP_LINK,      /* a length in two bytes, the low one first; the target */
    VT_OP_NARROW,    /* the width of the code points that follow, apart from ASCII */
    VT_OP_WIDE,
    VT_OP_NARROW_CLUSTER, /* a length; the text */
    VT_OP_WIDE_CLUSTER,
};

/* Past these, the rest of a row is packed without its links, or its clusters' marks. */
enum {
    VT_ROW_LINKS_MAX = 8 << 10,
    VT_ROW_CLUSTERS_MAX = 24 << 10,
};

void vt_pack(const struct vt_line *line, const struct vt_pool *pool, struct buf *out);

/* Turns a reader's glyphs into cells. All zeros before the first, and after the pool is emptied. */
struct vt_unpacker {
    struct vt_cell pen;
    struct vt_note note;
};

/* The pen for the glyph that `row` has just read. */
struct vt_cell vt_unpack_pen(struct vt_unpacker *unpacker, const struct vt_row_reader *row,
                             struct vt_pool *pool);
/* Fills a blank line from any bytes, and cuts off what does not fit. False if they are malformed.
 */
bool vt_unpack(struct vt_line *line, struct vt_pool *pool, const void *bytes, size_t len);
