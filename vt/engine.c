#include "vt/engine.h"

#include <stdlib.h>
#include <string.h>
#include <vterm.h>

#include "vt/state.h"

enum {
    PARAMETER_MAX = 9999,
    SEQUENCE_MAX = 32,
    TAB_WIDTH = 8,
};

static struct vt_area area_of(VTermRect rect)
{
    return (struct vt_area){rect.start_row, rect.end_row, rect.start_col, rect.end_col};
}

/* What is in row `y` now is not the rest of the line above it. */
static void start_line_at(struct vt *vt, int y)
{
    if (y > 0)
        vt_line_unwrap(vt->screen->grid.lines[y - 1]);
    else if (!vt->modes.alt_screen)
        vt_history_end_line(&vt->history);
}

static int on_scroll(VTermRect rect, int up, int left, void *context)
{
    struct vt *vt = context;
    struct vt_grid *grid = &vt->screen->grid;
    int top = rect.start_row, bottom = rect.end_row;

    if (left) {
        vt_grid_shift(grid, area_of(rect), left, vt->style.bg);
        return 1;
    }
    if (rect.end_col - rect.start_col < vt->cols) {
        vt_grid_scroll_columns(grid, area_of(rect), up, vt->style.bg);
        return 1;
    }
    if (top == 0 && vt->engine.archiving && !vt->modes.alt_screen) {
        for (int y = 0; y < up; y++)
            vt_history_add(&vt->history, grid->lines[y], &vt->pool);
        vt->scrolled += up;
    } else {
        start_line_at(vt, top);
    }
    vt_grid_scroll_rows(grid, top, bottom, up, vt->style.bg);
    if (up < 0)
        start_line_at(vt, bottom);
    return 1;
}

static int on_erase(VTermRect rect, int selective, void *context)
{
    struct vt *vt = context;
    struct vt_area area = area_of(rect);

    /* A cursor that waits to wrap is past the glyph that it stands on. */
    if (vt->cursor.wrap_next && area.top == vt->cursor.y && area.left == vt->cursor.x)
        area.left++;
    if (area.top == 0 && area.bottom > 0 && area.right - area.left == vt->cols)
        start_line_at(vt, 0);
    vt_grid_erase(&vt->screen->grid, area, selective, vt->style.bg);
    return 1;
}

static int on_property(VTermProp property, VTermValue *value, void *context)
{
    struct vt *vt = context;
    if (property == VTERM_PROP_CURSORVISIBLE)
        vt->cursor_visible = value->boolean;
    else if (property == VTERM_PROP_CURSORBLINK)
        vt->cursor_blinks = value->boolean;
    else if (property == VTERM_PROP_REVERSE)
        vt->modes.reverse_video = value->boolean;
    return 1;
}

static const VTermStateCallbacks callbacks = {
    .scrollrect = on_scroll,
    .erase = on_erase,
    .settermprop = on_property,
};

static void feed(struct vt *vt, const char *start, const char *end)
{
    VTermPos position;
    vterm_input_write(vt->engine.term, start, end - start);
    vterm_state_get_cursorpos(vt->engine.state, &position);
    vt->engine.x = position.col;
    vt->engine.y = position.row;
}

static void feed_and_follow(struct vt *vt, const char *start, const char *end)
{
    feed(vt, start, end);
    vt->cursor.x = vt->engine.x;
    vt->cursor.y = vt->engine.y;
}

