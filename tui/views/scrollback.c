#include "tui/views/scrollback.h"

#include <string.h>

enum mark {
    MARK_NONE,
    MARK_MATCH,
    MARK_SELECTED
};

static void mark_matches(struct copy_mode *copy, int y, uint8_t *marks)
{
    struct line line = {0};
    const char *needle = field_text(&copy->needle);
    transcript_line(&copy->transcript, y, &line);
    for (const char *match = line.text.data; (match = transcript_match(match, needle)); match++) {
        size_t from = match - line.text.data;
        for (int x = 0; x < line.cols; x++)
            if ((size_t)line.starts[x] - from < strlen(needle))
                marks[x] = MARK_MATCH;
    }
    buf_free(&line.text);
}

static void draw_marks(const struct cockpit *cockpit, int y, const uint8_t *marks,
                       struct frame *frame)
{
    const struct copy_mode *copy = cockpit->copy;
    const struct buf *bytes = &copy->transcript.rows[y];
    int colors = outer_color_count(cockpit->outer);
    struct vt_row_reader row;
    vt_row_open(&row, bytes->data, bytes->len);
    for (int x = 0; x < imin(copy->body.cols, VT_MAX_COLS);) {
        struct vt_glyph glyph =
            vt_row_next(&row) ? row.glyph : (struct vt_glyph){" ", 1, .width = 1};
        glyph.style = theme_style(&cockpit->theme,
                                  marks[x] == MARK_MATCH ? ROLE_BADGE_WARN : ROLE_BADGE, colors);
        if (marks[x] != MARK_NONE && x + glyph.width <= copy->body.cols)
            frame_put(frame, copy->body.x + x, copy->body.y + y - copy->top, &glyph);
        x += glyph.width;
    }
}

struct vt_cursor scrollback_draw(const struct cockpit *cockpit, struct frame *frame)
{
    static const struct buf blank;
    struct copy_mode *copy = cockpit->copy;
    struct rect body = copy->body;
    struct point first, last;
    bool selected = copy_selection(copy, &first, &last);
    for (int y = copy->top; y < copy->top + body.rows; y++) {
        bool there = y >= 0 && y < copy->transcript.count;
        uint8_t marks[VT_MAX_COLS + 1] = {0};
        frame_put_row(frame, body.x, body.y + y - copy->top, body.cols,
                      there ? &copy->transcript.rows[y] : &blank, 0, false);
        if (!there)
            continue;
        mark_matches(copy, y, marks);
        for (int x = 0; selected && x < imin(body.cols, VT_MAX_COLS); x++)
            if (point_compare(first, (struct point){x, y}) <= 0 &&
                point_compare((struct point){x, y}, last) <= 0)
                marks[x] = MARK_SELECTED;
        draw_marks(cockpit, y, marks, frame);
    }
    return (struct vt_cursor){body.x + copy->cursor.x, body.y + copy->cursor.y - copy->top,
                              .visible = !copy->casual};
}
