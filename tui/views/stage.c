#include "tui/views/stage.h"

#include "tui/cockpit/action.h"

enum {
    NAME_MIN_COLS = 6,
    WELCOME_COLS = 54
};

static void draw_title(const struct cockpit *cockpit, const struct tile *tile,
                       const struct entry *entry, struct pen pen)
{
    pen.raised = tile->session == cockpit->focus;
    pen_fill(&pen, ROLE_TEXT, " ");
    int keep = imin(draw_width(entry->name), 3 * NAME_MIN_COLS) + 2;
    AUTO_FREE char *state =
        xasprintf(" %s %s ", pen.symbols->states[entry->state], entry->state_text);
    AUTO_FREE char *protection = xasprintf(" %s ", entry->protection_text);
    if (!entry->sandboxed && !pen_right(&pen, ROLE_BADGE_BAD, protection, NAME_MIN_COLS))
        pen_right(&pen, ROLE_BADGE_BAD, " HOST ", 0);
    pen_printf(&pen, pen.raised ? ROLE_BADGE : ROLE_STRONG, " %.*s ", imax(1, pen.end - pen.x - 2),
               entry->name);
    enum role state_role = draw_state_role(entry->state, entry->exit_code);
    if (pen.x + draw_width(state) <= pen.end)
        pen_text(&pen, state_role, state);
    else if (pen.x + 2 <= pen.end)
        pen_printf(&pen, state_role, " %s", pen.symbols->states[entry->state]);
    if (cockpit->zoomed)
        pen_right(&pen, ROLE_ACCENT, " zoomed ", 0);
    if (entry->weakened && !pen_right(&pen, ROLE_WARN, protection, 0))
        pen_right(&pen, ROLE_WARN, " no limits ", 0);
    else if (entry->sandboxed && !entry->weakened)
        pen_right(&pen, ROLE_MUTED, protection, keep);
    bool ended = entry->state == STATE_EXITED;
    const char *about = ended ? entry->detail : tile->screen.title;
    if (*about && pen.end - pen.x > NAME_MIN_COLS)
        pen_printf(&pen, ended ? ROLE_WARN : ROLE_MUTED, " %s", about);
}

static void draw_welcome(const struct cockpit *cockpit, struct pen pen)
{
    static const char *const keys[][2] = {
        {"Enter", "start a session"}, {"?", "list the keys"}, {"d", "leave"}};
    struct rect stage = cockpit->stage;
    int x = stage.x + imax(1, (stage.cols - WELCOME_COLS) / 2), y = imax(0, (stage.rows - 9) / 2);
    bool roomy = stage.rows >= 9;
    pen.end = stage.x + stage.cols;
    struct pen line = pen_at(pen, x, y++);
    pen_text(&line, ROLE_PLAIN_ACCENT, "abx-tui");
    pen_text(&line, ROLE_PLAIN_MUTED, "  coding agents side by side, in sandboxes");
    y += roomy;
    for (size_t i = 0; i < COUNT(keys) && y < stage.rows; i++) {
        line = pen_at(pen, x, y++);
        pen_printf(&line, ROLE_PLAIN_ACCENT, "%-7s", keys[i][0]);
        pen_text(&line, ROLE_PLAIN, keys[i][1]);
    }
    if (roomy)
        pen_paragraph(pen_at(pen, x, y + 1), ROLE_PLAIN_MUTED,
                      "Once a session runs, every key goes to it.\n"
                      "Press " PREFIX_LABEL " first to talk to the cockpit.",
                      stage.rows - y - 1);
}

void stage_draw(const struct cockpit *cockpit, struct pen pen)
{
    if (cockpit->tile_count == 0 && !cockpit->starting)
        draw_welcome(cockpit, pen);
    for (size_t i = 0; i < cockpit->tile_count; i++) {
        const struct tile *tile = &cockpit->tiles[i];
        const struct entry *entry = roster_find(&cockpit->roster, tile->session);
        struct rect area = tile->area;
        pen.end = area.x + area.cols;
        if (entry && tile->body.y > area.y)
            draw_title(cockpit, tile, entry, pen_at(pen, area.x, area.y));
        for (int y = area.y; pen.end < cockpit->cols && y < area.y + area.rows; y++) {
            struct pen divider = pen_at(pen, pen.end, y);
            divider.end++;
            pen_text(&divider, ROLE_DIVIDER, pen.symbols->down);
        }
    }
}
