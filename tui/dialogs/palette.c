#include "tui/cockpit/action.h"
#include "tui/dialogs/picker.h"

static void fill(struct picker *picker)
{
    for (const struct action *action = actions; action->name; action++) {
        AUTO_STRV struct strv keys = {0};
        action_keys(&picker->dialog.cockpit->prefs, action, &keys);
        picker_add(picker, action - actions,
                   xasprintf(" %-14s %-40s %s", action->name, action->help,
                             keys.len ? keys.items[0] : ""));
    }
}

static void choose(struct picker *picker, uint64_t index)
{
    struct cockpit *cockpit = picker->dialog.cockpit;
    dialog_close(cockpit);
    actions[index].run(cockpit, actions[index].argument);
}

void dialog_open_palette(struct cockpit *cockpit)
{
    static const struct picker_type type = {"Commands", "Enter run   Esc close",
                                            "type what you want to do", .fill = fill,
                                            .choose = choose};
    picker_open(cockpit, &type, sizeof(struct picker), 0);
}
