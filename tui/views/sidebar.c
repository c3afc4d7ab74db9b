#include "tui/views/sidebar.h"

enum {
    HEADER_ROWS = 2,
    ENTRY_ROWS = 3,
    NAME_MIN_COLS = 8
};

static int visible_entries(const struct cockpit *cockpit)
{
    return imax(1, (cockpit->sidebar.rows - HEADER_ROWS) / ENTRY_ROWS);
}

/* A long list turns by pages, to the one that has the focus. */
static size_t first_entry(const struct cockpit *cockpit)
{
    const struct entry *focused = cockpit_focused(cockpit);
    size_t at = focused ? (size_t)(focused - cockpit->roster.entries) : 0;
    return at - at % visible_entries(cockpit);
}

static void draw_entry(const struct cockpit *cockpit, size_t index, struct pen pen)
{
    const struct entry *entry = &cockpit->roster.entries[index];
    enum role state = draw_state_role(entry->state, entry->exit_code);
    bool shown = tree_find(cockpit->tree, entry->id) != NULL;
    pen.raised = entry->id == cockpit->focus;
    struct pen rows[2] = {pen, pen_at(pen, 0, pen.y + 1)};
    for (int i = 0; i < 2; i++) {
        pen_fill(&rows[i], ROLE_TEXT, " ");
        pen_text(&rows[i], pen.raised ? ROLE_ACCENT : ROLE_LINE, shown ? pen.symbols->mark : " ");
        rows[i].end--;
    }
    pen_printf(&rows[0], ROLE_MUTED, "%-2zu", index + 1);
    AUTO_FREE char *label =
        xasprintf(" %s %s", pen.symbols->states[entry->state], entry->state_text);
    pen_right(&rows[0], state, label, NAME_MIN_COLS);
    pen_text(&rows[0], shown ? ROLE_STRONG : ROLE_TEXT, entry->name);

    if (!entry->sandboxed)
        pen_right(&rows[1], ROLE_BAD, " host", 0);
    pen_printf(&rows[1], ROLE_MUTED, "  %s %s ", entry->agent, pen.symbols->dot);
    pen_tail(&rows[1], ROLE_MUTED, entry->folder);
}

void sidebar_draw(const struct cockpit *cockpit, struct pen pen)
{
    const struct roster *roster = &cockpit->roster;
    if (cockpit->sidebar.cols == 0)
        return;
    for (int y = 0; y < cockpit->sidebar.rows; y++) {
        struct pen row = pen_at(pen, 0, y);
        row.end = cockpit->sidebar.cols;
        pen_right(&row, ROLE_DIVIDER, pen.symbols->down, 0);
        pen_fill(&row, ROLE_TEXT, " ");
    }
    pen.end = cockpit->sidebar.cols - 1;
    size_t first = first_entry(cockpit);
    size_t last = zmin(roster->count, first + visible_entries(cockpit));

    struct pen header = pen_at(pen, 1, 0);
    AUTO_FREE char *range = xasprintf("%zu-%zu of %zu ", first + 1, last, roster->count);
    pen_text(&header, ROLE_STRONG, "Sessions");
    if (last - first < roster->count)
        pen_right(&header, ROLE_MUTED, range, 0);
    for (size_t i = first; i < last; i++)
        draw_entry(cockpit, i, pen_at(pen, 0, HEADER_ROWS + (int)(i - first) * ENTRY_ROWS));
    if (roster->count == 0) {
        struct pen none = pen_at(pen, 1, HEADER_ROWS);
        pen_text(&none, ROLE_MUTED, "None yet");
    }
}

uint32_t sidebar_session_at(const struct cockpit *cockpit, int x, int y)
{
    int slot = (y - HEADER_ROWS) / ENTRY_ROWS;
    size_t index = first_entry(cockpit) + slot;
    return rect_contains(cockpit->sidebar, x, y) && y >= HEADER_ROWS &&
                   slot < visible_entries(cockpit) && index < cockpit->roster.count
               ? cockpit->roster.entries[index].id
               : 0;
}