static char *put_number(char *at, int number)
{
    unsigned value = iclamp(number, 0, PARAMETER_MAX);
    char *end = at + 1 + (value >= 10) + (value >= 100) + (value >= 1000);
    for (char *digit = end; digit > at; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}

static char *put_csi(char *at, int parameter)
{
    *at++ = '\033';
    *at++ = '[';
    return put_number(at, parameter);
}

static char *put_text(char *at, const char *text)
{
    while (*text)
        *at++ = *text++;
    return at;
}

static char *put_csi2(char *at, int first, int second, char final)
{
    at = put_number(put_text(put_csi(at, first), ";"), second);
    *at++ = final;
    return at;
}

static char *put_move(char *at, const struct vt *vt, int x, int y)
{
    if (vt->origin)
        return put_csi2(at, y - vt->margins.top + 1, x - vt->margins.left + 1, 'H');
    return put_csi2(at, y + 1, x + 1, 'H');
}

static char *put_catch_up(char *at, const struct vt *vt)
{
    if (vt->engine.x == vt->cursor.x && vt->engine.y == vt->cursor.y)
        return at;
    return put_move(at, vt, vt->cursor.x, vt->cursor.y);
}

void vt_engine_send(struct vt *vt, const char *sequence)
{
    char bytes[SEQUENCE_MAX];
    feed_and_follow(vt, bytes, put_text(put_catch_up(bytes, vt), sequence));
}

void vt_engine_csi(struct vt *vt, int parameter, const char *ending)
{
    char bytes[SEQUENCE_MAX];
    feed_and_follow(vt, bytes, put_text(put_csi(put_catch_up(bytes, vt), parameter), ending));
}

void vt_engine_csi2(struct vt *vt, int first, int second, char final)
{
    char bytes[SEQUENCE_MAX];
    feed_and_follow(vt, bytes, put_csi2(bytes, first, second, final));
}

void vt_engine_index(struct vt *vt)
{
    char bytes[SEQUENCE_MAX];
    char *at = vt->engine.y == vt->cursor.y ? bytes : put_catch_up(bytes, vt);
    *at++ = '\n';
    vt->engine.archiving = true;
    feed(vt, bytes, at);
    vt->engine.archiving = false;
    vt->cursor.y = vt->engine.y;
}

void vt_engine_scroll_up(struct vt *vt, int count)
{
    vt->engine.archiving = true;
    vt_engine_csi(vt, count, "S");
    vt->engine.archiving = false;
}

/* One at a time: 0.1.4 ignores the rest of a list. */
void vt_engine_set_mode(struct vt *vt, int mode, bool on)
{
    char bytes[SEQUENCE_MAX];
    feed(vt, bytes, put_text(put_number(put_text(bytes, "\033[?"), mode), on ? "h" : "l"));
}

void vt_engine_move(struct vt *vt, int x, int y)
{
    char bytes[SEQUENCE_MAX];
    feed_and_follow(vt, bytes, put_move(bytes, vt, x, y));
}

void vt_engine_load(struct vt *vt)
{
    struct vt_spot cursor = vt->cursor;
    vt_engine_set_mode(vt, 69, vt->side_margins);
    vt_engine_csi2(vt, vt->margins.top + 1, vt->margins.bottom, 'r');
    vt_engine_csi2(vt, vt->margins.left + 1, vt->margins.right, 's');
    vt_engine_set_mode(vt, 6, vt->origin);
    vt_engine_move(vt, cursor.x, cursor.y);
}

/* While libvterm has no margins yet. */
static void set_tabs(struct vt *vt, const struct vt_tabs *tabs)
{
    char bytes[SEQUENCE_MAX];
    feed(vt, bytes, put_text(put_csi(bytes, 3), "g"));
    for (int x = 1; x < vt->cols; x++) {
        if (tabs->at[x])
            feed(vt, bytes, put_text(put_csi(bytes, x + 1), "G\033H"));
    }
}

void vt_engine_reset_tabs(struct vt *vt)
{
    /* Its soft reset restores the stops. The properties that it reports on the way are not ours. */
    vterm_state_set_callbacks(vt->engine.state, NULL, NULL);
    vterm_state_reset(vt->engine.state, 0);
    vterm_state_set_callbacks(vt->engine.state, &callbacks, vt);
    vt_engine_load(vt);
}

static void *allocate(size_t size, void *context)
{
    (void)context;
    return xcalloc(1, size);
}

static void release(void *memory, void *context)
{
    (void)context;
    free(memory);
}

/* Resizing comes here too: libvterm's own differs by version and leaves margins out of range. */
void vt_engine_start(struct vt *vt, const struct vt_tabs *tabs)
{
    static VTermAllocatorFunctions allocator = {allocate, release};

    vt_engine_stop(vt);
    vt->engine.term = vterm_new_with_allocator(vt->rows, vt->cols, &allocator, NULL);
    vterm_set_utf8(vt->engine.term, 1);
    vt->engine.state = vterm_obtain_state(vt->engine.term);
    vterm_state_reset(vt->engine.state, 1);
    vterm_state_set_callbacks(vt->engine.state, &callbacks, vt);
    if (tabs)
        set_tabs(vt, tabs);
    vt_engine_load(vt);
}

void vt_engine_stop(struct vt *vt)
{
    if (vt->engine.term)
        vterm_free(vt->engine.term);
    vt->engine = (struct vt_engine){0};
}

/* libvterm has no way to ask, so its cursor is walked along them. */
void vt_engine_tabs(struct vt *vt, struct vt_tabs *tabs)
{
    static const char keys[] = "\r\t";
    for (int x = 0; x < VT_MAX_COLS; x++)
        tabs->at[x] = x >= vt->cols - 1 && x % TAB_WIDTH == 0;
    feed(vt, keys, keys + 1);
    while (vt->engine.x < vt->cols - 1) {
        tabs->at[vt->engine.x] = true;
        feed(vt, keys + 1, keys + 2);
    }
}
