#include "tui/views/stage.h"

#include "backend/base/clock.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/hosts.h"

enum {
    NAME_MIN_COLS = 6,
    REASON_ROWS = 5,
    WELCOME_COLS = 54
};

static void draw_state(const struct entry *entry, struct pen *pen)
{
    enum role role = draw_state_role(entry->state, entry->exit_code);
    const char *symbol = pen->symbols->states[entry->state];
    AUTO_FREE char *state = xasprintf(" %s %s ", symbol, entry->state_text);
    if (pen->x + draw_width(state) <= pen->end)
        pen_text(pen, role, state);
    else if (pen->x + 2 <= pen->end)
        pen_printf(pen, role, " %s", symbol);
}

/* What matters most is drawn first, and the rest takes what room is left. */
static void draw_title(const struct cockpit *cockpit, const struct tile *tile,
                       const struct entry *entry, struct pen pen)
{
    const char *news = *entry->detail ? entry->detail : entry->trouble;
    AUTO_FREE char *protection = xasprintf(" %s ", entry->protection_text);
    AUTO_FREE char *age = entry_age(entry, clock_wall_ms());
    pen.raised = tile->session == cockpit->tab->focus;
    pen_fill(&pen, ROLE_TEXT, " ");
    if (!entry->sandboxed && !pen_right(&pen, ROLE_BADGE_BAD, protection, NAME_MIN_COLS + 2))
        pen_right(&pen, ROLE_BADGE_BAD, " HOST ", 0);
    if (cockpit->keyboard.synced)
        pen_text(&pen, ROLE_BADGE_BAD, " SYNC ");
    pen_printf(&pen, pen.raised ? ROLE_BADGE : ROLE_STRONG, " %.*s ", imax(1, pen.end - pen.x - 4),
               entry->name);
    draw_state(entry, &pen);
    if (cockpit->tab->zoomed)
        pen_right(&pen, ROLE_ACCENT, " zoomed ", 0);
    if (entry->weakened && !pen_right(&pen, ROLE_WARN, protection, 0))
        pen_right(&pen, ROLE_WARN, " no limits ", 0);
    if (cockpit->sidebar.cols == 0 && pen.end - pen.x > NAME_MIN_COLS)
        pen_printf(&pen, ROLE_MUTED, "%s ", age);
    if (entry->sandboxed && !entry->weakened)
        pen_right(&pen, ROLE_MUTED, protection, draw_width(news) + 1);
    AUTO_FREE char *count = roster_count_text(entry->tokens);
    AUTO_FREE char *tokens = xasprintf(" %s tokens ", count);
    if (entry->tokens > 0)
        pen_right(&pen, ROLE_MUTED, tokens, draw_width(news) + 1);
    if (pen.end - pen.x > NAME_MIN_COLS)
        pen_printf(&pen, *news && entry->state != STATE_WORKING ? ROLE_WARN : ROLE_MUTED, " %s",
                   *news ? news : tile->screen.title);
}

static void draw_stale_title(const struct cockpit *cockpit, const struct entry *entry,
                             struct pen pen)
{
    pen.raised = entry->id == cockpit->tab->focus;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_right(&pen, ROLE_BADGE_WARN, " STALE ", NAME_MIN_COLS);
    pen_printf(&pen, pen.raised ? ROLE_BADGE : ROLE_STRONG, " %s ", entry->name);
    pen_printf(&pen, ROLE_WARN, " " DRAW_STALE " %s", host_state_text(host_of(cockpit, entry->id)));
}

/* Why a host is out of reach, and what to do, over the last rows of `area`. */
static void draw_reason(const struct cockpit *cockpit, const struct host *host, struct rect area,
                        struct pen pen)
{
    AUTO_FREE char *chord = action_chord(cockpit, "reconnect");
    const char *why = host->why ? host->why : "";
    int most = imin(REASON_ROWS, area.rows / 2);
    int rows = pen_paragraph((struct pen){.end = area.cols - 2}, ROLE_TEXT, why, most);
    int top = area.y + area.rows - rows - 1;
    pen.end = area.x + area.cols;
    for (int y = top; y <= top + rows; y++) {
        struct pen row = pen_at(pen, area.x, y);
        pen_fill(&row, ROLE_TEXT, " ");
    }
    pen.end--;
    pen_paragraph(pen_at(pen, area.x + 1, top), ROLE_WARN, why, rows);
    pen = pen_at(pen, area.x + 1, top + rows);
    if (host->state == HOST_CONNECTING && !host->why)
        pen_printf(&pen, ROLE_MUTED, "Connecting to %s", host_name(host));
    else
        pen_printf(&pen, ROLE_MUTED, "Keys are dropped. %s retries.", chord);
}

bool stage_covers(const struct cockpit *cockpit, const struct tile *tile)
{
    return host_of(cockpit, tile->session)->stale && !copy_is_in(cockpit, tile->session);
}

static void draw_welcome(struct cockpit *cockpit, struct pen pen)
{
    static const char *const keys[][3] = {{"Enter", "start a session", "new"},
                                          {"?", "list the keys", "help"},
                                          {"d", "leave", "detach"}};
    AUTO_FREE char *advice = xasprintf("Once a session runs, every key goes to it.\n"
                                       "Press %s first to talk to the cockpit.",
                                       cockpit_prefix(cockpit));
    struct rect stage = cockpit->stage;
    int x = stage.x + imax(1, (stage.cols - WELCOME_COLS) / 2), y = imax(0, (stage.rows - 9) / 2);
    bool roomy = stage.rows >= 9;
    pen.end = stage.x + stage.cols;
    struct pen line = pen_at(pen, x, y++);
    pen_text(&line, ROLE_PLAIN_ACCENT, "abx-tui");
    pen_text(&line, ROLE_PLAIN_MUTED, "  coding agents side by side, in sandboxes");
    y += roomy;
    for (size_t i = 0; i < COUNT(keys) && y < stage.rows; i++) {
        const struct action *action = action_named(keys[i][2]);
        cockpit_add_spot(cockpit, (struct rect){x, y, WELCOME_COLS, 1}, action->run,
                         action->argument);
        line = pen_at(pen, x, y++);
        pen_printf(&line, ROLE_PLAIN_ACCENT, "%-7s", keys[i][0]);
        pen_text(&line, ROLE_PLAIN, keys[i][1]);
    }
    if (roomy)
        pen_paragraph(pen_at(pen, x, y + 1), ROLE_PLAIN_MUTED, advice, stage.rows - y - 1);
}

void stage_draw(struct cockpit *cockpit, struct pen pen)
{
    if (cockpit->tile_count == 0 && !cockpit->starting)
        draw_welcome(cockpit, pen);
    for (size_t i = 0; i < cockpit->tile_count; i++) {
        const struct tile *tile = &cockpit->tiles[i];
        const struct entry *entry = roster_find(&cockpit->roster, tile->session);
        struct rect area = tile->area;
        pen.end = area.x + area.cols;
        if (entry && tile->body.y > area.y && entry->stale)
            draw_stale_title(cockpit, entry, pen_at(pen, area.x, area.y));
        else if (entry && tile->body.y > area.y)
            draw_title(cockpit, tile, entry, pen_at(pen, area.x, area.y));
        if (stage_covers(cockpit, tile))
            draw_reason(cockpit, host_of(cockpit, tile->session), tile->body, pen);
        for (int y = area.y; pen.end < cockpit->cols && y < area.y + area.rows; y++) {
            struct pen divider = pen_at(pen, pen.end, y);
            divider.end++;
            pen_text(&divider, ROLE_DIVIDER, pen.symbols->down);
        }
    }
}
