#include "backend/base/text.h"
#include "tui/cockpit/action.h"
#include "tui/dialogs/dialog.h"

enum {
    INTRO_ROWS = 2,
    KEY_COLS = 10,
    COLUMN_COLS = 48
};

struct help {
    struct dialog dialog;
    int scroll;
};

/* The nine that go to a session by number share a line. */
static bool is_listed(const struct action *action)
{
    return !text_starts(action->name, "session-") || action->argument == 1;
}

static int count_lines(void)
{
    int count = -1;
    for (const struct action *action = actions; action->name; action++)
        count += is_listed(action) + 2 * (action->heading != NULL);
    return count;
}

static int rows(const struct dialog *dialog, int cols)
{
    int columns = imax(1, cols / COLUMN_COLS);
    (void)dialog;
    return INTRO_ROWS + (count_lines() + columns - 1) / columns;
}

static void draw_action(const struct prefs *prefs, const struct action *action, struct pen pen)
{
    AUTO_STRV struct strv keys = {0};
    AUTO_BUF struct buf label = {0};
    bool numbered = text_starts(action->name, "session-");
    action_keys(prefs, action, &keys);
    for (size_t i = 0; i < keys.len; i++)
        buf_printf(&label, "%s%s ", keys.items[i], numbered ? "-9" : "");
    pen_printf(&pen, ROLE_ACCENT, "%-*s", KEY_COLS, buf_str(&label));
    pen_text(&pen, ROLE_TEXT, numbered ? "Go to a session by number" : action->help);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct help *help = (struct help *)dialog;
    int height = imax(1, rows(dialog, dialog->inside.cols) - INTRO_ROWS), line = -1;
    int intro = body.rows > 2 * INTRO_ROWS ? INTRO_ROWS : 0;
    struct pen pen = body.pen;
    if (intro)
        pen_printf(&pen, ROLE_MUTED, "Press %s, then one of these. Twice, it goes to the pane.",
                   cockpit_prefix(dialog->cockpit));
    help->scroll = iclamp(help->scroll, 0, height + intro - body.rows);
    for (const struct action *action = actions; action->name; action++) {
        for (int part = action->heading ? -2 : 0; part < is_listed(action); part++, line++) {
            int y = intro + imax(line, 0) % height - help->scroll;
            pen = pen_at(body.pen, body.pen.x + line / height * COLUMN_COLS, body.pen.y + y);
            pen.end = imin(pen.end, pen.x + COLUMN_COLS - 1);
            if (part == -2 || y < intro || y >= body.rows)
                continue;
            if (part == -1)
                pen_text(&pen, ROLE_STRONG, action->heading);
            else
                draw_action(&dialog->cockpit->prefs, action, pen);
        }
    }
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct help *help = (struct help *)dialog;
    if (key_is(key, "Down j PageDown Space"))
        help->scroll += key_is(key, "Down j") ? 1 : dialog->inside.rows - INTRO_ROWS;
    else if (key_is(key, "Up k PageUp"))
        help->scroll -= key_is(key, "PageUp") ? dialog->inside.rows - INTRO_ROWS : 1;
    else if (key_is(key, "q ? Enter"))
        dialog_close(dialog->cockpit);
}

void dialog_open_help(struct cockpit *cockpit)
{
    static const struct dialog_type type = {2 * COLUMN_COLS, rows, draw, .key = on_key};
    dialog_open(cockpit, &type, sizeof(struct help), "Help: keys",
                "Down more   Up back   Esc close");
}
