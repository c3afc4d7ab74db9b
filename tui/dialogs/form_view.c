#include "tui/dialogs/form_view.h"

#include <string.h>

#include "backend/base/text.h"

enum {
    TAB_ROWS = 2,
    SHEET_ROWS = 9,
    SHEET_ROWS_TALL = 13,
    TALL_FROM_ROWS = 23,
    NOTE_ROWS = 2,
    TEXT_ROWS_MAX = 200,
    LIMIT_COLS = 24
};

static const char *const page_titles[SETTINGS_PAGES] = {"Session", "Mounts", "Limits",
                                                        "Block rules", "Network"};

enum settings_page form_first_page(const struct form *form)
{
    return form->draft.earlier ? SETTINGS_MOUNTS : SETTINGS_GENERAL;
}

enum question_kind form_question_kind(json_object *question)
{
    int64_t kind = js_int(question, "kind", 0);
    return kind > QUESTION_NONE && kind <= QUESTION_LINKED_GIT ? kind : QUESTION_NONE;
}

bool form_shows_traffic(const struct form *form)
{
    return form->step == STEP_PAGES && form->draft.page == SETTINGS_NETWORK && form->traffic.dialog;
}

static int text_rows(const struct form *self, int cols)
{
    return pen_paragraph((struct pen){.end = cols}, ROLE_TEXT, self->text, TEXT_ROWS_MAX);
}

static int page_rows(const struct dialog *dialog)
{
    int rows = dialog->cockpit->rows;
    bool host_row = hosts_any_far(dialog->cockpit) && rows > TALL_FROM_ROWS;
    return rows >= TALL_FROM_ROWS ? SHEET_ROWS_TALL + host_row : SHEET_ROWS;
}

int form_rows(const struct dialog *dialog, int cols)
{
    const struct form *self = (const struct form *)dialog;
    return self->text ? text_rows(self, cols) + 2 * (self->step >= STEP_SAVE)
                      : TAB_ROWS + page_rows(dialog) + 1 + NOTE_ROWS;
}

const char *form_footer(const struct dialog *dialog)
{
    const struct form *self = (const struct form *)dialog;
    if (self->step == STEP_QUESTION && form_question_kind(self->question) == QUESTION_SIGN_IN)
        return "o own   h host   c copy   Esc cancel";
    if (self->step == STEP_QUESTION || self->step == STEP_RESTART)
        return "y yes   n no   Esc cancel";
    if (self->step == STEP_WAITING || self->step == STEP_LOADING)
        return "Esc close";
    if (self->step != STEP_PAGES)
        return "Enter go on   Esc cancel";
    if (form_shows_traffic(self))
        return traffic_footer(&self->traffic);
    return self->draft.earlier ? "Enter apply   Tab next   PgDn page   Ctrl+S save   Esc cancel"
                               : "Enter start   Tab next   PgDn page   Ctrl+S save   Esc cancel";
}

static void draw_text(struct form *self, struct dialog_body body)
{
    int rows = body.rows - (self->step >= STEP_SAVE),
        needed = text_rows(self, body.pen.end - body.pen.x);
    self->text_fits = needed <= rows && needed < TEXT_ROWS_MAX;
    if (self->step == STEP_QUESTION && !self->text_fits)
        pen_paragraph(body.pen, ROLE_WARN,
                      "This launch has a question that does not fit here. Enlarge the window, or "
                      "launch from the command line.",
                      rows);
    else
        pen_paragraph(body.pen, ROLE_TEXT, self->text, rows);
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + rows);
    pen.raised = true;
    if (self->step == STEP_SAVE) {
        dialog_put_cursor(&self->dialog, field_draw(&self->entry, pen, "the project's file"),
                          pen.y);
    } else if (self->step == STEP_KEY) {
        pen_fill(&pen, ROLE_TEXT, " ");
        pen_printf(&pen, ROLE_MUTED, "%zu characters, not shown", self->entry.text.len);
    }
}

