/* Rows as text. */
#include <string.h>

#include "vt/row.h"
#include "vt/sgr.h"
#include "vt/term.h"

/* Where the output stands after some glyph. */
struct place {
    size_t len;
    bool styled, linked;
};

struct capture {
    struct buf *out;
    bool ansi;
    struct vt_style style;
    struct buf link;
    struct place kept; /* after the last glyph that is not a trailing blank */
};

static const struct vt_style default_style;

static void change_style(struct capture *capture, const struct vt_glyph *glyph)
{
    struct buf *out = capture->out, *link = &capture->link;

    if (memcmp(&glyph->style, &capture->style, sizeof capture->style) != 0) {
        capture->style = glyph->style;
        buf_puts(out, "\033[");
        vt_sgr_describe(&glyph->style, out);
        buf_puts(out, "m");
    }
    if (glyph->link_len != link->len || memcmp(glyph->link, buf_str(link), link->len) != 0) {
        link->len = 0;
        buf_add(link, glyph->link, glyph->link_len);
        buf_printf(out, "\033]8;;%s\033\\", buf_str(link));
    }
}

static bool shows_on_a_blank(const struct vt_style *style)
{
    return style->bg || style->underline || style->attrs & (VT_REVERSE | VT_STRIKE | VT_OVERLINE);
}

/* In bytes. A glyph may be a run of ASCII. */
static size_t trailing_blanks(const struct vt_glyph *glyph)
{
    size_t len = glyph->len;
    if (len == 2 && memcmp(glyph->text, "\u00a0", 2) == 0)
        return len;
    while (len && glyph->text[len - 1] == ' ')
        len--;
    return glyph->len - len;
}

static void add_glyph(struct capture *capture, const struct vt_glyph *glyph)
{
    if (capture->ansi)
        change_style(capture, glyph);
    buf_add(capture->out, glyph->text, glyph->len);

    size_t blanks = shows_on_a_blank(&capture->style) ? 0 : trailing_blanks(glyph);
    if (blanks < glyph->len)
        capture->kept = (struct place){
            .len = capture->out->len - blanks,
            .styled = memcmp(&capture->style, &default_style, sizeof default_style) != 0,
            .linked = capture->link.len > 0,
        };
}

/* Each line ends in the default style, so that any of them can be used alone. */
static void end_line(struct capture *capture)
{
    capture->out->len = capture->kept.len;
    if (capture->kept.linked)
        buf_puts(capture->out, "\033]8;;\033\\");
    if (capture->kept.styled)
        buf_puts(capture->out, "\033[0m");
    buf_puts(capture->out, "\n");
    capture->style = default_style;
    capture->link.len = 0;
    capture->kept = (struct place){.len = capture->out->len};
}

void vt_capture(struct vt *vt, int from, int to, unsigned flags, struct buf *out)
{
    struct capture capture = {.out = out, .ansi = flags & VT_CAPTURE_ANSI, .kept.len = out->len};
    AUTO_BUF struct buf bytes = {0};

    if (from < 0)
        from = imax(from, -vt_history_rows(vt));
    to = imin(to, vt_rows(vt));
    for (int y = from; y < to; y++) {
        struct vt_row_reader row;
        bytes.len = 0;
        vt_row(vt, y, &bytes);
        vt_row_open(&row, bytes.data, bytes.len);
        while (vt_row_next_ascii(&row, VT_MAX_COLS) || vt_row_next(&row))
            add_glyph(&capture, &row.glyph);
        if (!row.wrapped || !(flags & VT_CAPTURE_JOIN) || y == to - 1)
            end_line(&capture);
    }
    buf_free(&capture.link);
}
