/* The review's picture: a heading, the files beside the diff, and a message or a field. */
#include <string.h>

#include "backend/base/text.h"
#include "tui/dialogs/review.h"

enum {
    HEADING_ROWS = 2,
    LIST_FROM_COLS = 90,
    LIST_MAX_COLS = 40,
    MESSAGE_ROWS_MAX = 10,
    TAB_COLS = 4,
    LINE_BYTES_MAX = 16384
};

static void draw_counts(struct pen *pen, int added, int removed)
{
    AUTO_FREE char *plus = xasprintf(" +%d", added), *minus = xasprintf(" -%d", removed);
    if (removed > 0)
        pen_right(pen, ROLE_BAD, minus, 8);
    if (added > 0)
        pen_right(pen, ROLE_GOOD, plus, 8);
}

static void draw_status(struct pen *pen, char status)
{
    pen_printf(pen,
               status == 'A'   ? ROLE_GOOD
               : status == 'D' ? ROLE_BAD
                               : ROLE_WARN,
               "%c ", status);
}

static void draw_heading(const struct review *self, struct pen pen)
{
    const struct patch *patch = &self->patch;
    const struct entry *entry = roster_find_name(&self->dialog.cockpit->roster, self->label);
    int added = 0, removed = 0;
    for (int i = 0; i < patch->file_count; i++) {
        added += patch->files[i].added;
        removed += patch->files[i].removed;
    }
    AUTO_FREE char *files =
        xasprintf(" %d file%s", patch->file_count, patch->file_count == 1 ? "" : "s");
    draw_counts(&pen, added, removed);
    pen_right(&pen, ROLE_MUTED, files, 0);
    if (!entry)
        return;
    pen_text(&pen, ROLE_STRONG, entry->branch);
    pen_printf(&pen, ROLE_MUTED, " from %.8s, %d commit%s%s", entry->work.base, entry->work.commits,
               entry->work.commits == 1 ? "" : "s",
               entry->work.uncommitted ? " and uncommitted changes" : "");
    if (*entry->work.merged_into)
        pen_printf(&pen, ROLE_GOOD, ", merged into %s", entry->work.merged_into);
}

static void draw_list(struct review *self, struct pen top)
{
    const struct patch *patch = &self->patch;
    int chosen = patch->lines[self->line].file;
    self->list_top = iclamp(iclamp(self->list_top, chosen - self->rows + 1, chosen), 0,
                            patch->file_count - self->rows);
    for (int y = 0; y < self->rows; y++) {
        struct pen pen = pen_at(top, top.x, top.y + y);
        pen.end = top.x + self->list_cols - 1;
        pen_right(&pen, ROLE_LINE, pen.symbols->down, 0);
        pen.end--;
        if (self->list_top + y >= patch->file_count)
            continue;
        const struct patch_file *file = &patch->files[self->list_top + y];
        pen.raised = self->list_top + y == chosen;
        pen_fill(&pen, ROLE_TEXT, " ");
        draw_counts(&pen, file->added, file->removed);
        draw_status(&pen, file->status);
        pen_tail(&pen, ROLE_TEXT, file->path);
    }
}

/* With spaces for tabs, and without its first `skip` characters. The caller frees it. */
static char *displayable(const char *text, int skip)
{
    AUTO_BUF struct buf clean = {0};
    struct buf shown = {0};
    size_t len = strnlen(text, LINE_BYTES_MAX);
    text_clean(text, len - (len > 0 && text[len - 1] == '\r'), "\t", &clean);
    int column = 0;
    for (const char *c = buf_str(&clean); *c; c++) {
        int cells = *c == '\t' ? TAB_COLS - column % TAB_COLS : 1;
        while (cells-- > 0) {
            column += (*c & 0xc0) != 0x80;
            if (column > skip)
                buf_u8(&shown, *c == '\t' ? ' ' : *c);
        }
    }
    return buf_take(&shown);
}

