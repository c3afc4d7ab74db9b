#include "tui/cockpit/copy_keys.h"

#include "tui/cockpit/keys.h"

static int last_top(const struct copy_mode *copy)
{
    return imax(0, copy->transcript.count - copy->body.rows);
}

void copy_move(struct copy_mode *copy, struct point to)
{
    copy->cursor.x = iclamp(to.x, 0, imin(copy->body.cols, copy->transcript.cols) - 1);
    copy->cursor.y = iclamp(to.y, 0, copy->transcript.count - 1);
    copy->top = iclamp(copy->top, copy->cursor.y - copy->body.rows + 1, copy->cursor.y);
}

void copy_scroll(struct copy_mode *copy, int rows)
{
    copy->top = iclamp(copy->top + rows, 0, last_top(copy));
    copy_move(copy, (struct point){copy->cursor.x, iclamp(copy->cursor.y, copy->top,
                                                          copy->top + copy->body.rows - 1)});
}

void copy_search(struct copy_mode *copy, struct point from, int direction)
{
    const char *needle = field_text(&copy->needle);
    struct point to = from;
    copy->missing = *needle && !transcript_find(&copy->transcript, needle, from, direction, &to);
    if (to.y < copy->top || to.y >= copy->top + copy->body.rows)
        copy->top = iclamp(to.y - copy->body.rows / 2, 0, last_top(copy));
    copy_move(copy, to);
}

static enum copy_outcome go_to(struct copy_mode *copy, int x, int y)
{
    copy_move(copy, (struct point){x, y});
    return COPY_STAY;
}

static enum copy_outcome across(struct copy_mode *copy, int step)
{
    struct line line = {0};
    int x = copy->cursor.x + step;
    transcript_line(&copy->transcript, copy->cursor.y, &line);
    buf_free(&line.text);
    bool second_half = x > 0 && x < line.cols && line.starts[x] == line.starts[x - 1];
    return go_to(copy, second_half ? x + step : x, copy->cursor.y);
}

static enum copy_outcome down(struct copy_mode *copy, int rows)
{
    return go_to(copy, copy->cursor.x, copy->cursor.y + rows);
}

static enum copy_outcome to_end(struct copy_mode *copy, int step)
{
    return go_to(copy, 0, step < 0 ? 0 : copy->transcript.count - 1);
}

static enum copy_outcome page(struct copy_mode *copy, int halves)
{
    int rows = halves * imax(2, copy->body.rows - 1) / 2, y = copy->cursor.y;
    copy_scroll(copy, rows);
    return go_to(copy, copy->cursor.x, y + rows);
}

static enum copy_outcome word(struct copy_mode *copy, int step)
{
    copy_move(copy, transcript_word(&copy->transcript, copy->cursor, step, false));
    return COPY_STAY;
}

static enum copy_outcome word_end(struct copy_mode *copy, int step)
{
    copy_move(copy, transcript_word(&copy->transcript, copy->cursor, step, true));
    return COPY_STAY;
}

static enum copy_outcome line_edge(struct copy_mode *copy, int step)
{
    copy_move(copy, transcript_edge(&copy->transcript, copy->cursor, step, true));
    return COPY_STAY;
}

static enum copy_outcome mark(struct copy_mode *copy, int selection)
{
    if (copy->selection == SELECT_NOTHING)
        copy->anchor = copy->cursor;
    copy->selection = (int)copy->selection == selection ? SELECT_NOTHING : selection;
    return COPY_STAY;
}

static enum copy_outcome take(struct copy_mode *copy, int unused)
{
    (void)unused;
    /* With nothing selected, the word or address under the cursor. */
    if (copy->selection == SELECT_NOTHING) {
        copy->anchor = transcript_edge(&copy->transcript, copy->cursor, -1, false);
        copy->cursor = transcript_edge(&copy->transcript, copy->cursor, 1, false);
        copy->selection = SELECT_CHARACTERS;
    }
    return COPY_TAKE;
}

static enum copy_outcome ask(struct copy_mode *copy, int direction)
{
    field_set(&copy->needle, "");
    copy->direction = direction;
    copy->origin = copy->cursor;
    copy->typing = true;
    copy->missing = false;
    return COPY_STAY;
}

static enum copy_outcome again(struct copy_mode *copy, int way)
{
    copy_search(copy, copy->cursor, way * copy->direction);
    return COPY_STAY;
}

static enum copy_outcome leave(struct copy_mode *copy, int at_once)
{
    bool had_selection = copy->selection != SELECT_NOTHING;
    copy->selection = SELECT_NOTHING;
    return had_selection && !at_once && !copy->casual ? COPY_STAY : COPY_LEAVE;
}

/* clang-format off */
const struct copy_binding copy_bindings[] = {
    {"Left", "h", "C-b", "Left", across, -1},
    {"Right", "l", "C-f", "Right", across, 1},
    {"Up", "k", "C-p", "Up", down, -1},
    {"Down", "j", "C-n", "Down", down, 1},
    {"", "b", "M-b", "Back a word", word, -1},
    {"", "w", "", "The next word", word, 1},
    {"", "e", "M-f", "The end of the word", word_end, 1},
    {"Home", "0 ^", "C-a", "The start of the line", line_edge, -1},
    {"End", "$", "C-e", "The end of the line", line_edge, 1},
    {"PageUp", "C-b", "M-v", "Back a page", page, -2},
    {"PageDown", "C-f", "C-v", "On a page", page, 2},
    {"", "C-u", "", "Back half a page", page, -1},
    {"", "C-d", "", "On half a page", page, 1},
    {"", "g", "M-<", "The oldest line", to_end, -1},
    {"", "G", "M->", "The newest line", to_end, 1},
    {"", "?", "C-r", "Search backwards, as you type", ask, -1},
    {"", "/", "C-s", "Search forwards, as you type", ask, 1},
    {"n", "", "", "The next match", again, 1},
    {"N", "", "", "The match before", again, -1},
    {"Space", "v", "C-Space", "Start selecting", mark, SELECT_CHARACTERS},
    {"V", "", "", "Start selecting lines", mark, SELECT_LINES},
    {"Enter", "y", "M-w C-w", "Copy the selection, or else the word, and leave", take, 0},
    {"Escape", "", "C-g", "Drop the selection, or else leave", leave, false},
    {"q C-c", "", "", "Leave", leave, true},
    {0},
};
/* clang-format on */

static void type_needle(struct copy_mode *copy, const struct vt_key *key)
{
    if (key_is(key, "Escape C-g C-c")) {
        field_set(&copy->needle, "");
        copy_search(copy, copy->origin, 1);
        copy->typing = false;
    } else if (key_is(key, "Enter")) {
        copy->typing = false;
    } else if (key_is(key, "C-s Down C-r Up")) {
        copy->direction = key_is(key, "C-s Down") ? 1 : -1;
        copy_search(copy, copy->cursor, copy->direction);
    } else if (field_key(&copy->needle, key)) {
        copy_search(copy, copy->origin, copy->direction);
    }
}

enum copy_outcome copy_command(struct copy_mode *copy, const struct vt_key *key)
{
    if (copy->typing) {
        type_needle(copy, key);
        return COPY_STAY;
    }
    /* Both sets work; the preference decides only where they disagree. */
    for (int pass = 0; pass < 2; pass++)
        for (const struct copy_binding *row = copy_bindings; row->help; row++)
            if (key_is(key, row->both) || key_is(key, copy->vi != pass ? row->vi : row->emacs))
                return row->run(copy, row->argument);
    return COPY_STAY;
}
