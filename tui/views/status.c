#include "tui/views/status.h"

#include "tui/cockpit/action.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/hosts.h"

enum {
    HINT_COLS = 19,
    STRIP_MIN_COLS = 24
};

static void run_action(struct cockpit *cockpit, int index)
{
    actions[index].run(cockpit, actions[index].argument);
}

struct rect status_draw_hints(struct cockpit *cockpit, struct pen pen)
{
    int count = 0, columns = imax(1, (cockpit->cols - 1) / HINT_COLS);
    for (const struct action *action = actions; action->name; action++)
        count += action->hint != NULL;
    int rows = imin((count + columns - 1) / columns, cockpit->stage.rows / 2);
    if (rows == 0)
        return (struct rect){0};
    struct rect area = {0, cockpit->stage.rows - rows - 1, cockpit->cols, rows + 1};
    pen.window = chrome_overlay(cockpit->chrome, area);
    for (int y = 0; y <= rows; y++) {
        struct pen row = pen_at(pen, 0, y);
        pen_fill(&row, ROLE_LINE, y ? " " : pen.symbols->across);
    }
    count = 0;
    for (const struct action *action = actions; action->name; action++) {
        AUTO_STRV struct strv keys = {0};
        action_keys(&cockpit->prefs, action, &keys);
        if (!action->hint || keys.len == 0 || count == rows * columns)
            continue;
        struct pen cell = pen_at(pen, 1 + count / rows * HINT_COLS, 1 + count % rows);
        cell.end = imin(cell.x + HINT_COLS - 1, cockpit->cols);
        cockpit_add_spot(cockpit, (struct rect){cell.x, area.y + cell.y, HINT_COLS, 1}, run_action,
                         (int)(action - actions));
        pen_printf(&cell, ROLE_ACCENT, "%s ", keys.items[0]);
        pen_text(&cell, ROLE_TEXT, action->hint);
        count++;
    }
    return area;
}

static void show_tab(struct cockpit *cockpit, int index)
{
    if (index < cockpit->tab_count)
        arrange_show_tab(cockpit, index);
}

/* The strip lists the tabs, or with no sidebar, the sessions. */
static const struct entry *strip_entry(const struct cockpit *cockpit, int index)
{
    return cockpit->sidebar.cols == 0 ? &cockpit->roster.entries[index]
                                      : roster_find(&cockpit->roster, cockpit->tabs[index].focus);
}

static void draw_strip(struct cockpit *cockpit, struct pen *pen)
{
    bool tabs = cockpit->sidebar.cols > 0;
    const struct entry *focused = cockpit_focused(cockpit);
    if (!focused)
        return;
    int count = tabs ? cockpit->tab_count : (int)cockpit->roster.count;
    int current = tabs ? cockpit->tab_index : (int)(focused - cockpit->roster.entries),
        first = current;
    /* Short of room, only the current one has its name. */
    int needed = 0;
    for (int i = 0; i < count && strip_entry(cockpit, i); i++)
        needed += draw_width(strip_entry(cockpit, i)->name) + 6;
    bool brief = pen->x + needed > pen->end;
    for (int width = 0; first >= 0 && strip_entry(cockpit, first); first--) {
        width += brief && first < current ? 5 : draw_width(strip_entry(cockpit, first)->name) + 7;
        if (pen->x + width > pen->end && first < current)
            break;
    }
    for (int i = first + 1; i < count && pen->x < pen->end && strip_entry(cockpit, i); i++) {
        const struct entry *entry = strip_entry(cockpit, i);
        size_t others = tabs ? tree_count(cockpit->tabs[i].tree) - 1 : 0;
        int x = pen->x;
        pen->raised = i == current && (!tabs || cockpit->tab != &cockpit->grid);
        if (!tabs)
            pen_printf(pen, ROLE_MUTED, " %d", i + 1);
        pen_text(pen, ROLE_MUTED, brief && !tabs ? "" : " ");
        pen_text(pen, entry->stale ? ROLE_WARN : draw_state_role(entry->state, entry->exit_code),
                 entry->stale ? DRAW_STALE : pen->symbols->states[entry->state]);
        if (!brief || i == current)
            pen_printf(pen, pen->raised ? ROLE_STRONG : ROLE_TEXT, " %s ", entry->name);
        if (others > 0)
            pen_printf(pen, ROLE_MUTED, "+%zu ", others);
        struct rect area = {x, pen->y, pen->x - x, 1};
        if (tabs)
            cockpit_add_spot(cockpit, area, show_tab, i);
        else
            cockpit_add_session_spot(cockpit, area, arrange_visit, entry->id);
    }
}

