#include "tui/cockpit/copy.h"

#include <stdlib.h>
#include <string.h>

#include "tui/cockpit/arrange.h"
#include "tui/cockpit/clipboard.h"
#include "tui/cockpit/copy_keys.h"
#include "tui/cockpit/input.h"
#include "tui/cockpit/keys.h"
#include "tui/cockpit/remote.h"

enum {
    EARLY_KEYS_MAX = 256
};

bool copy_is_in(const struct cockpit *cockpit, uint64_t session)
{
    return cockpit->copy && cockpit->copy->session == session;
}

void copy_leave(struct cockpit *cockpit)
{
    struct copy_mode *copy = cockpit->copy;
    if (!copy)
        return;
    hosts_forget(cockpit, copy);
    transcript_free(&copy->transcript);
    field_free(&copy->needle);
    buf_free(&copy->early_keys);
    free(copy->matched_text);
    free(copy);
    cockpit->copy = NULL;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
}

void copy_follow_view(struct cockpit *cockpit)
{
    struct copy_mode *copy = cockpit->copy;
    const struct tile *tile = cockpit_tile(cockpit, cockpit->tab->focus);
    if (!copy || !tile || tile->session != copy->session) {
        copy_leave(cockpit);
        return;
    }
    copy->body = tile->body;
    copy_move(copy, copy->cursor);
}

bool copy_selection(const struct copy_mode *copy, struct point *first, struct point *last)
{
    bool forwards = point_compare(copy->anchor, copy->cursor) <= 0;
    *first = forwards ? copy->anchor : copy->cursor;
    *last = forwards ? copy->cursor : copy->anchor;
    if (copy->selection == SELECT_LINES) {
        *first = transcript_edge(&copy->transcript, *first, -1, true);
        *last = transcript_edge(&copy->transcript, *last, 1, true);
    }
    return copy->selection != SELECT_NOTHING;
}

static void take_selection(struct cockpit *cockpit)
{
    struct copy_mode *copy = cockpit->copy;
    struct point first, last;
    AUTO_BUF struct buf text = {0};
    if (copy_selection(copy, &first, &last))
        transcript_text(&copy->transcript, first, last, &text);
    if (text.len > 0)
        clipboard_copy(cockpit, text.data, text.len);
}

static bool is_at_end(const struct copy_mode *copy)
{
    return copy->top + copy->body.rows >= copy->transcript.count;
}

static void finish_drag(struct cockpit *cockpit)
{
    take_selection(cockpit);
    if (cockpit->copy->casual && is_at_end(cockpit->copy))
        copy_leave(cockpit);
}

/* The pane may have printed more matches since it was searched. */
static void go_to_match(struct copy_mode *copy)
{
    enum {
        NEWER_MAX = 1000
    };
    struct point from = {VT_MAX_COLS, copy->transcript.count - 1};
    for (int i = 1; copy->matches_back > 0 && i <= copy->matches_back + NEWER_MAX; i++) {
        AUTO_BUF struct buf line = {0};
        copy_search(copy, from, -1);
        from = transcript_edge(&copy->transcript, copy->cursor, -1, true);
        transcript_text(&copy->transcript, from, transcript_edge(&copy->transcript, from, 1, true),
                        &line);
        if (copy->missing ||
            (i >= copy->matches_back && strstr(buf_str(&line), copy->matched_text)))
            return;
    }
}

/* The screen may have scrolled since, but the user was looking at its end. */
static void on_history(void *context, json_object *reply)
{
    struct copy_mode *copy = context;
    struct cockpit *cockpit = copy->cockpit;
    int before = copy->transcript.count;
    struct buf *rows = host_text(host_of(cockpit, copy->session));
    if (rows->len > 0 && !js_bool(reply, "lost"))
        transcript_load(&copy->transcript, rows, (int)js_int(js_get(reply, "session"), "cols", 1));
    int added = copy->transcript.count - before;
    copy->top += added;
    copy->anchor.y = iclamp(copy->anchor.y + added, 0, copy->transcript.count - 1);
    copy->cursor.y += added;
    copy->loading = false;
    copy_scroll(copy, copy->early_scroll);
    go_to_match(copy);
    cockpit->chrome_stale = cockpit->tiles_stale = true;

    AUTO_BUF struct buf keys = copy->early_keys;
    copy->early_keys = (struct buf){0};
    if (copy->early_release)
        finish_drag(cockpit);
    else if (copy->casual && copy->selection == SELECT_NOTHING && is_at_end(copy))
        copy_leave(cockpit);
    /* What follows the end of copy mode is for the pane, and too late if the link has dropped. */
    if (!js_bool(reply, "lost"))
        input_replay(cockpit, &keys);
}

static bool prefers_vi(const struct cockpit *cockpit)
{
    const char *editor = getenv("VISUAL") ? getenv("VISUAL") : getenv("EDITOR");
    if (cockpit->prefs.copy_keys != COPY_KEYS_AUTO)
        return cockpit->prefs.copy_keys == COPY_KEYS_VI;
    return !editor || !strstr(editor, "emacs");
}

