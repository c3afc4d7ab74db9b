#include "tui/term/writer.h"

#include <string.h>

#include "tui/term/sgr.h"

enum {
    MOVE_MAX = 32,
    RETYPE_MAX = 3
};

static char *put_csi(char *to, int count, char final)
{
    *to++ = '\033';
    *to++ = '[';
    if (count != 1)
        to = put_decimal(to, count);
    *to++ = final;
    return to;
}

static char *put_pair(char *to, int first, int second, char final)
{
    *to++ = '\033';
    *to++ = '[';
    to = put_decimal(to, first + 1);
    *to++ = ';';
    to = put_decimal(to, second + 1);
    *to++ = final;
    return to;
}

static char *put_repeated(char *to, char byte, int count)
{
    memset(to, byte, count);
    return to + count;
}

void writer_csi(struct writer *writer, int count, char final)
{
    char *start = buf_room(writer->out, MOVE_MAX);
    writer->out->len += put_csi(start, count, final) - start;
}

void writer_csi_pair(struct writer *writer, int first, int second, char final)
{
    char *start = buf_room(writer->out, MOVE_MAX);
    writer->out->len += put_pair(start, first, second, final) - start;
}

void writer_reset(struct writer *writer)
{
    buf_puts(writer->out, "\033[m\033[?25l\033[r\033[H\033[2J");
    writer->x = writer->y = writer->top = 0;
    writer->bottom = writer->frame->rows - 1;
    writer->style = (struct vt_style){0};
    writer->cursor_visible = false;
}

/* Whether typing the cells from..to-1 again, with the current pen, changes nothing. */
static bool can_retype(const struct writer *writer, const uint64_t *shown, int from, int to)
{
    if (to - from > RETYPE_MAX)
        return false;
    for (int x = from; x < to; x++)
        if (cell_pen(shown[x]) != writer->pen || cell_glyph(shown[x]) > '~')
            return false;
    return true;
}

static char *put_across(const struct writer *writer, char *to, int from, int x, int y)
{
    const uint64_t *shown = frame_shown(writer->frame, y);
    if (x > from && can_retype(writer, shown, from, x)) {
        while (from < x)
            *to++ = (char)cell_glyph(shown[from++]);
        return to;
    }
    if (x <= from && from - x <= 3)
        return put_repeated(to, '\b', from - x);
    if (x > from)
        return put_csi(to, x - from, 'C');
    if (writer->caps->absolute_moves && x < from - x)
        return put_csi(to, x + 1, 'G');
    return put_csi(to, from - x, 'D');
}

/* NULL when only an absolute move will do: relative ones stop, or scroll, at a margin. */
static char *put_vertical(const struct writer *writer, char *to, int y)
{
    int from = writer->y;
    if (y == from)
        return to;
    if (y > from && (from > writer->bottom || y <= writer->bottom) && from >= writer->top)
        return y - from <= 3 ? put_repeated(to, '\n', y - from) : put_csi(to, y - from, 'B');
    if (y < from && (from < writer->top || y >= writer->top) && from <= writer->bottom)
        return put_csi(to, from - y, 'A');
    return writer->caps->absolute_moves ? put_csi(to, y + 1, 'd') : NULL;
}

/* Each of these ways writes a whole move at `to` and gives its end, or NULL. */
static char *from_here(const struct writer *writer, char *to, int x, int y)
{
    if (writer->x == WRITER_UNKNOWN)
        return writer->caps->absolute_moves ? put_vertical(writer, put_csi(to, x + 1, 'G'), y)
                                            : NULL;
    to = put_vertical(writer, to, y);
    return to ? put_across(writer, to, writer->x, x, y) : NULL;
}

static char *from_left_edge(const struct writer *writer, char *to, int x, int y)
{
    *to++ = '\r';
    to = put_vertical(writer, to, y);
    return to ? put_across(writer, to, 0, x, y) : NULL;
}

void writer_move(struct writer *writer, int x, int y)
{
    if (x == writer->x && y == writer->y)
        return;
    char *best = buf_room(writer->out, MOVE_MAX);
    size_t len = (x ? put_pair(best, y, x, 'H') : put_csi(best, y + 1, 'H')) - best;
    for (int way = 0; way < 2 && writer->y != WRITER_UNKNOWN; way++) {
        char move[MOVE_MAX];
        char *end = way ? from_left_edge(writer, move, x, y) : from_here(writer, move, x, y);
        if (end && (size_t)(end - move) < len) {
            len = end - move;
            memcpy(best, move, len);
        }
    }
    writer->out->len += len;
    writer->x = x;
    writer->y = y;
}

static void set_link(struct writer *writer, uint32_t link)
{
    const struct intern *texts = &writer->frame->texts;
    if (link == writer->link || !writer->caps->links)
        return;
    buf_puts(writer->out, "\033]8;;");
    buf_add(writer->out, intern_bytes(texts, link), intern_len(texts, link));
    buf_puts(writer->out, "\033\\");
    writer->link = link;
}

void writer_set_pen(struct writer *writer, uint32_t pen)
{
    if (pen == writer->pen)
        return;
    const struct pen *wanted = frame_pen(writer->frame, pen);
    struct vt_style style = sgr_degrade(writer->caps, &wanted->style);
    sgr_change(&writer->style, &style, writer->out);
    set_link(writer, wanted->link);
    writer->style = style;
    writer->pen = pen;
}

void writer_end_link(struct writer *writer)
{
    set_link(writer, 0);
    writer->pen = WRITER_NO_PEN;
}

void writer_set_eraser(struct writer *writer, uint32_t pen)
{
    const struct vt_style *have = &writer->style;
    /* Some terminals carry these attributes into the cells that they erase. */
    if (have->bg != frame_pen(writer->frame, pen)->style.bg || have->underline || writer->link ||
        have->attrs & (VT_REVERSE | VT_STRIKE | VT_OVERLINE))
        writer_set_pen(writer, pen);
}

void writer_set_region(struct writer *writer, int top, int bottom)
{
    if (top == writer->top && bottom == writer->bottom)
        return;
    writer_csi_pair(writer, top, bottom, 'r');
    writer->top = top;
    writer->bottom = bottom;
    writer->x = writer->y = WRITER_UNKNOWN;
}