static void draw_tabs(const struct form *self, struct pen pen)
{
    for (enum settings_page page = form_first_page(self); page < SETTINGS_PAGES; page++)
        pen_printf(&pen, page == self->draft.page ? ROLE_BADGE : ROLE_MUTED, " %s ",
                   page_titles[page]);
}

static void draw_use(struct form *self, struct pen pen, int rows)
{
    json_object *session = js_get(self->draft.earlier, "session");
    const struct entry *entry = roster_find(&self->dialog.cockpit->roster, self->session);
    const struct sheet *sheet = &self->draft.sheets[SETTINGS_LIMITS];
    AUTO_STRV struct strv uses = {0};
    if (entry && entry->pids > 0) {
        strv_addf(&uses, "%d.%02d", (int)entry->cpu_percent / 100, (int)entry->cpu_percent % 100);
        strv_take(&uses, roster_size_text(entry->memory));
        strv_addf(&uses, "%d", (int)entry->pids);
    }
    for (int i = sheet->top; entry && i < imin(sheet->count, sheet->top + rows); i++) {
        json_object *limit = js_get(js_get(session, "protections"), sheet->cells[i].type->key);
        struct pen row = pen_at(pen, pen.x + LIMIT_COLS + 2, pen.y + i - sheet->top);
        if (!entry->sandboxed || (limit && !js_bool(limit, "enforced")))
            pen_right(&row, ROLE_WARN, "not enforced", 0);
        else
            pen_right(&row, ROLE_MUTED,
                      js_bool(limit, "live") ? "applies at once" : "needs a restart", 0);
        if (uses.items && (size_t)i < uses.len)
            pen_printf(&row, ROLE_TEXT, "%s in use", uses.items[i]);
    }
}

/* What the page cannot change, because it is the project or comes from a file. */
static void list_fixed(struct form *self, struct strv *lines)
{
    json_object *preview = self->draft.preview, *fixed = js_get(preview, "fixed");
    enum settings_page page = self->draft.page;
    const char *home = self->draft.host->home;
    AUTO_STRV struct strv allowed = {0};
    js_strv(preview, "allow", &allowed);
    if (page == SETTINGS_MOUNTS && js_str(preview, "source", NULL)) {
        AUTO_FREE char *source = roster_abbreviate(js_str(preview, "source", NULL), home);
        strv_addf(lines, "%s is at %s", source, js_str(preview, "target", ""));
    }
    if (page == SETTINGS_NETWORK && allowed.len > 0) {
        AUTO_BUF struct buf hosts = {0};
        strv_quote(&allowed, &hosts);
        strv_addf(lines, "Allowed: %s", buf_str(&hosts));
    }
    js_each(item, fixed) {
        if (page != (js_bool(item, "is_rule") ? SETTINGS_RULES : SETTINGS_MOUNTS))
            continue;
        AUTO_FREE char *what = roster_abbreviate(js_str(item, "value", ""), home);
        strv_addf(lines, "%s%s, from %s", what, js_bool(item, "read_only") ? " (read-only)" : "",
                  js_str(item, "from", ""));
    }
}

/* The folders that what is typed could become; before any typing, the recent ones. */
static bool draw_suggestions(struct form *self, struct pen pen)
{
    struct sheet *sheet = &self->draft.sheets[self->draft.page];
    struct cell *cell = &sheet->cells[sheet->current];
    AUTO_STRV struct strv names = {0}, recents = {0};
    if (cell->type->is_folder && cell->touched)
        strv_append(&names, &cell->completions);
    else if (cell->type->is_folder && self->draft.page == SETTINGS_GENERAL)
        js_strv(self->draft.opening, "recents", &recents);
    for (size_t i = 0; i < recents.len; i++)
        strv_take(&names, roster_abbreviate(recents.items[i], self->draft.host->home));
    for (size_t i = 0; i < names.len && pen.x < pen.end; i++) {
        AUTO_FREE char *name = text_cleaned(names.items[i]);
        pen_printf(&pen, ROLE_TEXT, "%s  ", name);
    }
    return names.len > 0;
}

