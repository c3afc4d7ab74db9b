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

#define FOOTER "Enter start   Tab next   Esc cancel"

enum {
    LABEL_COLS = 10,
    NOTE_ROWS = 2,
    QUESTION_ROWS_MAX = 200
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
    bool touched[ROWS];       /* a choice that was left alone follows the configuration */
    struct err problem;       /* its text is empty when there is none */
    struct wish answers;      /* what was confirmed for the launch that is under way */
    struct question question; /* while there is one, it is shown in place of the rows */
    bool question_fits;
};

static const char *value_of(struct launch *self, enum row row)
{
    const struct strv *choices = &self->choices[row];
    return choices->len ? choices->items[self->chosen[row]] : field_text(&self->fields[row]);
}

static void read_wish(struct launch *self, struct wish *wish)
{
    const char *command = value_of(self, ROW_COMMAND), *folder = value_of(self, ROW_FOLDER);
    wish->agent = *command ? NULL : value_of(self, ROW_AGENT);
    wish->dir = *folder ? folder : NULL;
    if (*command)
        strv_add_all(&wish->args, "sh", "-c", command);
    strv_append(&wish->settings, &self->answers.settings);
    strv_append(&wish->confirmed, &self->answers.confirmed);
    for (enum row row = 0; row < ROWS; row++)
        if (row_types[row].setting && *value_of(self, row) &&
            (self->choices[row].len == 0 || self->touched[row]))
            strv_setenv(&wish->settings, row_types[row].setting, value_of(self, row));
}

static void follow_configuration(struct launch *self, enum row row, const struct spec *spec)
{
    AUTO_FREE char *value = spec_get(spec, row_types[row].setting);
    struct strv *choices = &self->choices[row];
    if (!strv_has(choices, value))
        strv_add(choices, value);
    for (self->chosen[row] = 0; strcmp(value_of(self, row), value) != 0;)
        self->chosen[row]++;
}

static bool make_plan(struct launch *self, struct wish *wish, struct plan *plan)
{
    const struct cockpit *cockpit = self->dialog.cockpit;
    read_wish(self, wish);
    bool ok = plan_make(cockpit->paths, wish, plan, &self->problem);
    for (enum row row = 0; row < ROWS; row++)
        if (row_types[row].setting && self->choices[row].len > 0 && !self->touched[row])
            follow_configuration(self, row, &plan->spec);
    if (ok || plan->question.kind != QUESTION_NONE)
        self->problem.text[0] = '\0';
    return ok && (!plan->spec.name || !roster_find_name(&cockpit->roster, plan->spec.name) ||
                  fail(&self->problem, "a session named %s already exists", plan->spec.name));
}

static void check(struct launch *self)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_PREVIEW};
    CLEANUP(plan_free) struct plan plan = {0};
    wish_free(&self->answers);
    if (make_plan(self, &wish, &plan) && plan.notes.len > 0)
        fail(&self->problem, "%s", plan.notes.items[0]);
}

static void show_question(struct launch *self, struct question *question)
{
    question_free(&self->question);
    self->question = *question;
    self->question_fits = false;
    *question = (struct question){0};
    self->dialog.footer = self->question.kind == QUESTION_NONE ? FOOTER
                          : self->question.kind == QUESTION_SIGN_IN
                              ? "o own   h host   c copy   Esc cancel"
                              : "y yes   n no   Esc cancel";
}

static void submit(struct launch *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH};
    CLEANUP(plan_free) struct plan plan = {0};
    if (!make_plan(self, &wish, &plan) ||
        !plan_commit(cockpit->paths, &wish, &plan, &self->problem)) {
        show_question(self, &plan.question);
        return;
    }
    remote_start(cockpit, plan_request(&plan), self->where);
    dialog_close(cockpit);
}

/* Nobody agrees to what they could not read. */
static void answer_question(struct launch *self, const struct vt_key *key)
{
    const struct answer *answer = question_answers(&self->question);
    while (answer->word && !key_is(key, (char[]){*answer->word, '\0'}))
        answer++;
    if (!answer->word || (!answer->cancels && !self->question_fits))
        return;
    if (!answer->cancels && question_settle(self->dialog.cockpit->paths, &self->question, answer,
                                            &self->answers, &self->problem)) {
        submit(self);
        return;
    }
    wish_free(&self->answers);
    show_question(self, &(struct question){0});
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
    if (self->question.kind != QUESTION_NONE) {
        answer_question(self, key);
        return;
    }
    self->touched[self->row] |= key_is(key, "Right Space Left");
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
    if (self->choices[self->row].len > 0 || self->question.kind != QUESTION_NONE)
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
    if (self->question.kind != QUESTION_NONE)
        return;
    if (self->top + y == (int)self->row && self->choices[self->row].len > 0)
        on_key(dialog, &(struct vt_key){.code = VT_KEY_RIGHT});
    else if (self->top + y < ROWS)
        self->row = self->top + y;
}

static int rows(const struct dialog *dialog, int cols)
{
    const char *question = ((const struct launch *)dialog)->question.text;
    return question
               ? pen_paragraph((struct pen){.end = cols}, ROLE_TEXT, question, QUESTION_ROWS_MAX)
               : ROWS + 1 + NOTE_ROWS;
}

static void draw_question(struct launch *self, struct dialog_body body)
{
    int needed = rows(&self->dialog, body.pen.end - body.pen.x);
    self->question_fits = needed <= body.rows && needed < QUESTION_ROWS_MAX;
    pen_paragraph(body.pen, self->question_fits ? ROLE_TEXT : ROLE_WARN,
                  self->question_fits
                      ? self->question.text
                      : "This launch has a question that does not fit here. Enlarge "
                        "the window, or launch from the command line.",
                  body.rows);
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
    bool risky = row == ROW_SANDBOX && strcmp(value_of(self, row), "required") != 0;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_printf(&pen, ROLE_MUTED, "%s ", pen.symbols->left);
    pen_text(&pen, risky ? ROLE_BAD : ROLE_TEXT, value_of(self, row));
    pen_printf(&pen, ROLE_MUTED, " %s", pen.symbols->right);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct launch *self = (struct launch *)dialog;
    if (self->question.kind != QUESTION_NONE) {
        draw_question(self, body);
        return;
    }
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
    wish_free(&self->answers);
    question_free(&self->question);
}

void dialog_open_launch(struct cockpit *cockpit, enum opening where)
{
    static const struct dialog_type type = {60, rows, draw, on_key, on_paste, on_click, release};
    struct launch *self = dialog_open(cockpit, &type, sizeof *self, "New session", FOOTER);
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
