#include "tui/term/pool.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    MIN_ALLOWANCE = 128 << 10,
    LINK_BYTES_MAX = 4 << 20,
    REPLACEMENT = 0xfffd,
};

/* Every terminal gives these the same width. */
static const struct {
    int32_t first, last;
    int width;
} settled[] = {
    {0x20, 0x7e, 1},     {0xa0, 0xac, 1},     {0xae, 0x2ff, 1},    {0x391, 0x482, 1},
    {0x2500, 0x25fc, 1}, {0x2800, 0x28ff, 1}, {0x3000, 0x3029, 2}, {0x3041, 0x3096, 2},
    {0x30a0, 0x30ff, 2}, {0x4e00, 0x9fff, 2}, {0xac00, 0xd7a3, 2}, {0xff01, 0xff60, 2},
};

static bool width_is_settled(int32_t code, int width)
{
    for (size_t i = 0; i < COUNT(settled) && code >= settled[i].first; i++)
        if (code <= settled[i].last)
            return width == settled[i].width;
    /* Wide characters outside those ranges are emoji or rare, and Unicode 16 widened trigrams. */
    if (width != 1 || code >= 0x2c00 || (code >= 0x2630 && code <= 0x2637) ||
        (code >= 0x268a && code <= 0x268f))
        return false;
    const utf8proc_property_t *property = utf8proc_get_property(code);
    int category = property->category;
    return property->charwidth == 1 &&
           ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO &&
             property->boundclass == UTF8PROC_BOUNDCLASS_OTHER) ||
            (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_ZS));
}

static void spend(struct frame *frame, size_t bytes)
{
    frame->allowance -= zmin(bytes, frame->allowance);
}

static uint32_t add_counted(struct frame *frame, struct intern *table, const void *bytes,
                            size_t len)
{
    size_t before = table->bytes.len;
    uint32_t id = intern_add(table, bytes, len);
    spend(frame, table->bytes.len - before);
    return id;
}

static uint32_t add_link(struct frame *frame, const char *link, size_t len)
{
    if (len > VT_LINK_MAX)
        return 0;
    for (size_t i = 0; i < len; i++)
        if ((uint8_t)link[i] < ' ' || (uint8_t)link[i] > '~')
            return 0;
    if (frame->link_bytes > LINK_BYTES_MAX) {
        /* This brings the sweep nearer, which may make room again. */
        spend(frame, len);
        return 0;
    }
    size_t before = frame->texts.bytes.len;
    uint32_t id = add_counted(frame, &frame->texts, link, len);
    frame->link_bytes += frame->texts.bytes.len - before;
    return id;
}

static uint32_t clean_color(uint32_t color)
{
    if (VT_IS_INDEXED(color))
        return VT_INDEXED(color & 0xff);
    return VT_IS_RGB(color) ? color : VT_DEFAULT;
}

uint32_t pool_pen(struct frame *frame, const struct vt_style *style, const char *link,
                  size_t link_len)
{
    struct pen pen = {
        .style.fg = clean_color(style->fg),
        .style.bg = clean_color(style->bg),
        .style.underline_color = clean_color(style->underline_color),
        .style.attrs = style->attrs & 0xff,
        .style.underline = imin(style->underline, VT_UNDERLINE_DASHED),
        .link = link_len ? add_link(frame, link, link_len) : 0,
    };
    return add_counted(frame, &frame->pens, &pen, sizeof pen);
}

uint32_t pool_glyph(struct frame *frame, const char *text, size_t len, int width)
{
    uint32_t wide = width == 2 ? GLYPH_WIDE : 0;
    int32_t code = ' ';
    int count = 0;
    for (size_t at = 0; at < len; count++) {
        ssize_t used = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(len - at), &code);
        if (len > VT_CLUSTER_MAX || used <= 0 || code < ' ' || (code >= 0x7f && code < 0xa0))
            return REPLACEMENT | GLYPH_UNSURE | wide;
        at += used;
    }
    if (count > 1)
        return add_counted(frame, &frame->texts, text, len) | GLYPH_CLUSTER | GLYPH_UNSURE | wide;
    return code | wide | (width_is_settled(code, width) ? 0 : GLYPH_UNSURE);
}

struct sweep {
    struct frame *frame;
    struct intern pens, texts; /* the old ones */
    uint32_t *new_pens;        /* by old number; 0 until it is met */
};

static uint32_t move_text(struct sweep *sweep, uint32_t id)
{
    return intern_add(&sweep->frame->texts, intern_bytes(&sweep->texts, id),
                      intern_len(&sweep->texts, id));
}

static uint64_t move_cell(struct sweep *sweep, uint64_t cell)
{
    struct frame *frame = sweep->frame;
    uint32_t glyph = cell_glyph(cell), id = cell_pen(cell);
    if (glyph & GLYPH_CLUSTER)
        glyph = (glyph & ~GLYPH_VALUE) | move_text(sweep, glyph & GLYPH_VALUE);
    if (id && !sweep->new_pens[id]) {
        struct pen pen = *(const struct pen *)(const void *)intern_bytes(&sweep->pens, id);
        size_t before = frame->texts.bytes.len;
        pen.link = move_text(sweep, pen.link);
        frame->link_bytes += frame->texts.bytes.len - before;
        sweep->new_pens[id] = intern_add(&frame->pens, &pen, sizeof pen);
    }
    return cell_of(glyph, sweep->new_pens[id]);
}

void pool_sweep(struct frame *frame)
{
    if (frame->allowance)
        return;
    struct sweep sweep = {frame, frame->pens, frame->texts, xcalloc(frame->pens.count + 1, 4)};
    frame->pens = frame->texts = (struct intern){0};
    frame->link_bytes = 0;
    intern_add(&frame->pens, &(struct pen){0}, sizeof(struct pen));
    intern_add(&frame->texts, "", 0);

    size_t count = (size_t)frame->cols * frame->rows;
    for (size_t i = 0; i < count; i++) {
        frame->cells[i] = move_cell(&sweep, frame->cells[i]);
        frame->shown[i] = move_cell(&sweep, frame->shown[i]);
    }
    /* In proportion to the work of a sweep, so that its cost is constant for each byte added. */
    frame->allowance = MIN_ALLOWANCE + count + frame->pens.bytes.len + frame->texts.bytes.len;
    intern_free(&sweep.pens);
    intern_free(&sweep.texts);
    free(sweep.new_pens);
}
