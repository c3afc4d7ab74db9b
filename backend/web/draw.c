#include "backend/web/draw.h"

#include <string.h>
#include <strings.h>

#include "vt/row.h"
#include "vt/sgr.h"
#include "vt/unicode.h"

enum {
    PALETTE_BLACK = 16
};

struct brush {
    struct vt_style style;
    const char *link;
    size_t link_len;
};

static bool is_web_link(const struct vt_glyph *glyph)
{
    return glyph->link_len > strlen("https://") &&
           (strncasecmp(glyph->link, "https://", strlen("https://")) == 0 ||
            strncasecmp(glyph->link, "http://", strlen("http://")) == 0);
}

static void change_brush(struct brush *brush, const struct vt_glyph *glyph, struct buf *out)
{
    if (memcmp(&brush->style, &glyph->style, sizeof brush->style) != 0) {
        struct vt_style style = brush->style = glyph->style;
        /* xterm.js misjudges the contrast of the default background as text, and turns it grey. */
        if ((style.attrs & VT_REVERSE) && style.bg == VT_DEFAULT)
            style.bg = VT_INDEXED(PALETTE_BLACK);
        buf_puts(out, "\033[");
        vt_sgr_describe(&style, out);
        buf_puts(out, "m");
    }
    size_t len = is_web_link(glyph) ? glyph->link_len : 0;
    if (len == brush->link_len && (len == 0 || memcmp(glyph->link, brush->link, len) == 0))
        return;
    brush->link = glyph->link;
    brush->link_len = len;
    /* With an id, drawing a link again adds nothing to xterm.js's table of them. */
    if (len > 0)
        buf_printf(out, "\033]8;id=1;%.*s\033\\", (int)len, glyph->link);
    else
        buf_puts(out, "\033]8;;\033\\");
}

static void draw_glyph(const struct vt_glyph *glyph, struct buf *out)
{
    uint32_t code;
    const uint8_t *bytes = (const uint8_t *)glyph->text;
    bool plain =
        glyph->len == (size_t)glyph->width
            ? bytes[0] < 0x80
            : glyph->width == 1 && vt_utf8_decode(bytes, glyph->len, &code) == (int)glyph->len;
    if (plain)
        buf_add(out, glyph->text, glyph->len);
    else
        buf_printf(out, "\033[=%dw%.*s\033[=0w", glyph->width, (int)glyph->len, glyph->text);
}

/* It begins and ends in the default style, and tells how many columns it has filled. */
static int draw_row(struct vt_row_reader *row, int cols, struct buf *out)
{
    struct brush brush = {0};
    int x = 0;
    while (x < cols && (vt_row_next_ascii(row, cols - x) || vt_row_next(row)) &&
           x + row->glyph.width <= cols) {
        change_brush(&brush, &row->glyph, out);
        draw_glyph(&row->glyph, out);
        x += row->glyph.width;
    }
    change_brush(&brush, &(struct vt_glyph){0}, out);
    return x;
}

void draw_screen(struct screen *screen, bool all, struct buf *out)
{
    for (int y = 0; y < screen->rows; y++) {
        struct screen_row *source = &screen->row[y];
        struct vt_row_reader row;
        if (!source->changed && !all)
            continue;
        source->changed = false;
        vt_row_open(&row, source->bytes.data, source->bytes.len);
        buf_printf(out, "\033[%dH\033[2K", y + 1);
        draw_row(&row, screen->cols, out);
    }
    const struct vt_cursor *cursor = &screen->cursor;
    buf_printf(out, "\033[%d;%dH\033[%d q\033[?25%c", cursor->y + 1, cursor->x + 1, cursor->shape,
               cursor->visible ? 'h' : 'l');
}

void draw_lines(const struct buf *rows, int cols, size_t max, struct buf *out)
{
    struct reader in = reader_of(rows->data, rows->len);
    while (in.left > 0 && !in.bad) {
        bool wanted = in.left <= max;
        size_t len;
        const char *bytes = reader_blob(&in, VT_ROW_MAX, &len);
        struct vt_row_reader row;
        vt_row_open(&row, bytes, len);
        if (!wanted)
            continue;
        /* A full row wraps by itself, and is then copied as one line with the next. */
        if ((draw_row(&row, cols, out) < cols || !row.wrapped) && in.left > 0)
            buf_puts(out, "\r\n");
    }
}