static struct copy_mode *begin(struct cockpit *cockpit, bool casual)
{
    const struct tile *tile = cockpit_tile(cockpit, cockpit->tab->focus);
    if (cockpit->copy || !tile)
        return cockpit->copy;
    struct copy_mode *copy = cockpit->copy = xcalloc(1, sizeof *copy);
    *copy = (struct copy_mode){.cockpit = cockpit,
                               .session = tile->session,
                               .body = tile->body,
                               .top = tile->top,
                               .cursor = {tile->screen.cursor.x, tile->screen.cursor.y},
                               .casual = casual,
                               .vi = prefers_vi(cockpit),
                               .direction = -1,
                               .loading = true};
    struct buf rows = {0};
    for (int y = 0; y < tile->screen.rows; y++)
        buf_blob(&rows, tile->screen.row[y].bytes.data, tile->screen.row[y].bytes.len);
    transcript_load(&copy->transcript, &rows, tile->screen.cols);

    json_object *request = remote_request("capture", tile->session);
    js_set_bool(request, "rows", true);
    js_set_int(request, "history", TRANSCRIPT_HISTORY_MAX);
    remote_send(cockpit, tile->session, request, on_history, copy);
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    return copy;
}

void copy_enter(struct cockpit *cockpit)
{
    struct copy_mode *copy = begin(cockpit, false);
    if (copy)
        copy->casual = false;
}

void copy_enter_at(struct cockpit *cockpit, const char *needle, int back, const char *text)
{
    copy_leave(cockpit);
    struct copy_mode *copy = begin(cockpit, false);
    if (!copy)
        return;
    field_set(&copy->needle, needle);
    copy->matches_back = back;
    copy->matched_text = xstrdup(text);
}

bool copy_key(struct cockpit *cockpit, const struct vt_key *key)
{
    struct copy_mode *copy = cockpit->copy;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    if (copy->casual && !key_is(key, "PageUp PageDown Escape")) {
        copy_leave(cockpit);
        return false;
    }
    /* A far host may take its time, and must not hold the keyboard meanwhile. */
    if (copy->loading && roster_tag(copy->session) && key_is(key, "Escape C-c")) {
        copy_leave(cockpit);
        return true;
    }
    if (copy->loading) {
        if (copy->early_keys.len < EARLY_KEYS_MAX * sizeof *key)
            vt_key_write(key, &copy->early_keys);
        return true;
    }
    enum copy_outcome outcome = copy_command(copy, key);
    if (outcome == COPY_TAKE)
        take_selection(cockpit);
    if (outcome != COPY_STAY || (copy->casual && is_at_end(copy)))
        copy_leave(cockpit);
    return true;
}

bool copy_paste(struct cockpit *cockpit, const char *text, size_t len)
{
    struct copy_mode *copy = cockpit->copy;
    if (!copy->typing) {
        copy_leave(cockpit);
        return false;
    }
    field_insert(&copy->needle, text, len);
    copy_search(copy, copy->origin, copy->direction);
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    return true;
}

void copy_wheel(struct cockpit *cockpit, uint64_t session, int rows)
{
    if (rows > 0 && !copy_is_in(cockpit, session))
        return;
    if (session != cockpit->tab->focus)
        arrange_open(cockpit, session, OPEN_HERE);
    struct copy_mode *copy = begin(cockpit, true);
    if (!copy)
        return;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    if (copy->loading) {
        copy->early_scroll += rows;
        return;
    }
    copy_scroll(copy, rows);
    if (copy->casual && is_at_end(copy) && cockpit->pointer.drag == DRAG_NONE)
        copy_leave(cockpit);
}

/* Clamped to the pane, so that a selection never takes a neighbour's text. */
static struct point point_at(const struct copy_mode *copy, int x, int y)
{
    return (struct point){iclamp(x - copy->body.x, 0, copy->body.cols - 1),
                          iclamp(copy->top + y - copy->body.y, 0, copy->transcript.count - 1)};
}

void copy_press(struct cockpit *cockpit)
{
    const struct pointer *pointer = &cockpit->pointer;
    struct copy_mode *copy = pointer->clicks > 1 ? begin(cockpit, true) : cockpit->copy;
    if (!copy)
        return;
    copy->anchor = copy->cursor = point_at(copy, pointer->x, pointer->y);
    copy->selection = pointer->clicks - 1;
    if (pointer->clicks == 2) {
        copy->anchor = transcript_edge(&copy->transcript, copy->cursor, -1, false);
        copy->cursor = transcript_edge(&copy->transcript, copy->cursor, 1, false);
    }
    cockpit->chrome_stale = cockpit->tiles_stale = true;
}

void copy_drag(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    struct pointer *pointer = &cockpit->pointer;
    bool moved = mouse->x != pointer->x || mouse->y != pointer->y;
    struct copy_mode *copy = moved ? begin(cockpit, true) : cockpit->copy;
    if (!copy)
        return;
    if (moved && copy->selection == SELECT_NOTHING) {
        copy->anchor = point_at(copy, pointer->x, pointer->y);
        copy->selection = SELECT_CHARACTERS;
    }
    if (moved || pointer->clicks == 1)
        copy_move(copy, point_at(copy, mouse->x, mouse->y));
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    if (mouse->action == VT_RELEASE && copy->loading)
        copy->early_release = true;
    else if (mouse->action == VT_RELEASE)
        finish_drag(cockpit);
}
