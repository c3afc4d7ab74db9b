#include "vt/print.h"

#include <utf8proc.h>

#include "vt/cursor.h"
#include "vt/row.h"
#include "vt/state.h"
#include "vt/unicode.h"

/* So that a few bytes of REP cannot buy much work. */
enum {
    REPEAT_ROWS_MAX = 2
};

static uint32_t translate(struct vt_charsets *charsets, uint32_t code)
{
    /* DEC Special Graphics, from '_' to '~'. */
    static const uint16_t lines[] = u" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
    enum vt_charset set = charsets->sets[charsets->once ? charsets->once : charsets->active];

    charsets->once = 0;
    if (set == VT_CHARSET_LINES && code >= '_' && code <= '~')
        return lines[code - '_'];
    return set == VT_CHARSET_BRITISH && code == '#' ? u'£' : code;
}

static bool translates(const struct vt_charsets *charsets)
{
    return charsets->once || charsets->sets[charsets->active] != VT_CHARSET_ASCII;
}

static void wrap(struct vt *vt, int len)
{
    if (vt->margins.right - vt->margins.left == vt->cols)
        vt_line_wrap(vt_cursor_line(vt), len);
    vt->cursor.x = vt->margins.left;
    vt_cursor_index(vt);
}

/* Brings the cursor to where `width` columns fit, and returns how many are free there. */
static inline int make_room(struct vt *vt, int width)
{
    int room = vt_cursor_edge(vt) - vt->cursor.x;
    if (!vt->cursor.wrap_next && room >= width)
        return room;
    if (vt->autowrap)
        wrap(vt, vt->cursor.x + vt->cursor.wrap_next);
    else
        vt->cursor.x -= imax(width - room, 0);
    vt->cursor.wrap_next = false;
    return vt_cursor_edge(vt) - vt->cursor.x;
}

static inline void advance(struct vt *vt, int columns, int room)
{
    vt->cursor.wrap_next = columns == room;
    vt->cursor.x += columns - vt->cursor.wrap_next;
}

static void print_glyph(struct vt *vt, uint32_t code, int count)
{
    uint8_t text[4];
    size_t len = utf8proc_encode_char((utf8proc_int32_t)code, text);
    int width = imin(vt_class_of(code) & VT_CLASS_WIDTH, vt->margins.right - vt->margins.left);
    struct vt_cell glyph = vt->pen;

    vt_cell_set_text(&glyph, &vt->pool, (const char *)text, len, width);
    vt->last_printed = code;
    while (count > 0) {
        int room = make_room(vt, width);
        if (room < width)
            return;
        int fitting = imin(count, room >> (width - 1));
        if (vt->insert)
            vt_cursor_shift_cells(vt, -fitting * width);
        vt_line_put(vt_cursor_line(vt), vt->cursor.x, glyph, fitting);
        advance(vt, fitting * width, room);
        /* Without wrapping, the rest would all land on the last column. */
        count = vt->autowrap ? count - fitting : imin(count - fitting, fitting > 1);
    }
}

/* Adds `code` to the glyph before the cursor if they make one grapheme. */
static bool join(struct vt *vt, uint32_t code)
{
    int end = vt->cursor.x + vt->cursor.wrap_next;
    if (end == 0)
        return false;
    vt_collect(vt);

    struct vt_line *line = vt_cursor_line(vt);
    struct vt_cell *cells = vt_line_cells(line, end);
    int x = end - 1 - vt_cell_is_tail(&cells[end - 1]);
    struct vt_cell glyph = cells[x];
    const char *old = vt_cell_text(&glyph, &vt->pool);
    size_t len = glyph.meta & VT_CELL_LEN;
    int old_width = vt_cell_width(&glyph);
    int width = vt_cluster_join(old, len, old_width, code);
    if (!width)
        return false;

    uint8_t text[VT_CLUSTER_MAX + 4];
    memcpy(text, old, len);
    len += utf8proc_encode_char((utf8proc_int32_t)code, text + len);
    if (len > VT_CLUSTER_MAX)
        return true;
    /* In the last column there is nowhere to grow. */
    bool grows = width > old_width && !vt->cursor.wrap_next;
    if (grows && vt->insert)
        vt_cursor_shift_cells(vt, -1);
    vt_cell_set_text(&glyph, &vt->pool, (const char *)text, len, old_width + grows);
    vt_line_put(line, x, glyph, 1);
    if (grows)
        advance(vt, 1, vt_cursor_edge(vt) - vt->cursor.x);
    return true;
}

void vt_print(struct vt *vt, uint32_t code)
{
    code = translate(&vt->charsets, code);
    unsigned class = vt_class_of(code);
    if (class & VT_CLASS_IGNORED || (class & ~VT_CLASS_WIDTH && join(vt, code)))
        return;
    if (class & VT_CLASS_WIDTH)
        print_glyph(vt, code, 1);
}

void vt_print_ascii(struct vt *vt, const char *text, size_t len)
{
    for (; len && translates(&vt->charsets); len--)
        vt_print(vt, *text++);
    while (len) {
        int room = make_room(vt, 1);
        int count = (int)zmin(len, room);
        if (vt->insert)
            vt_cursor_shift_cells(vt, -count);
        vt_line_put_ascii(vt_cursor_line(vt), vt->cursor.x, text, count, &vt->pen);
        advance(vt, count, room);
        text += count;
        len -= count;
        vt->last_printed = (uint8_t)text[-1];
    }
}

const uint8_t *vt_print_run(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    if (vt->insert || vt->cursor.wrap_next || translates(&vt->charsets))
        return at;

    const struct vt_cell pen = vt->pen;
    struct vt_line *line = vt_cursor_line(vt);
    struct vt_cell *cells = NULL;
    int edge = vt_cursor_edge(vt), x = vt->cursor.x;
    /* After the first glyph, what lies before is known not to end in a joiner. */
    unsigned joining = ~VT_CLASS_WIDTH;

    for (; end - at >= 4; joining &= ~VT_CLASS_EMOJI) {
        uint32_t code;
        int len = vt_utf8_decode(at, 4, &code);
        unsigned class = len > 0 ? vt_class_of(code) : VT_CLASS_IGNORED;
        int width = (int)(class & VT_CLASS_WIDTH);
        if (class & joining || x + width > edge)
            break;
        if (!cells)
            cells = vt_line_open(line, x);
        cells[x] = pen;
        memcpy(cells[x].text, at, 4);
        cells[x].meta |= len | (width == 2 ? VT_CELL_WIDE : len > 1 ? VT_CELL_NARROW : 0);
        if (width == 2)
            cells[x + 1] = pen;
        vt->last_printed = code;
        x += width;
        at += len;
    }
    if (cells) {
        vt_line_close(line, x);
        advance(vt, x - vt->cursor.x, edge - vt->cursor.x);
    }
    return at;
}

void vt_print_again(struct vt *vt, int count)
{
    int limit = REPEAT_ROWS_MAX * (vt->margins.right - vt->margins.left);
    if (vt->last_printed)
        print_glyph(vt, vt->last_printed, imin(count, limit));
}
