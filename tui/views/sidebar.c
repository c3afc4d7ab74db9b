#include "tui/views/sidebar.h"

#include <string.h>

#include "backend/base/clock.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/hosts.h"
#include "tui/dialogs/review.h"

enum {
    HEADER_ROWS = 1,
    NAME_MIN_COLS = 8
};

/* Rows are counted over the whole list, of which only some show. */
struct column {
    struct cockpit *cockpit;
    struct pen pen;
    int row, top, rows;
    int64_t now;
    const struct host *above; /* that of the first row, if its heading is scrolled out */
};

static bool next_row(struct column *column, struct pen *pen)
{
    int y = column->row++ - column->top;
    *pen = pen_at(column->pen, 0, HEADER_ROWS + y);
    return y >= 0 && y < column->rows;
}

static void begin_entry_row(struct cockpit *cockpit, const struct entry *entry, struct pen *pen)
{
    pen->raised = entry->id == cockpit->tab->focus;
    pen_fill(pen, ROLE_TEXT, " ");
    pen_text(pen, pen->raised ? ROLE_ACCENT : ROLE_LINE,
             cockpit_tile(cockpit, entry->id) ? pen->symbols->mark : " ");
    pen->end--;
}

static bool next_entry_row(struct column *column, const struct entry *entry, struct pen *pen)
{
    if (!next_row(column, pen))
        return false;
    cockpit_add_session_spot(column->cockpit, (struct rect){0, pen->y, pen->end, 1}, arrange_visit,
                             entry->id);
    begin_entry_row(column->cockpit, entry, pen);
    return true;
}

static void draw_facts(const struct entry *entry, struct pen *pen)
{
    AUTO_FREE char *memory = roster_size_text(entry->memory);
    if (!entry->sandboxed)
        pen_right(pen, ROLE_BAD, entry->maybe_sandboxed ? " unknown" : " unsandboxed", 0);
    else if (entry->weakened)
        pen_right(pen, ROLE_WARN, " no limits", 0);
    else if (strcmp(entry->network, "proxy") == 0)
        pen_right(pen, ROLE_MUTED, " proxy", 0);
    else
        pen_right(pen, ROLE_MUTED, strcmp(entry->network, "off") == 0 ? " net off" : " net on", 0);
    if (entry->shared)
        pen_right(pen, ROLE_ACCENT, " web", 0);
    pen_printf(pen, ROLE_MUTED, "  %s", entry->agent);
    AUTO_FREE char *usage = xasprintf(" %d%% %s", (int)entry->cpu_percent, memory);
    if (entry->pids > 0 && pen->x + draw_width(usage) <= pen->end)
        pen_text(pen, ROLE_MUTED, usage);
    AUTO_FREE char *count = roster_count_text(entry->tokens);
    AUTO_FREE char *tokens = xasprintf(" %s tok", count);
    if (entry->tokens > 0 && pen->x + draw_width(tokens) <= pen->end)
        pen_text(pen, ROLE_MUTED, tokens);
}

static void draw_figures(const struct work *work, struct pen *pen)
{
    AUTO_FREE char *added = roster_count_text(work->added);
    AUTO_FREE char *removed = roster_count_text(work->removed);
    if (*work->merged_into)
        pen_right(pen, ROLE_GOOD, " merged", 0);
    pen_printf(pen, ROLE_MUTED, "  %d commit%s", work->commits, work->commits == 1 ? "" : "s");
    pen_printf(pen, work->added ? ROLE_GOOD : ROLE_MUTED, " +%s", added);
    pen_printf(pen, work->removed ? ROLE_BAD : ROLE_MUTED, " -%s", removed);
}

static void draw_work(struct column *column, const struct entry *entry)
{
    const struct work *work = &entry->work;
    const char *const flags[] = {work->overlap, work->error};
    struct pen pen;
    if (next_row(column, &pen)) {
        cockpit_add_session_spot(column->cockpit, (struct rect){0, pen.y, pen.end, 1},
                                 dialog_open_review, entry->id);
        begin_entry_row(column->cockpit, entry, &pen);
        draw_figures(work, &pen);
    }
    for (size_t i = 0; i < COUNT(flags); i++)
        if (*flags[i] && next_entry_row(column, entry, &pen))
            pen_printf(&pen, ROLE_WARN, "  %s", flags[i]);
}

/* What it was doing is not shown, since that may no longer be so. */
static void draw_stale_entry(struct column *column, const struct entry *entry)
{
    struct pen pen;
    if (!next_entry_row(column, entry, &pen))
        return;
    pen_printf(&pen, ROLE_MUTED, "%-2td", entry - column->cockpit->roster.entries + 1);
    pen_right(&pen, ROLE_WARN, " " DRAW_STALE " stale", NAME_MIN_COLS);
    pen_text(&pen, ROLE_MUTED, entry->own_name);
}

