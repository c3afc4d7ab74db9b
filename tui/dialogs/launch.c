/* The dialog for a new session. It makes the same wish as the command line, checked as it is typed.
 */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "backend/config/agent.h"
#include "backend/config/plan.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

enum {
    LABEL_COLS = 10,
    NOTE_ROWS = 2
};

enum row {
    ROW_AGENT,
    ROW_FOLDER,
    ROW_NAME,
    ROW_COMMAND,
    ROW_IMAGE,
    ROW_SANDBOX,
    ROW_NETWORK,
    ROWS
};

static const struct row_type {
    const char *label, *setting, *placeholder, *note;
    const char *choices[4];
} row_types[ROWS] = {
    {"Agent", .note = "Left and Right choose."},
    {"Folder", .placeholder = "the current folder", .note = "Right, at the end, completes."},
    {"Name", "name", "from the agent and the folder", .note = ""},
    {"Command", .placeholder = "the agent's own", .note = "Run by sh, in place of the agent."},
    {"Image", "image", "the agent's own", .note = "Any image that podman has or can pull."},
    {"Sandbox",
     "sandbox",
     .note = "off runs on the host, with all your rights.",
     {"required", "off"}},
    {"Network", "network", .note = "auto is open where the host can provide it.", {"auto", "off"}},
};

struct launch {
    struct dialog dialog;
    enum opening where;
    enum row row;
    int top;
    struct field fields[ROWS];
    struct strv choices[ROWS];
    size_t chosen[ROWS];
    struct err problem; /* its text is empty when there is none */
};

static const char *value_of(struct launch *self, enum row row)
{
    const struct strv *choices = &self->choices[row];
    return choices->len ? choices->items[self->chosen[row]] : field_text(&self->fields[row]);
}

static bool make_plan(struct launch *self, struct plan *plan)
{
    const struct cockpit *cockpit = self->dialog.cockpit;
    const char *command = value_of(self, ROW_COMMAND), *folder = value_of(self, ROW_FOLDER);
    CLEANUP(wish_free)
    struct wish wish = {.agent = *command ? NULL : value_of(self, ROW_AGENT),
                        .dir = *folder ? folder : NULL};
    if (*command)
        strv_add_all(&wish.args, "sh", "-c", command);
    for (enum row row = 0; row < ROWS; row++)
        if (row_types[row].setting && *value_of(self, row) &&
            (self->choices[row].len == 0 || self->chosen[row] > 0))
            strv_setenv(&wish.settings, row_types[row].setting, value_of(self, row));
    self->problem.text[0] = '\0';
    if (!plan_make(cockpit->paths, &wish, plan, &self->problem))
        return false;
    return !plan->spec.name || !roster_find_name(&cockpit->roster, plan->spec.name) ||
           fail(&self->problem, "a session named %s already exists", plan->spec.name);
}

static void check(struct launch *self)
{
    CLEANUP(plan_free) struct plan plan = {0};
    make_plan(self, &plan);
}

static void submit(struct launch *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    CLEANUP(plan_free) struct plan plan = {0};
    if (!make_plan(self, &plan))
        return;
    remote_start(cockpit, plan_request(&plan), self->where);
    dialog_close(cockpit);
}

