#include "backend/proto/screen.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "vt/row.h"

enum {
    HEADER_MAX = 4096
};

/* The header travels as a blob, so that a later version can add to its end. */
static void write_header(struct vt *vt, struct buf *out)
{
    struct vt_cursor cursor = vt_cursor(vt);
    const struct vt_modes *modes = vt_modes(vt);
    buf_varint(out, vt_cols(vt));
    buf_varint(out, vt_rows(vt));
    buf_varint(out, cursor.x);
    buf_varint(out, cursor.y);
    buf_u8(out, cursor.visible | modes->reverse_video << 1 | modes->alt_screen << 2 |
                    modes->app_keypad << 3);
    buf_u8(out, cursor.shape);
    buf_u8(out, modes->mouse);
    buf_u8(out, modes->kitty_flags);
    buf_u8(out, modes->other_keys);
    buf_blob(out, vt_title(vt), strlen(vt_title(vt)));
}

bool screen_diff(struct screen_sent *sent, struct vt *vt, struct buf *out)
{
    if (sent->cols != vt_cols(vt) || sent->rows != vt_rows(vt)) {
        screen_sent_free(sent);
        sent->cols = vt_cols(vt);
        sent->rows = vt_rows(vt);
        sent->stamps = xcalloc(sent->rows, sizeof *sent->stamps);
    }
    size_t start = out->len;
    AUTO_BUF struct buf part = {0};
    write_header(vt, &part);
    buf_blob(out, part.data, part.len);
    bool changed =
        part.len != sent->header.len || memcmp(part.data, sent->header.data, part.len) != 0;
    sent->header.len = 0;
    buf_add(&sent->header, part.data, part.len);

    for (int y = 0; y < sent->rows; y++) {
        uint64_t stamp = vt_row_stamp(vt, y);
        if (stamp == sent->stamps[y])
            continue;
        sent->stamps[y] = stamp;
        part.len = 0;
        vt_row(vt, y, &part);
        buf_varint(out, y);
        buf_blob(out, part.data, part.len);
        changed = true;
    }
    if (!changed)
        out->len = start;
    return changed;
}

void screen_write_rows(struct vt *vt, int from, struct buf *out)
{
    AUTO_BUF struct buf row = {0};
    for (int y = from; y < vt_rows(vt); y++) {
        row.len = 0;
        vt_row(vt, y, &row);
        buf_blob(out, row.data, row.len);
    }
}

void screen_sent_free(struct screen_sent *sent)
{
    buf_free(&sent->header);
    free(sent->stamps);
    *sent = (struct screen_sent){0};
}

void screen_free(struct screen *screen)
{
    for (int y = 0; y < screen->rows; y++)
        buf_free(&screen->row[y].bytes);
    free(screen->row);
    *screen = (struct screen){0};
}

static void read_title(struct screen *screen, struct reader *in)
{
    size_t len;
    const char *title = reader_blob(in, VT_TITLE_MAX, &len);
    AUTO_BUF struct buf clean = {0};
    text_clean(title, len, "", &clean);
    if (strcmp(buf_str(&clean), screen->title) != 0) {
        memcpy(screen->title, clean.data, clean.len + 1);
        screen->restyled = true;
    }
}

static bool read_header(struct screen *screen, struct reader *in)
{
    int cols = reader_varint(in, VT_MAX_COLS), rows = reader_varint(in, VT_MAX_ROWS);
    if (cols == 0 || rows == 0)
        return false;
    if (cols != screen->cols || rows != screen->rows) {
        screen_free(screen);
        *screen = (struct screen){.cols = cols, .rows = rows, .restyled = true};
        screen->row = xcalloc(rows, sizeof *screen->row);
    }
    screen->cursor.x = reader_varint(in, cols - 1);
    screen->cursor.y = reader_varint(in, rows - 1);
    uint8_t flags = reader_u8(in);
    screen->cursor.visible = flags & 1;
    screen->restyled |= screen->modes.reverse_video != !!(flags & 2);
    screen->modes.reverse_video = flags & 2;
    screen->modes.alt_screen = flags & 4;
    screen->modes.app_keypad = flags & 8;
    screen->cursor.shape = reader_varint(in, 6);
    screen->modes.mouse = reader_varint(in, VT_MOUSE_MOVE);
    screen->modes.kitty_flags = reader_varint(in, 31);
    screen->modes.other_keys = reader_varint(in, 2);
    read_title(screen, in);
    return !in->bad;
}

bool screen_apply(struct screen *screen, struct reader *in)
{
    size_t len;
    const char *bytes = reader_blob(in, HEADER_MAX, &len);
    struct reader header = reader_of(bytes, len);
    if (!read_header(screen, &header))
        return false;
    while (in->left > 0) {
        struct screen_row *row = &screen->row[reader_varint(in, screen->rows - 1)];
        bytes = reader_blob(in, VT_ROW_MAX, &len);
        row->bytes.len = 0;
        buf_add(&row->bytes, bytes, len);
        row->changed = true;
    }
    return !in->bad;
}
