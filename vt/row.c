#include "vt/row.h"

#include "vt/pack.h"
#include "vt/unicode.h"

void vt_row_open(struct vt_row_reader *row, const void *bytes, size_t len)
{
    *row = (struct vt_row_reader){.in = reader_of(bytes, len), .width = 1, .glyph.link = ""};
    if (len)
        row->wrapped = reader_u8(&row->in) & VT_ROW_WRAPPED;
}

static bool reject(struct vt_row_reader *row)
{
    row->in.bad = true;
    row->in.left = 0;
    return false;
}

/* The length of the first code point, or 0 when it is invalid or a control character. */
static int safe_code_point(const uint8_t *bytes, size_t len)
{
    uint32_t code;
    int size = vt_utf8_decode(bytes, len, &code);
    return size > 0 && (vt_is_printable_ascii(code) || code >= 0xa0) ? size : 0;
}

static uint32_t read_color(struct reader *in, unsigned kind)
{
    uint32_t color = kind << 24;
    if (kind)
        color |= reader_u8(in);
    if (VT_IS_RGB(color)) {
        color |= reader_u8(in) << 8;
        color |= reader_u8(in) << 16;
    }
    return color;
}

static void read_attrs(struct vt_row_reader *row)
{
    row->glyph.style.attrs = reader_u8(&row->in);
    unsigned rest = reader_u8(&row->in);
    row->glyph.style.underline = imin((int)rest & 7, VT_UNDERLINE_DASHED);
    row->guarded = rest & 8;
}

static void read_link(struct vt_row_reader *row)
{
    size_t len = reader_u8(&row->in);
    len |= reader_u8(&row->in) << 8;
    const uint8_t *link = reader_bytes(&row->in, len);
    if (!link || len > VT_LINK_MAX || vt_ascii_span(link, len) < len) {
        reject(row);
        return;
    }
    row->glyph.link = len ? (const char *)link : "";
    row->glyph.link_len = len;
}

/* Applies the operations before the next glyph. False at the end of the row. */
static bool read_operations(struct vt_row_reader *row)
{
    struct vt_style *style = &row->glyph.style;
    while (row->in.left && row->in.at[0] < VT_OP_NARROW_CLUSTER) {
        unsigned op = reader_u8(&row->in);
        if (op < VT_OP_BG)
            style->fg = read_color(&row->in, op - VT_OP_FG);
        else if (op < VT_OP_UNDERLINE_COLOR)
            style->bg = read_color(&row->in, op - VT_OP_BG);
        else if (op < VT_OP_ATTRS)
            style->underline_color = read_color(&row->in, op - VT_OP_UNDERLINE_COLOR);
        else if (op == VT_OP_ATTRS)
            read_attrs(row);
        else if (op == VT_OP_LINK)
            read_link(row);
        else
            row->width = op == VT_OP_WIDE ? 2 : 1;
    }
    return row->in.left;
}

static bool take(struct vt_row_reader *row, size_t len, int width)
{
    row->glyph.text = (const char *)row->in.at;
    row->glyph.len = len;
    row->glyph.width = width;
    row->in.at += len;
    row->in.left -= len;
    return true;
}

static bool take_cluster(struct vt_row_reader *row)
{
    int width = reader_u8(&row->in) == VT_OP_WIDE_CLUSTER ? 2 : 1;
    size_t len = reader_u8(&row->in);
    if (!len || len > VT_CLUSTER_MAX || len > row->in.left)
        return reject(row);
    for (size_t at = 0, size; at < len; at += size) {
        size = safe_code_point(row->in.at + at, len - at);
        if (!size)
            return reject(row);
    }
    return take(row, len, width);
}

bool vt_row_next(struct vt_row_reader *row)
{
    if (!read_operations(row))
        return false;
    unsigned byte = row->in.at[0];
    if (vt_is_printable_ascii(byte))
        return take(row, 1, 1);
    if (byte == VT_OP_NARROW_CLUSTER || byte == VT_OP_WIDE_CLUSTER)
        return take_cluster(row);
    int len = safe_code_point(row->in.at, row->in.left);
    return len ? take(row, len, row->width) : reject(row);
}

bool vt_row_next_ascii(struct vt_row_reader *row, size_t max)
{
    if (!read_operations(row))
        return false;
    size_t len = vt_ascii_span(row->in.at, zmin(max, row->in.left));
    return len && take(row, len, (int)len);
}