static void draw_line(const struct review *self, const struct patch_line *line, struct pen pen)
{
    static const enum role roles[] = {
        [LINE_FILE] = ROLE_STRONG, [LINE_NOTE] = ROLE_MUTED,  [LINE_HUNK] = ROLE_ACCENT,
        [LINE_ADDED] = ROLE_GOOD,  [LINE_REMOVED] = ROLE_BAD, [LINE_SAME] = ROLE_TEXT};
    const struct patch_file *file = &self->patch.files[line->file];
    bool is_code = line->kind > LINE_HUNK && *line->text;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_text(&pen, ROLE_ACCENT, pen.raised ? pen.symbols->mark : " ");
    if (line->kind == LINE_FILE) {
        draw_counts(&pen, file->added, file->removed);
        draw_status(&pen, file->status);
        pen_tail(&pen, ROLE_STRONG, file->path);
        pen_text(&pen, ROLE_LINE, pen.x < pen.end ? " " : "");
        pen_fill(&pen, ROLE_LINE, pen.symbols->across);
        return;
    }
    AUTO_FREE char *text = displayable(line->text + is_code, is_code ? self->left : 0);
    if (is_code) {
        pen_printf(&pen, ROLE_MUTED, "%4d ", line->number);
        pen_printf(&pen, roles[line->kind], "%s ",
                   line->kind == LINE_ADDED     ? "+"
                   : line->kind == LINE_REMOVED ? "-"
                                                : " ");
    } else {
        pen_text(&pen, ROLE_MUTED, "     ");
    }
    pen_text(&pen, roles[line->kind], text);
}

static void draw_patch(struct review *self, struct pen top)
{
    const struct patch *patch = &self->patch;
    int cols = top.end - top.x;
    self->list_cols = cols >= LIST_FROM_COLS ? imin(cols / 4, LIST_MAX_COLS) : 0;
    self->top = iclamp(iclamp(self->top, self->line - self->rows + 1, self->line), 0,
                       patch->line_count - self->rows);
    if (self->list_cols > 0)
        draw_list(self, top);
    for (int y = 0; y < self->rows && self->top + y < patch->line_count; y++) {
        struct pen pen = pen_at(top, top.x + self->list_cols, top.y + y);
        pen.raised = self->top + y == self->line;
        draw_line(self, &patch->lines[self->top + y], pen);
    }
}

static void draw_field(struct review *self, struct pen pen)
{
    bool commenting = self->step == REVIEW_COMMENT;
    pen_text(&pen, ROLE_STRONG,
             commenting     ? "Comment "
             : self->squash ? "Squash into "
                            : "Merge into ");
    pen.raised = true;
    int x = commenting ? field_draw(&self->entry, pen, "on the chosen line")
                       : field_draw(&self->target, pen, "a branch");
    dialog_put_cursor(&self->dialog, x, pen.y);
}

/* Returns how many rows it took. */
static int draw_bottom(struct review *self, struct dialog_body body)
{
    const struct pen pen = body.pen;
    int typing = self->step == REVIEW_COMMENT || self->step == REVIEW_TARGET;
    int most = imin(MESSAGE_ROWS_MAX, body.rows - typing), end = pen.y + body.rows;
    int said = self->message && most > 0 ? pen_paragraph((struct pen){.end = pen.end - pen.x},
                                                         ROLE_TEXT, self->message, most)
                                         : 0;
    if (said > 0)
        pen_paragraph(pen_at(pen, pen.x, end - typing - said), self->message_role, self->message,
                      said);
    if (typing)
        draw_field(self, pen_at(pen, pen.x, end - 1));
    struct pen rule = pen_at(pen, pen.x, end - typing - said - 1);
    if (said + typing == 0 || rule.y < pen.y)
        return said + typing;
    pen_fill(&rule, ROLE_LINE, pen.symbols->across);
    return said + typing + 1;
}

void review_draw(struct dialog *dialog, struct dialog_body body)
{
    struct review *self = (struct review *)dialog;
    self->rows = body.rows - draw_bottom(self, body) - HEADING_ROWS;
    if (self->rows < 1)
        return;
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + 1);
    draw_heading(self, body.pen);
    pen_fill(&pen, ROLE_LINE, pen.symbols->across);
    pen.y++;
    if (self->patch.line_count > 0)
        draw_patch(self, pen);
    else if (self->loaded)
        pen_text(&pen, ROLE_MUTED, "Nothing has changed yet.");
}
