#include "tui/term/paint.h"

#include <string.h>
#include <utf8proc.h>

#include "tui/term/scroll.h"

enum {
    /* Less than this arrives in one packet and one read, so no half of it is ever shown. */
    ATOMIC_BYTES = 1000,
    /* The shortest runs of blanks that are cheaper to erase than to type. */
    ERASE_LINE_MIN = 3,
    ERASE_CHARS_MIN = 5,
    ERASE_AND_SKIP_MIN = 9,
    LAST_CURSOR_SHAPE = 6,
};

struct text {
    const uint8_t *bytes;
    ssize_t len;
    uint8_t single[4];
};

static void glyph_text(const struct frame *frame, uint32_t glyph, struct text *text)
{
    uint32_t value = glyph & GLYPH_VALUE;
    if (glyph & GLYPH_CLUSTER) {
        text->bytes = (const uint8_t *)intern_bytes(&frame->texts, value);
        text->len = (ssize_t)intern_len(&frame->texts, value);
    } else {
        text->bytes = text->single;
        text->len = utf8proc_encode_char((int32_t)value, text->single);
    }
}

/* The most columns that any terminal may take for a text. */
static int widest_drawing(const struct text *text)
{
    int columns = 0;
    int32_t code;
    for (ssize_t at = 0; at < text->len;) {
        at += utf8proc_iterate(text->bytes + at, text->len - at, &code);
        columns += code < 0x1100 || utf8proc_charwidth(code) == 0 ? 1 : 2;
    }
    return columns;
}

/* After the last column, terminals disagree on where the cursor is. */
static void advance(struct writer *writer, int width)
{
    writer->x = writer->x + width < writer->frame->cols ? writer->x + width : WRITER_UNKNOWN;
}

static void put_legacy(struct writer *writer, const struct text *text, int width)
{
    int32_t code;
    utf8proc_iterate(text->bytes, text->len, &code);
    buf_u8(writer->out, width == 1 ? charset_byte(&writer->caps->charset, code) : '?');
    if (width == 2)
        buf_u8(writer->out, ' ');
}

/* Autowrap is off only while it must be, as terminals take a slower path without it. */
static void put_text(struct writer *writer, const struct text *text, int width, bool may_wrap)
{
    if (may_wrap)
        buf_puts(writer->out, "\033[?7l");
    if (writer->caps->charset.legacy)
        put_legacy(writer, text, width);
    else
        buf_add(writer->out, text->bytes, text->len);
    if (may_wrap)
        buf_puts(writer->out, "\033[?7h");
}

/*
 * The terminal may draw this glyph narrower, so its cells are blanked first, or wider, so the
 * cells that it may reach are painted again. Either way the cursor has to be placed anew.
 */
static void put_unsure(struct writer *writer, const struct text *text, int width, uint64_t *shown)
{
    int x = writer->x, cols = writer->frame->cols;
    int reach = x + imax(widest_drawing(text), width);
    if (shown[x] != CELL_BLANK || shown[x + width - 1] != CELL_BLANK || writer->style.bg) {
        if (writer->caps->erase_cells) {
            writer_csi(writer, width, 'X');
        } else {
            struct text blanks = {.bytes = (const uint8_t *)"  ", .len = width};
            put_text(writer, &blanks, width, x + width == cols);
            advance(writer, width);
            writer_move(writer, x, writer->y);
        }
    }
    put_text(writer, text, width, reach > cols - !writer->caps->late_wrap);
    for (x += width; x < imin(reach, cols); x++)
        shown[x] = GLYPH_UNKNOWN;
    writer->x = WRITER_UNKNOWN;
}

/* Gives the column after the glyph. */
static int put_glyph(struct writer *writer, int x, const uint64_t *want, uint64_t *shown)
{
    uint32_t glyph = cell_glyph(want[x]);
    int width = glyph & GLYPH_WIDE ? 2 : 1;
    struct text text;
    glyph_text(writer->frame, glyph, &text);
    if (glyph & GLYPH_UNSURE && !writer->caps->charset.legacy) {
        put_unsure(writer, &text, width, shown);
    } else {
        put_text(writer, &text, width,
                 x + width == writer->frame->cols && !writer->caps->late_wrap);
        advance(writer, width);
    }
    memcpy(shown + x, want + x, width * sizeof *shown);
    return x + width;
}

/* The common case in one loop: changed ASCII in one pen, up to a run of blanks. */
static int put_ascii(struct writer *writer, int x, const uint64_t *want, uint64_t *shown)
{
    int start = x, end = writer->frame->cols - 1;
    uint64_t pen = cell_of(0, writer->pen);
    char *to = buf_room(writer->out, end - x);
    for (; x < end && (want[x] ^ pen) < 0x80 && want[x] != shown[x]; x++) {
        if (x > start && cell_glyph(want[x]) == ' ' && want[x + 1] == want[x])
            break;
        *to++ = (char)want[x];
        shown[x] = want[x];
    }
    writer->out->len += x - start;
    writer->x = x;
    return x;
}

