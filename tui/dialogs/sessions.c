/* The switcher, which also fills a new split. */
#include "tui/cockpit/arrange.h"
#include "tui/dialogs/picker.h"

enum {
    AGENT_COLS_MAX = 24
};

struct switcher {
    struct picker picker;
    enum opening where;
};

static void fill(struct picker *picker)
{
    const struct cockpit *cockpit = picker->dialog.cockpit;
    const struct entry *first = cockpit->roster.entries, *end = first + cockpit->roster.count;
    bool splitting = ((struct switcher *)picker)->where != OPEN_HERE;
    int name_cols = 0, agent_cols = 0;
    for (const struct entry *e = first; e < end; e++) {
        name_cols = imax(name_cols, draw_width(e->name));
        agent_cols = iclamp(draw_width(e->agent), agent_cols, AGENT_COLS_MAX);
    }
    for (const struct entry *e = first; e < end; e++)
        if (!splitting || !tree_find(cockpit->tab->tree, e->id))
            picker_add(picker, e->id,
                       xasprintf("%2td  %-*s  %-*s  %-10s %s%s %s", e - first + 1, name_cols,
                                 e->name, agent_cols, e->agent, e->stale ? "stale" : e->state_text,
                                 e->sandboxed || e->unheard ? "" : "host  ", e->folder, e->branch));
    if (splitting || first == end)
        picker_add(picker, 0, xstrdup(" +  A new session"));
}

static void choose(struct picker *picker, uint64_t session)
{
    struct cockpit *cockpit = picker->dialog.cockpit;
    enum opening where = ((struct switcher *)picker)->where;
    dialog_close(cockpit);
    if (session == 0)
        dialog_open_launch(cockpit, where);
    else if (roster_find(&cockpit->roster, session))
        arrange_open(cockpit, session, where);
}

void dialog_open_sessions(struct cockpit *cockpit, enum opening where)
{
    static const struct picker_type type = {"Sessions", "Enter show   Esc close", "type to narrow",
                                            .fill = fill, .choose = choose};
    struct switcher *self = picker_open(cockpit, &type, sizeof *self, cockpit->tab->focus);
    self->where = where;
    picker_refill(&self->picker);
}
