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

static __attribute__((noinline)) void print_any_ascii(struct vt *vt, const char *text, size_t len)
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

static inline bool prints_simply(const struct vt *vt)
{
    return !(vt->insert | vt->cursor.wrap_next | translates(&vt->charsets));
}

const uint8_t *vt_print_ascii(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    size_t len = vt_ascii_span(at, end - at);
    int x = vt->cursor.x;

    if (prints_simply(vt) && x + len < (size_t)vt->margins.right) {
        vt->cursor.x = x + (int)len;
        vt->last_printed = at[len - 1];
        vt_line_put_ascii(vt_cursor_line(vt), x, (const char *)at, (int)len, &vt->pen);
    } else {
        print_any_ascii(vt, (const char *)at, len);
    }
    return at + len;
}

/* The class and length of a code point with four bytes to hand. Malformed ones are ignored ones. */
static inline unsigned classify(const uint8_t *at, uint32_t *code, int *len)
{
    uint32_t word;
    memcpy(&word, at, 4);
    word = le32toh(word);
    *code = (word & 0x0f) << 12 | (word >> 2 & 0xfc0) | (word >> 16 & 0x3f);
    *len = 3;
    /* The commonest form is tried whole. That lets surrogates through, but they have a class. */
    if (__builtin_expect((word & 0xc0c0f0) != 0x8080e0 || *code < 0x800, 0)) {
        *len = vt_utf8_decode(at, 4, code);
        if (*len <= 0)
            return VT_CLASS_IGNORED;
    }
    return vt_class_of(*code);
}

/* Text going straight into the cells of one row. */
struct run {
    const uint8_t *at, *last; /* the last place from which four bytes can be read */
    struct vt_cell *cell, *edge;
};

/* Takes glyphs of one code point each, at least the first, and returns where the last began. */
static inline const uint8_t *run_simple(struct vt *vt, struct run *run)
{
    const struct vt_cell pen = vt->pen;
    const uint8_t *at = run->at, *last = run->last;
    struct vt_cell *cell = run->cell, *edge = run->edge;
    uint32_t code, printed;
    int len, printed_len;
    unsigned class = classify(at, &code, &len);

    do {
        memcpy(cell->text, at, 4);
        cell->look = pen.look;
        if (class & 2) {
            cell++->meta = pen.meta | len | VT_CELL_WIDE;
            *cell++ = pen;
        } else {
            cell++->meta = pen.meta | len | (len > 1 ? VT_CELL_NARROW : 0);
        }
        printed = code;
        printed_len = len;
        at += len;
        /* An emoji starts afresh here, since what lies before it does not end in a joiner. */
    } while (at <= last && (class = classify(at, &code, &len)) <= (VT_CLASS_EMOJI | 2) &&
             cell + (class & VT_CLASS_WIDTH) <= edge);
    vt->last_printed = printed;
    run->at = at;
    run->cell = cell;
    return at - printed_len;
}

/* Joins what follows to the last glyph, which began at `start`. False if more may yet join it. */
static bool run_cluster(struct vt *vt, struct run *run, const uint8_t *start)
{
    struct vt_cell *glyph = run->cell - 1 - vt_cell_is_tail(run->cell - 1);
    const uint8_t *at = run->at;
    int width = vt_cell_width(glyph), joined = 1;

    for (int len; at <= run->last && at + 4 - start <= VT_CLUSTER_MAX; at += len) {
        uint32_t code;
        bool joins = classify(at, &code, &len) & ~(VT_CLASS_WIDTH | VT_CLASS_IGNORED);
        joined = joins ? vt_cluster_join((const char *)start, at - start, width, code) : 0;
        if (!joined)
            break;
        width = imin(joined, (int)(run->edge - glyph));
    }
    if (at > run->at) {
        vt_cell_set_text(glyph, &vt->pool, (const char *)start, at - start, width);
        if (width == 2)
            glyph[1] = vt->pen;
        run->at = at;
        run->cell = glyph + width;
    }
    return !joined;
}

/* Whether the next code point fits in `room` columns, and is in no class of `unless`. */
static inline bool can_run(const uint8_t *at, ptrdiff_t room, unsigned unless)
{
    uint32_t code;
    int len;
    unsigned class = classify(at, &code, &len);
    return !(class & unless) && (class & VT_CLASS_WIDTH) <= room;
}

const uint8_t *vt_print_run(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    int x = vt->cursor.x, room = vt_cursor_edge(vt) - x;
    if (end - at < 4 || !prints_simply(vt) || !can_run(at, room, ~VT_CLASS_WIDTH))
        return at;
    vt_collect(vt);

    struct vt_line *line = vt_cursor_line(vt);
    struct vt_cell *first = vt_line_open(line, x) + x;
    struct run run = {at, end - 4, first, first + room};
    while (run_cluster(vt, &run, run_simple(vt, &run)) &&
           can_run(run.at, run.edge - run.cell, VT_CLASS_MARK | VT_CLASS_IGNORED))
        continue;
    vt_line_close(line, x + (int)(run.cell - first));
    advance(vt, (int)(run.cell - first), room);
    return run.at;
}

void vt_print_again(struct vt *vt, int count)
{
    int limit = REPEAT_ROWS_MAX * (vt->margins.right - vt->margins.left);
    if (vt->last_printed)
        print_glyph(vt, vt->last_printed, imin(count, limit));
}
