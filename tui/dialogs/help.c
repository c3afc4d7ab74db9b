#include "tui/cockpit/action.h"
#include "tui/dialogs/dialog.h"

enum {
    INTRO_ROWS = 3,
    KEY_COLS = 10
};

struct help {
    struct dialog dialog;
    int scroll;
};

static int rows(const struct dialog *dialog, int cols)
{
    int count = INTRO_ROWS;
    (void)dialog, (void)cols;
    for (const struct action *action = actions; action->keys; action++)
        count += action->label != NULL;
    return count;
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    static const char *const intro[INTRO_ROWS] = {"Press " PREFIX_LABEL
                                                  " or Alt+g, then one of these.",
                                                  "Pressed twice, it goes to the pane.", ""};
    struct help *help = (struct help *)dialog;
    const struct action *action = actions;
    int total = rows(dialog, 0);
    help->scroll = iclamp(help->scroll, 0, total - body.rows);
    for (int i = 0; i < imin(total, help->scroll + body.rows); i++) {
        struct pen row = pen_at(body.pen, body.pen.x, body.pen.y + i - help->scroll);
        while (i >= INTRO_ROWS && !action->label)
            action++;
        if (i >= help->scroll && i < INTRO_ROWS) {
            pen_text(&row, ROLE_MUTED, intro[i]);
        } else if (i >= help->scroll) {
            pen_printf(&row, ROLE_ACCENT, "%-*s", KEY_COLS, action->label);
            pen_text(&row, ROLE_TEXT, action->help);
        }
        action += i >= INTRO_ROWS;
    }
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct help *help = (struct help *)dialog;
    if (key_is(key, "Down j PageDown Space"))
        help->scroll += key_is(key, "Down j") ? 1 : dialog->inside.rows;
    else if (key_is(key, "Up k PageUp"))
        help->scroll -= key_is(key, "PageUp") ? dialog->inside.rows : 1;
    else if (key_is(key, "q ? Enter"))
        dialog_close(dialog->cockpit);
}

void dialog_open_help(struct cockpit *cockpit)
{
    static const struct dialog_type type = {46, rows, draw, .key = on_key};
    dialog_open(cockpit, &type, sizeof(struct help), "Help: keys", "Up/Down scroll   Esc close");
}