/* Adds as much as all the folders that begin this way have in common. */
static void complete_folder(struct launch *self)
{
    struct field *field = &self->fields[ROW_FOLDER];
    AUTO_FREE char *path = paths_expand(self->dialog.cockpit->paths, ".", field_text(field));
    AUTO_BUF struct buf pattern = {0};
    for (const char *c = path; *c; c++)
        buf_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buf_puts(&pattern, "*/");
    glob_t found;
    if (glob(buf_str(&pattern), 0, NULL, &found) != 0)
        return;
    const char *first = found.gl_pathv[0];
    size_t common = strlen(first);
    for (size_t i = 1; i < found.gl_pathc; i++)
        while (strncmp(first, found.gl_pathv[i], common) != 0)
            common--;
    common -= text_partial_tail(first, common);
    if (common > strlen(path) && strncmp(first, path, strlen(path)) == 0)
        field_insert(field, first + strlen(path), common - strlen(path));
    globfree(&found);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct launch *self = (struct launch *)dialog;
    struct field *field = &self->fields[self->row];
    size_t choices = self->choices[self->row].len;
    int step = key_is(key, "Down Tab C-n") - key_is(key, "Up S-Tab C-p");
    if (key_is(key, "Enter")) {
        submit(self);
        return;
    }
    if (step)
        self->row = (self->row + ROWS + step) % ROWS;
    else if (choices)
        self->chosen[self->row] =
            (self->chosen[self->row] + choices + key_is(key, "Right Space") - key_is(key, "Left")) %
            choices;
    else if (self->row == ROW_FOLDER && key_is(key, "Right") && field->cursor == field->text.len)
        complete_folder(self);
    else
        field_key(field, key);
    check(self);
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct launch *self = (struct launch *)dialog;
    if (self->choices[self->row].len > 0)
        return;
    if (field_insert(&self->fields[self->row], text, len))
        check(self);
    else
        fail(&self->problem, "nothing was pasted: a field holds up to %d bytes", FIELD_MAX);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct launch *self = (struct launch *)dialog;
    (void)x;
    if (self->top + y == (int)self->row && self->choices[self->row].len > 0)
        on_key(dialog, &(struct vt_key){.code = VT_KEY_RIGHT});
    else if (self->top + y < ROWS)
        self->row = self->top + y;
}

static int rows(const struct dialog *dialog, int cols)
{
    (void)dialog, (void)cols;
    return ROWS + 1 + NOTE_ROWS;
}

static void draw_row(struct launch *self, enum row row, struct pen pen)
{
    bool current = row == self->row;
    pen_printf(&pen, current ? ROLE_ACCENT : ROLE_MUTED, "%-*s",
               imin(LABEL_COLS, (pen.end - pen.x) / 2), row_types[row].label);
    pen.raised = current;
    if (self->choices[row].len == 0) {
        int x = field_draw(&self->fields[row], pen, row_types[row].placeholder);
        if (current)
            dialog_put_cursor(&self->dialog, x, pen.y);
        return;
    }
    bool risky = row == ROW_SANDBOX && self->chosen[row] > 0;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_printf(&pen, ROLE_MUTED, "%s ", pen.symbols->left);
    pen_text(&pen, risky ? ROLE_BAD : ROLE_TEXT, value_of(self, row));
    pen_printf(&pen, ROLE_MUTED, " %s", pen.symbols->right);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct launch *self = (struct launch *)dialog;
    int shown = iclamp(body.rows - 1, 1, ROWS);
    int note = shown + (body.rows > shown + 1);
    self->top = iclamp(iclamp(self->top, (int)self->row - shown + 1, self->row), 0, ROWS - shown);
    for (int i = 0; i < shown; i++)
        draw_row(self, self->top + i, pen_at(body.pen, body.pen.x, body.pen.y + i));
    AUTO_FREE char *problem = text_cleaned(self->problem.text);
    pen_paragraph(pen_at(body.pen, body.pen.x, body.pen.y + note),
                  *problem ? ROLE_WARN : ROLE_MUTED, *problem ? problem : row_types[self->row].note,
                  body.rows - note);
}

static void release(struct dialog *dialog)
{
    struct launch *self = (struct launch *)dialog;
    for (enum row row = 0; row < ROWS; row++) {
        field_free(&self->fields[row]);
        strv_free(&self->choices[row]);
    }
}

void dialog_open_launch(struct cockpit *cockpit, enum opening where)
{
    static const struct dialog_type type = {60, rows, draw, on_key, on_paste, on_click, release};
    struct launch *self = dialog_open(cockpit, &type, sizeof *self, "New session",
                                      "Enter start   Tab next   Esc cancel");
    const struct entry *like = cockpit_focused(cockpit);
    struct strv *agents = &self->choices[ROW_AGENT];
    self->where = where;
    agent_names(cockpit->paths, agents);
    for (enum row row = 0; row < ROWS; row++)
        strv_extend(&self->choices[row], row_types[row].choices);
    const char *agent = like && strv_has(agents, like->agent) ? like->agent : AGENT_PLAIN;
    for (size_t i = 0; i < agents->len; i++)
        if (strcmp(agents->items[i], agent) == 0)
            self->chosen[ROW_AGENT] = i;
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    AUTO_FREE char *folder = roster_abbreviate(like  ? like->dir
                                               : cwd ? cwd
                                                     : "",
                                               cockpit->paths->home);
    field_set(&self->fields[ROW_FOLDER], folder);
    check(self);
}