static void draw_entry(struct column *column, const struct entry *entry)
{
    const struct cockpit *cockpit = column->cockpit;
    enum role state = draw_state_role(entry->state, entry->exit_code);
    const char *news = *entry->detail ? entry->detail : entry->trouble;
    struct pen pen;
    if (next_entry_row(column, entry, &pen)) {
        AUTO_FREE char *age = entry_age(entry, column->now);
        AUTO_FREE char *padded = xasprintf("%4s", age);
        AUTO_FREE char *label =
            xasprintf(" %s %s", pen.symbols->states[entry->state], entry->state_text);
        pen_printf(&pen, ROLE_MUTED, "%-2td", entry - cockpit->roster.entries + 1);
        pen_right(&pen, ROLE_MUTED, padded, 0);
        pen_right(&pen, state, label, NAME_MIN_COLS);
        pen_text(&pen, pen.raised || entry_waits(entry) ? ROLE_STRONG : ROLE_TEXT, entry->own_name);
    }
    if (*news && next_entry_row(column, entry, &pen))
        pen_printf(&pen,
                   !*entry->detail                 ? ROLE_WARN
                   : entry->state == STATE_WORKING ? ROLE_MUTED
                                                   : state,
                   "  %s", news);
    if (!entry->work.stopped && next_entry_row(column, entry, &pen))
        draw_facts(entry, &pen);
    if (entry->work.exists && !entry->is_exec)
        draw_work(column, entry);
    if (entry->rules > 0 && next_entry_row(column, entry, &pen))
        pen_printf(&pen, ROLE_MUTED, "  %d block rule%s", entry->rules,
                   entry->rules == 1 ? "" : "s");
}

static void draw_project(struct column *column, const struct entry *entry)
{
    struct pen pen;
    if (!next_row(column, &pen))
        return;
    pen.x++;
    pen.end--;
    AUTO_FREE char *branch = xasprintf(" %.*s", pen.end / 2, entry->branch);
    if (*entry->branch && !entry->work.exists)
        pen_right(&pen, ROLE_GOOD, branch, NAME_MIN_COLS);
    pen_tail(&pen, ROLE_ACCENT, entry->folder);
}

static void draw_host_name(const struct host *host, struct pen pen)
{
    AUTO_FREE char *state = xasprintf(" %s", host_state_text(host));
    bool differs = host_is_far(host) && host->link && dial_version_note(host->link);
    pen.x++;
    pen.end--;
    if (host->stale)
        pen_right(&pen, host->brief ? ROLE_WARN : ROLE_MUTED, state, NAME_MIN_COLS);
    else if (differs)
        pen_right(&pen, ROLE_WARN, " other version", NAME_MIN_COLS);
    pen_printf(&pen, ROLE_STRONG, "%s ", host_name(host));
    pen_fill(&pen, ROLE_LINE, pen.symbols->across);
}

static void draw_host(struct column *column, const struct host *host)
{
    struct pen pen;
    column->row++;
    if (column->row < column->top)
        column->above = host;
    else if (column->row == column->top)
        column->above = NULL;
    if (!next_row(column, &pen))
        return;
    cockpit_add_spot(column->cockpit, (struct rect){0, pen.y, pen.end, 1},
                     action_named("hosts")->run, 0);
    draw_host_name(host, pen);
}

/* With no rows to draw in, it only measures. Returns the focused entry's rows. */
static struct rect draw_list(struct column *column)
{
    const struct entry *entry = column->cockpit->roster.entries;
    bool has_headings = hosts_any_far(column->cockpit);
    struct rect focused = {0};
    each_host(host, column->cockpit) {
        int start = column->row;
        if (has_headings)
            draw_host(column, host);
        for (size_t i = 0; i < host->roster.count; i++, entry++, start = column->row) {
            if (i == 0 || strcmp(entry->dir, entry[-1].dir) != 0) {
                column->row += i > 0 || !has_headings;
                draw_project(column, entry);
            }
            if (entry->stale)
                draw_stale_entry(column, entry);
            else
                draw_entry(column, entry);
            if (entry->id == column->cockpit->tab->focus)
                focused = (struct rect){.y = start, .rows = column->row - start};
        }
    }
    return focused;
}

static void draw_header(struct cockpit *cockpit, struct pen pen, bool more,
                        const struct host *above)
{
    size_t count = roster_count_waiting(&cockpit->roster);
    AUTO_FREE char *label = xasprintf(" %zu waiting ", count);
    pen_text(&pen, ROLE_STRONG, above ? host_name(above) : "Sessions");
    if (more)
        pen_printf(&pen, ROLE_MUTED, " %zu %s", cockpit->roster.count, pen.symbols->ellipsis);
    if (count > 0 && pen_right(&pen, ROLE_BADGE_WARN, label, 0))
        cockpit_add_spot(cockpit, (struct rect){pen.end, 0, draw_width(label), 1},
                         action_named("inbox")->run, 0);
}

void sidebar_draw(struct cockpit *cockpit, struct pen pen)
{
    if (cockpit->sidebar.cols == 0)
        return;
    for (int y = 0; y < cockpit->sidebar.rows; y++) {
        struct pen row = pen_at(pen, 0, y);
        row.end = cockpit->sidebar.cols;
        pen_right(&row, ROLE_DIVIDER, pen.symbols->down, 0);
        pen_fill(&row, ROLE_TEXT, " ");
    }
    pen.end = cockpit->sidebar.cols - 1;
    int rows = cockpit->sidebar.rows - HEADER_ROWS, top = cockpit->sidebar_top;
    struct column column = {cockpit, pen, .now = clock_wall_ms()};
    struct rect focused = draw_list(&column);
    /* Only when the focus moves, so that the wheel can take the list elsewhere. */
    if (cockpit->sidebar_focus != cockpit->tab->focus)
        top = iclamp(top, focused.y + focused.rows - rows, focused.y);
    cockpit->sidebar_focus = cockpit->tab->focus;
    cockpit->sidebar_top = iclamp(top, 0, column.row - rows);
    column = (struct column){cockpit, pen, 0, cockpit->sidebar_top, rows, column.now, NULL};
    draw_list(&column);
    draw_header(cockpit, pen_at(pen, 1, 0), column.row > rows, column.above);
}
