#include "tui/views/status.h"

#include <string.h>

#include "tui/cockpit/action.h"

static void draw_hints(struct pen *pen)
{
    pen_text(pen, ROLE_BADGE, " " PREFIX_LABEL " ");
    for (const struct action *action = actions; action->keys; action++) {
        int key_len = action->hint ? (int)strcspn(action->label, " ") : 0;
        if (!action->hint || pen->x + key_len + draw_width(action->hint) + 3 > pen->end)
            continue;
        pen_printf(pen, ROLE_ACCENT, " %.*s", key_len, action->label);
        pen_printf(pen, ROLE_TEXT, " %s ", action->hint);
    }
}

static int strip_width(const struct entry *entry, size_t index)
{
    return draw_width(entry->name) + (index < 9 ? 6 : 7);
}

/* Stands in for the sidebar, starting late enough that the focused session shows. */
static void draw_strip(const struct cockpit *cockpit, struct pen *pen)
{
    const struct roster *roster = &cockpit->roster;
    const struct entry *focused = cockpit_focused(cockpit);
    size_t first = focused ? (size_t)(focused - roster->entries) : 0;
    for (int width = focused ? strip_width(focused, first) : 0; first > 0; first--) {
        width += strip_width(&roster->entries[first - 1], first - 1);
        if (pen->x + width > pen->end)
            break;
    }
    for (size_t i = first; i < roster->count && pen->x < pen->end; i++) {
        const struct entry *entry = &roster->entries[i];
        pen->raised = entry == focused;
        pen_printf(pen, ROLE_MUTED, " %zu ", i + 1);
        pen_text(pen, draw_state_role(entry->state, entry->exit_code),
                 pen->symbols->states[entry->state]);
        pen_printf(pen, pen->raised ? ROLE_STRONG : ROLE_TEXT, " %s ", entry->name);
    }
}

void status_draw(const struct cockpit *cockpit, struct pen pen)
{
    const struct entry *focused = cockpit_focused(cockpit);
    if (cockpit->stage.rows == cockpit->rows)
        return;
    pen = pen_at(pen, 0, cockpit->rows - 1);
    pen_fill(&pen, ROLE_TEXT, " ");
    if (cockpit->keyboard.prefixed) {
        draw_hints(&pen);
        return;
    }
    if (*cockpit->notice) {
        pen_printf(&pen, cockpit->notice_is_bad ? ROLE_WARN : ROLE_TEXT, " %s", cockpit->notice);
        return;
    }
    if (pen_right(&pen, ROLE_MUTED, " help ", 30))
        pen_right(&pen, ROLE_ACCENT, " " PREFIX_LABEL " ?", 0);
    if (cockpit->sidebar.cols == 0) {
        draw_strip(cockpit, &pen);
    } else if (focused) {
        pen.x++;
        pen_tail(&pen, ROLE_MUTED, focused->folder);
    }
}
