#include "tui/cockpit/arrange.h"
#include "tui/dialogs/picker.h"

static void fill(const struct cockpit *cockpit, struct picker_lines *lines)
{
    const struct roster *roster = &cockpit->roster;
    int name_cols = 0, agent_cols = 0;
    for (size_t i = 0; i < roster->count; i++) {
        name_cols = imax(name_cols, draw_width(roster->entries[i].name));
        agent_cols = imax(agent_cols, draw_width(roster->entries[i].agent));
    }
    for (size_t i = 0; i < roster->count; i++) {
        const struct entry *e = &roster->entries[i];
        picker_add(lines, e->id,
                   xasprintf("%2zu  %-*s  %-*s  %-10s %s%s", i + 1, name_cols, e->name, agent_cols,
                             e->agent, e->state_text, e->sandboxed ? "" : "unsandboxed  ",
                             e->folder));
    }
}

static void choose(struct cockpit *cockpit, uint32_t session)
{
    if (roster_find(&cockpit->roster, session))
        arrange_open(cockpit, session, OPEN_HERE);
}

void dialog_open_sessions(struct cockpit *cockpit)
{
    static const struct picker_type type = {"Sessions", "Enter show   Esc close", fill, choose};
    picker_open(cockpit, &type, cockpit->focus);
}