/* Whether erasing gives this cell. The colour of a space's text cannot be seen. */
static bool is_erasable(const struct writer *writer, uint64_t cell)
{
    if (cell_glyph(cell) != ' ')
        return false;
    const struct pen *pen = frame_pen(writer->frame, cell_pen(cell));
    return !pen->link && !pen->style.underline &&
           !(pen->style.attrs & (VT_REVERSE | VT_STRIKE | VT_OVERLINE)) &&
           (!pen->style.bg || writer->caps->erase_in_color);
}

/* Erases the run of blanks at `x`, if that pays. Gives the column after what it erased. */
static int erase_blanks(struct writer *writer, int x, int y, const uint64_t *want, uint64_t *shown)
{
    int cols = writer->frame->cols, end = x, count = 0;
    for (; end < cols && want[end] == want[x]; end++)
        if (shown[end] != want[end])
            count = end + 1 - x;
    bool to_edge = end == cols && count >= ERASE_LINE_MIN;
    bool text_follows = x + count < cols && want[x + count] != shown[x + count];
    if (!to_edge && (!writer->caps->erase_cells ||
                     count < (text_follows ? ERASE_AND_SKIP_MIN : ERASE_CHARS_MIN)))
        return x;
    writer_move(writer, x, y);
    writer_set_eraser(writer, cell_pen(want[x]));
    if (to_edge)
        buf_puts(writer->out, "\033[K");
    else
        writer_csi(writer, count, 'X');
    cells_fill(shown + x, count, want[x]);
    return x + count;
}

static int paint_from(struct writer *writer, int x, int y, const uint64_t *want, uint64_t *shown)
{
    if (cell_glyph(want[x]) == GLYPH_TAIL)
        x--;
    int next = is_erasable(writer, want[x]) ? erase_blanks(writer, x, y, want, shown) : x;
    if (next > x)
        return next;
    writer_move(writer, x, y);
    writer_set_pen(writer, cell_pen(want[x]));
    next = put_ascii(writer, x, want, shown);
    return next > x ? next : put_glyph(writer, x, want, shown);
}

static void paint_rows(struct writer *writer)
{
    struct frame *frame = writer->frame;
    for (int y = 0, cols = frame->cols; y < frame->rows; y++) {
        const uint64_t *want = frame_cells(frame, y);
        uint64_t *shown = frame_shown(frame, y);
        for (int x = 0; frame->dirty[y] && x < cols;)
            x = want[x] == shown[x] ? x + 1 : paint_from(writer, x, y, want, shown);
        frame->dirty[y] = false;
    }
    writer_end_link(writer);
}

static void show_cursor(struct writer *writer, bool visible)
{
    if (visible != writer->cursor_visible)
        buf_puts(writer->out, visible ? "\033[?25h" : "\033[?25l");
    writer->cursor_visible = visible;
}

static void place_cursor(struct writer *writer)
{
    const struct frame *frame = writer->frame;
    struct vt_cursor cursor = frame->cursor;
    bool inside =
        cursor.x >= 0 && cursor.x < frame->cols && cursor.y >= 0 && cursor.y < frame->rows;
    if (inside && cursor.visible) {
        writer_move(writer, cursor.x, cursor.y);
        if (writer->caps->cursor_shapes && cursor.shape != writer->cursor_shape &&
            cursor.shape <= LAST_CURSOR_SHAPE) {
            buf_printf(writer->out, "\033[%u q", cursor.shape);
            writer->cursor_shape = cursor.shape;
        }
    }
    show_cursor(writer, inside && cursor.visible);
}

static void insert(struct buf *out, size_t at, const char *text)
{
    size_t len = strlen(text);
    buf_room(out, len);
    memmove(out->data + at + len, out->data + at, out->len - at);
    memmove(out->data + at, text, len);
    out->len += len;
}

void paint(struct writer *writer, const struct caps *caps, struct frame *frame, struct buf *out)
{
    size_t start = out->len;
    bool anew = frame->lost;
    writer->caps = caps;
    writer->frame = frame;
    writer->out = out;
    writer->pen = WRITER_NO_PEN;
    if (anew) {
        writer_reset(writer);
        cells_fill(frame->shown, (size_t)frame->cols * frame->rows, CELL_BLANK);
        memset(frame->dirty, true, frame->rows);
        frame->lost = false;
    } else {
        scroll_into_place(writer);
    }
    paint_rows(writer);

    bool may_tear = anew || out->len - start > ATOMIC_BYTES;
    if (may_tear && !caps->synchronized && writer->cursor_visible) {
        insert(out, start, "\033[?25l");
        writer->cursor_visible = false;
    }
    place_cursor(writer);
    if (may_tear && caps->synchronized) {
        insert(out, start, "\033[?2026h");
        buf_puts(out, "\033[?2026l");
    }
}

void paint_forget(struct frame *frame)
{
    frame->lost = true;
}