static void draw_note(struct form *self, struct pen pen, int rows)
{
    struct draft *draft = &self->draft;
    const struct sheet *sheet = &draft->sheets[self->draft.page];
    const char *cause = draft->earlier ? draft_needs_restart(draft) : NULL;
    AUTO_FREE char *problem = text_cleaned(draft->remark    ? draft->remark
                                           : draft->problem ? draft->problem
                                                            : "");
    if (rows > 1 && !cause && draw_suggestions(self, pen)) {
        pen.y++;
        rows--;
    }
    if (*problem) {
        pen_paragraph(pen, ROLE_WARN, problem, rows);
        return;
    }
    if (!draft->preview) {
        pen_printf(&pen, ROLE_MUTED, "Asking %s...", host_name(draft->host));
        return;
    }
    if (cause && rows > 0) {
        struct pen last = pen_at(pen, pen.x, pen.y + --rows);
        pen_printf(&last, ROLE_ACCENT, "%s needs a new container: restart and resume.", cause);
    }
    pen_paragraph(pen, ROLE_MUTED, sheet->cells[sheet->current].type->note, rows);
}

static int tab_rows(int rows)
{
    return rows >= 8 ? TAB_ROWS : rows >= 3;
}

void form_draw(struct dialog *dialog, struct dialog_body body)
{
    struct form *self = (struct form *)dialog;
    struct sheet *sheet = &self->draft.sheets[self->draft.page];
    if (self->step != STEP_PAGES) {
        if (self->text)
            draw_text(self, body);
        return;
    }
    int top = tab_rows(body.rows), notes = body.rows >= 8 ? NOTE_ROWS : body.rows >= 3;
    int rows = imin(page_rows(&self->dialog), body.rows - top - notes);
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + top), narrow = pen;
    if (top > 0)
        draw_tabs(self, body.pen);
    if (form_shows_traffic(self)) {
        traffic_draw(&self->traffic, pen, body.rows - top);
        return;
    }
    narrow.end = self->draft.page == SETTINGS_LIMITS ? imin(pen.end, pen.x + LIMIT_COLS) : pen.end;
    struct vt_cursor cursor = sheet_draw(sheet, narrow, rows);
    if (cursor.visible)
        dialog_put_cursor(dialog, cursor.x, cursor.y);
    if (self->draft.page == SETTINGS_LIMITS)
        draw_use(self, pen, rows);
    AUTO_STRV struct strv fixed = {0};
    list_fixed(self, &fixed);
    for (int i = 0, y = sheet_rows(sheet) + 1; i < (int)fixed.len && y < rows; i++, y++) {
        AUTO_FREE char *line = text_cleaned(fixed.items[i]);
        struct pen row = pen_at(pen, pen.x, pen.y + y);
        pen_tail(&row, ROLE_MUTED, line);
    }
    struct pen gap = pen_at(pen, pen.x, pen.y + rows);
    if (sheet_rows(sheet) > sheet->top + rows && top + rows + notes < body.rows)
        pen_printf(&gap, ROLE_MUTED, "%d more below", sheet_rows(sheet) - sheet->top - rows);
    draw_note(self, pen_at(pen, pen.x, body.pen.y + body.rows - notes), notes);
}

void form_click(struct dialog *dialog, int x, int y)
{
    struct form *self = (struct form *)dialog;
    int top = tab_rows(dialog->inside.rows);
    if (self->step != STEP_PAGES)
        return;
    if (form_shows_traffic(self))
        traffic_click(&self->traffic, y - top);
    else if (sheet_click(&self->draft.sheets[self->draft.page], x, y - top, dialog->inside.cols))
        draft_edited(&self->draft);
    for (enum settings_page page = form_first_page(self);
         y < top && x >= 0 && page < SETTINGS_PAGES; page++) {
        self->draft.page = page;
        x -= (int)strlen(page_titles[page]) + 2;
    }
}
