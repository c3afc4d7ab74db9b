#include "tui/views/render.h"

#include "tui/dialogs/dialog.h"
#include "tui/views/scrollback.h"
#include "tui/views/sidebar.h"
#include "tui/views/stage.h"
#include "tui/views/status.h"

static void compose_chrome(struct cockpit *cockpit)
{
    struct pen pen = {.window = chrome_begin(cockpit->chrome, cockpit->cols, cockpit->rows),
                      .symbols = draw_symbols(outer_unicode(cockpit->outer)),
                      .end = cockpit->cols};
    cockpit->spots.len = 0;
    sidebar_draw(cockpit, pen);
    stage_draw(cockpit, pen);
    cockpit->chrome_cursor = status_draw(cockpit, pen);
    cockpit->overlay = (struct rect){0};
    if (cockpit->dialog) {
        dialog_draw(cockpit, pen);
        cockpit->overlay = cockpit->dialog->area;
        cockpit->chrome_cursor = cockpit->dialog->cursor;
    } else if (cockpit->keyboard.prefixed) {
        cockpit->overlay = status_draw_hints(cockpit, pen);
    }
    chrome_finish(cockpit->chrome, &cockpit->theme, outer_color_count(cockpit->outer));
}

/* A pane that is larger than its tile is moved just enough to keep the cursor in sight. */
static bool follow_cursor(struct tile *tile)
{
    const struct screen *screen = &tile->screen;
    int left = tile->left, top = tile->top;
    if (screen->cursor.visible) {
        left = iclamp(left, screen->cursor.x - tile->body.cols + 1, screen->cursor.x);
        top = iclamp(top, screen->cursor.y - tile->body.rows + 1, screen->cursor.y);
    }
    left = iclamp(left, 0, screen->cols - tile->body.cols);
    top = iclamp(top, 0, screen->rows - tile->body.rows);
    bool moved = left != tile->left || top != tile->top;
    tile->left = left;
    tile->top = top;
    return moved;
}

static void put_tile(struct tile *tile, bool whole, struct frame *frame)
{
    static const struct buf blank;
    struct screen *screen = &tile->screen;
    whole |= follow_cursor(tile) || screen->restyled;
    screen->restyled = false;
    for (int y = 0; y < tile->body.rows; y++) {
        struct screen_row *row = y + tile->top < screen->rows ? &screen->row[y + tile->top] : NULL;
        if (!whole && !(row && row->changed))
            continue;
        frame_put_row(frame, tile->body.x, tile->body.y + y, tile->body.cols,
                      row ? &row->bytes : &blank, tile->left, screen->modes.reverse_video);
        if (row)
            row->changed = false;
    }
}

static struct vt_cursor find_cursor(struct cockpit *cockpit, const struct tile *tile)
{
    const struct entry *entry = cockpit_focused(cockpit);
    if (!tile || !entry || entry->state == STATE_EXITED || entry->stale)
        return (struct vt_cursor){0};
    struct vt_cursor cursor = tile->screen.cursor;
    cursor.x += tile->body.x - tile->left;
    cursor.y += tile->body.y - tile->top;
    return rect_contains(tile->body, cursor.x, cursor.y) ? cursor : (struct vt_cursor){0};
}

/* Everything but the panes' bodies, which are most of the screen and need no reading back. */
static void copy_chrome(const struct cockpit *cockpit, struct frame *frame)
{
    struct rect all = {0, 0, cockpit->cols, cockpit->rows};
    if (cockpit->tile_count == 0) {
        frame_fill(frame, cockpit->stage, &(struct vt_style){0});
        chrome_copy(cockpit->chrome, all, frame);
        return;
    }
    all.y = cockpit->stage.rows;
    all.rows -= all.y;
    chrome_copy(cockpit->chrome, all, frame);
    chrome_copy(cockpit->chrome, cockpit->sidebar, frame);
    for (size_t i = 0; i < cockpit->tile_count; i++) {
        struct rect area = cockpit->tiles[i].area;
        chrome_copy(cockpit->chrome, (struct rect){area.x, area.y, area.cols, 1}, frame);
        chrome_copy(cockpit->chrome, (struct rect){area.x + area.cols, area.y, 1, area.rows},
                    frame);
    }
}

void render(struct cockpit *cockpit)
{
    if (!cockpit->frame_owed && !cockpit->chrome_stale && !cockpit->tiles_stale)
        return;
    struct frame *frame = outer_frame(cockpit->outer);
    for (size_t i = 0; i < cockpit->tile_count; i++)
        cockpit->chrome_stale |= cockpit->tiles[i].screen.restyled;
    /* A panel may have moved off a pane. */
    cockpit->tiles_stale |= cockpit->chrome_stale && cockpit->overlay.rows > 0;
    for (struct tile *tile = cockpit->tiles; tile < cockpit->tiles + cockpit->tile_count; tile++)
        if (!copy_is_in(cockpit, tile->session))
            put_tile(tile, cockpit->tiles_stale, frame);
    const struct tile *focused = cockpit_tile(cockpit, cockpit->tab->focus);
    struct vt_cursor cursor =
        cockpit->copy ? scrollback_draw(cockpit, frame) : find_cursor(cockpit, focused);
    if (cockpit->chrome_stale) {
        compose_chrome(cockpit);
        copy_chrome(cockpit, frame);
    }
    for (size_t i = 0; i < cockpit->tile_count; i++)
        if (stage_covers(cockpit, &cockpit->tiles[i]))
            chrome_copy(cockpit->chrome, cockpit->tiles[i].body, frame);
    chrome_copy(cockpit->chrome, cockpit->overlay, frame);
    bool covered = cockpit->overlay.rows > 0 || cockpit->chrome_cursor.visible;
    frame_set_cursor(frame, covered ? cockpit->chrome_cursor : cursor);
    outer_follow_modes(cockpit->outer, focused ? &focused->screen.modes : NULL);
    outer_paint(cockpit->outer);
    cockpit->frame_owed = cockpit->chrome_stale = cockpit->tiles_stale = false;
}