static void draw_button(struct cockpit *cockpit, struct pen *pen, enum role role, const char *words,
                        const char *action)
{
    AUTO_FREE char *chord = action_chord(cockpit, action);
    AUTO_FREE char *label = xasprintf(" %s %s ", chord, words);
    if (pen_right(pen, role, label, STRIP_MIN_COLS))
        cockpit_add_spot(cockpit, (struct rect){pen->end, pen->y, draw_width(label), 1}, run_action,
                         (int)(action_named(action) - actions));
}

static void draw_password_button(struct cockpit *cockpit, struct pen *pen)
{
    const struct host *host = hosts_wanting_password(cockpit);
    AUTO_FREE char *words = host ? xasprintf("password for %.20s", host_name(host)) : NULL;
    if (words)
        draw_button(cockpit, pen, ROLE_BADGE_WARN, words, "password");
}

static void draw_hosts_button(struct cockpit *cockpit, struct pen *pen)
{
    const struct host *down = NULL;
    int count = 0;
    each_host(host, cockpit) {
        down = host->stale && host->brief ? host : down;
        count += down == host;
    }
    if (!down)
        return;
    AUTO_FREE char *words = count > 1 ? xasprintf("%d hosts down", count)
                                      : xasprintf("%.20s: %s", host_name(down), down->brief);
    draw_button(cockpit, pen, ROLE_WARN, words, "hosts");
}

static struct vt_cursor draw_copy_mode(struct copy_mode *copy, struct pen pen)
{
    AUTO_FREE char *place = xasprintf(" %d/%d ", copy->cursor.y + 1, copy->transcript.count);
    pen_text(&pen, ROLE_BADGE, copy->casual ? " SCROLL " : " COPY ");
    pen_right(&pen, ROLE_MUTED, place, STRIP_MIN_COLS);
    if (copy->missing)
        pen_right(&pen, ROLE_WARN, " no match ", 0);
    if (copy->typing) {
        pen_text(&pen, ROLE_ACCENT, copy->direction < 0 ? " search up: " : " search down: ");
        return (struct vt_cursor){field_draw(&copy->needle, pen, ""), pen.y, .visible = true};
    }
    pen_text(&pen, ROLE_MUTED,
             copy->casual ? " drag to copy   Esc or typing leaves"
             : copy->vi   ? " v select   y copy   / ? search   q leave"
                          : " C-Space select   M-w copy   C-s C-r search   q leave");
    return (struct vt_cursor){0};
}

struct vt_cursor status_draw(struct cockpit *cockpit, struct pen pen)
{
    size_t count = roster_count_waiting(&cockpit->roster);
    AUTO_FREE char *call = xasprintf("who waits (%zu)", count);
    if (cockpit->stage.rows == cockpit->rows)
        return (struct vt_cursor){0};
    pen = pen_at(pen, 0, cockpit->rows - 1);
    pen_fill(&pen, ROLE_TEXT, " ");
    size_t questions = roster_count_questions(&cockpit->roster);
    AUTO_FREE char *plea = xasprintf("answer (%zu)", questions);
    draw_password_button(cockpit, &pen);
    if (questions > 0)
        draw_button(cockpit, &pen, ROLE_BADGE_WARN, plea, "inbox");
    if (count > 0)
        draw_button(cockpit, &pen, ROLE_BADGE_WARN, call, "jump");
    if (cockpit->keyboard.synced)
        pen_printf(&pen, ROLE_BADGE_BAD, " TYPING TO %zu PANES ", cockpit->tile_count);
    if (cockpit->keyboard.prefixed) {
        pen_printf(&pen, ROLE_BADGE, " %s ", cockpit_prefix(cockpit));
        pen_text(&pen, ROLE_MUTED, " press a key, or Esc");
    } else if (cockpit->copy && (cockpit->copy->typing || !*cockpit->notice)) {
        return draw_copy_mode(cockpit->copy, pen);
    } else if (*cockpit->notice) {
        pen_printf(&pen, cockpit->notice_is_bad ? ROLE_WARN : ROLE_TEXT, " %s", cockpit->notice);
    } else if (cockpit->config_error) {
        pen_printf(&pen, ROLE_BAD, " %s", cockpit->config_error);
    } else {
        draw_hosts_button(cockpit, &pen);
        draw_button(cockpit, &pen, ROLE_MUTED, "help", "help");
        if (cockpit->tab == &cockpit->grid)
            pen_text(&pen, ROLE_BADGE, " GRID ");
        draw_strip(cockpit, &pen);
    }
    return (struct vt_cursor){0};
}
