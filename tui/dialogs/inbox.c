/* All that waits, sessions and their questions, with a live preview of one that can be answered. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/text.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

#define FOOTER "Enter go there   y approve   n refuse   1 to 9 pick   r reply   Esc close"

enum {
    LIST_ROWS = 6,
    PREVIEW_ROWS = 14,
    QUESTION_ROWS = 8,
    PREVIEW_MAX = 1 << 16, /* bytes, from the end of the screen */
    REFRESH_MS = 400,
    PAUSE_MS = 800 /* longer than a keyboard waits before it repeats a key */
};

struct inbox {
    struct dialog dialog;
    uint64_t chosen;
    int64_t question; /* of that session; 0 for the session itself */
    char footer[128];
    uint64_t previewed; /* only what has been shown can be answered */
    struct strv preview;
    json_object *status; /* of the previewed session's agent */
    struct timer *timer;
    struct field reply;
    bool replying;
    bool answered;         /* by the user, so the next question is chosen once this one has gone */
    int answered_index;    /* where it was in the list */
    uint64_t paused_until; /* no answer is taken before then */
    int top;
    int diff_top, diff_rows; /* of a held change: the first row on show, and how many fit */
};

static int chosen_index(const struct inbox *self, const struct inbox_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].entry->id == self->chosen &&
            js_int(items[i].question, "id", 0) == self->question)
            return (int)i;
    return -1;
}

static void choose(struct inbox *self, const struct inbox_item *item)
{
    self->chosen = item->entry->id;
    self->question = js_int(item->question, "id", 0);
    self->previewed = 0;
    self->diff_top = 0;
    self->answered = false;
    self->paused_until = 0;
}

/* The key that gave the answer may still be down, and most terminals do not tell us so. */
static void choose_next_question(struct inbox *self, const struct inbox_item *items, size_t count)
{
    if (!self->answered || chosen_index(self, items, count) >= 0)
        return;
    self->answered = false;
    for (size_t i = 0; i < count; i++) {
        const struct inbox_item *item = &items[(zmin(self->answered_index, count) + i) % count];
        if (!item->question)
            continue;
        choose(self, item);
        self->paused_until = clock_boot_ms() + PAUSE_MS;
        hosts_forget(self->dialog.cockpit, self);
        timer_start(self->timer, 0);
        return;
    }
}

static bool is_paused(const struct inbox *self)
{
    return clock_boot_ms() < self->paused_until;
}

static bool has_diff(json_object *question)
{
    return strcmp(js_str(question, "kind", ""), "change") == 0;
}

static void on_status(void *context, json_object *reply)
{
    struct inbox *self = context;
    json_object_put(self->status);
    self->status = json_object_get(js_get(reply, "status"));
}

static void on_preview(void *context, json_object *reply)
{
    struct inbox *self = context;
    struct buf *text = host_text(host_of(self->dialog.cockpit, self->chosen));
    strv_free(&self->preview);
    buf_drop(text, text->len - zmin(text->len, PREVIEW_MAX));
    for (char *rest = buf_str(text), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            strv_take(&self->preview, text_cleaned(line));
    text->len = 0;
    self->previewed = js_get(reply, "session") ? self->chosen : 0;
    self->dialog.cockpit->chrome_stale = true;
    timer_start(self->timer, REFRESH_MS);
}

/* Only the user's keys move the choice, so that one meant for a session cannot answer another. */
static void renew(void *context)
{
    struct inbox *self = context;
    struct cockpit *cockpit = self->dialog.cockpit;
    size_t count;
    AUTO_FREE struct inbox_item *items = roster_inbox(&cockpit->roster, &count);
    if (!self->chosen && count > 0)
        choose(self, items);
    hosts_forget(cockpit, self);
    if (chosen_index(self, items, count) < 0) {
        timer_start(self->timer, REFRESH_MS);
        return;
    }
    remote_send(cockpit, self->chosen, remote_request("inspect", self->chosen), on_status, self);
    remote_send(cockpit, self->chosen, remote_request("capture", self->chosen), on_preview, self);
}

static int rows(const struct dialog *dialog, int cols)
{
    size_t count;
    free(roster_inbox(&dialog->cockpit->roster, &count));
    (void)cols;
    return count || ((const struct inbox *)dialog)->replying
               ? imin((int)count, LIST_ROWS) + 1 + PREVIEW_ROWS
               : 1;
}

static void draw_item(const struct inbox_item *item, struct pen pen)
{
    struct entry shown = *item->entry;
    AUTO_FREE char *text = text_cleaned(js_str(item->question, "text", shown.detail));
    if (item->question) {
        shown.state = STATE_BLOCKED;
        shown.state_text = js_bool(item->question, "waiting") ? "asks" : "asked";
        shown.since = js_int(item->question, "asked_ms", 0);
    }
    AUTO_FREE char *age = entry_age(&shown, clock_wall_ms());
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_right(&pen, ROLE_MUTED, age, 0);
    pen_text(&pen, ROLE_ACCENT, pen.raised ? "> " : "  ");
    pen_printf(&pen, draw_state_role(shown.state, 0), "%s %-8s", pen.symbols->states[shown.state],
               shown.state_text);
    pen_printf(&pen, ROLE_STRONG, "%-16s ", shown.name);
    pen_printf(&pen, ROLE_TEXT, "%s ", text);
}

/* Returns the rows that it took. */
static int draw_question(const struct inbox_item *item, struct pen pen, int rows)
{
    json_object *question = item->question;
    bool lapsed =
        !js_bool(question, "waiting") && strcmp(js_str(question, "kind", ""), "presets") != 0;
    AUTO_FREE char *line = text_cleaned(js_str(question, "text", ""));
    AUTO_FREE char *detail = text_cleaned(js_str(question, "detail", ""));
    AUTO_FREE char *more =
        xasprintf("%s%s%s", detail, *detail && lapsed ? "\n" : "",
                  lapsed ? "Nothing waits any more. Your answer holds for the next try." : "");
    int used = pen_paragraph(pen, ROLE_STRONG, line, rows);
    if (*more)
        used += pen_paragraph(pen_at(pen, pen.x, pen.y + used), ROLE_TEXT, more, rows - used);
    return imin(used + 1, rows);
}

/* Long lines are folded, since what is cut off could be what matters. Returns the rows in all. */
static int draw_diff(const char *diff, struct pen pen, int top, int rows)
{
    int row = 0;
    for (const char *line = diff; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        enum role role = *line == '+'   ? ROLE_GOOD
                         : *line == '-' ? ROLE_BAD
                         : *line == '@' ? ROLE_MUTED
                                        : ROLE_TEXT;
        AUTO_FREE char *raw = xstrndup(line, strcspn(line, "\n"));
        for (char *tab = raw; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        AUTO_FREE char *clean = text_cleaned(raw);
        const char *rest = clean;
        do {
            /* No character is wider than it has bytes. */
            size_t len = strnlen(rest, imax(4, pen.end - pen.x));
            len -= rest[len] ? text_partial_tail(rest, len) : 0;
            AUTO_FREE char *part = xstrndup(rest, len);
            struct pen at = pen_at(pen, pen.x, pen.y + row - top);
            if (row >= top && row < top + rows)
                pen_text(&at, role, part);
            rest += len;
            row++;
        } while (*rest);
    }
    return row;
}

static void draw_change(struct inbox *self, json_object *question, struct pen pen, int rows)
{
    const char *diff = js_str(question, "detail", "");
    int total = draw_diff(diff, pen, 0, 0);
    self->diff_rows = total > rows ? imax(1, rows - 1) : rows;
    self->diff_top = iclamp(self->diff_top, 0, imax(0, total - self->diff_rows));
    draw_diff(diff, pen, self->diff_top, self->diff_rows);
    pen = pen_at(pen, pen.x, pen.y + rows - 1);
    if (total > rows && rows > 1)
        pen_printf(&pen, ROLE_WARN, "Rows %d to %d of %d   Space next page   b previous page",
                   self->diff_top + 1, self->diff_top + self->diff_rows, total);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct inbox *self = (struct inbox *)dialog;
    size_t count;
    AUTO_FREE struct inbox_item *items = roster_inbox(&dialog->cockpit->roster, &count);
    choose_next_question(self, items, count);
    int chosen = chosen_index(self, items, count), y = 0;
    int listed = imin(imin((int)count, LIST_ROWS), imax(1, body.rows / 3));
    if (count == 0 && !self->replying) {
        pen_text(&body.pen, ROLE_MUTED, "Nobody is waiting for you.");
        return;
    }
    self->top = iclamp(iclamp(self->top, chosen - listed + 1, chosen), 0, (int)count - listed);
    for (; y < listed; y++) {
        struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
        pen.raised = self->top + y == chosen;
        draw_item(&items[self->top + y], pen);
    }
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
    if (y++ < body.rows)
        pen_fill(&pen, ROLE_LINE, pen.symbols->across);
    pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
    if (chosen >= 0 && has_diff(items[chosen].question)) {
        draw_change(self, items[chosen].question, pen, body.rows - y);
        return;
    }
    const struct entry *gone = roster_find(&dialog->cockpit->roster, self->chosen);
    if (chosen < 0 && y < body.rows)
        pen_printf(&pen, ROLE_MUTED, "That one %s. Down chooses the next.",
                   gone && gone->stale ? "is out of reach" : "no longer waits");
    else if (chosen >= 0 && self->question && y < body.rows)
        y += draw_question(&items[chosen], pen, imin(QUESTION_ROWS, body.rows - y));
    int shown = chosen >= 0 && self->previewed == self->chosen
                    ? imin((int)self->preview.len, body.rows - y - self->replying)
                    : 0;
    for (int i = shown; i > 0; i--) {
        pen = pen_at(body.pen, body.pen.x, body.pen.y + y++);
        pen_text(&pen, self->question ? ROLE_MUTED : ROLE_TEXT,
                 self->preview.items[self->preview.len - i]);
    }
    pen = pen_at(body.pen, body.pen.x, body.pen.y + body.rows - 1);
    pen.raised = true;
    if (self->replying)
        dialog_put_cursor(dialog, field_draw(&self->reply, pen, "a reply, sent with Enter"), pen.y);
}

static const char *footer(const struct dialog *dialog)
{
    struct inbox *self = (struct inbox *)dialog;
    size_t count;
    AUTO_FREE struct inbox_item *items = roster_inbox(&dialog->cockpit->roster, &count);
    int chosen = chosen_index(self, items, count);
    if (self->replying || chosen < 0 || !self->question)
        return self->replying ? "Enter send   Esc close" : FOOTER;
    if (is_paused(self))
        return "Wait a moment to answer   Enter go there   Esc close";
    AUTO_STRV struct strv answers = {0};
    AUTO_BUF struct buf text = {0};
    js_strv(items[chosen].question, "answers", &answers);
    for (size_t i = 0; i < answers.len; i++)
        buf_printf(&text, "%c %s%s   ", *answers.items[i],
                   strcmp(answers.items[i], "session") == 0 ? "this " : "", answers.items[i]);
    snprintf(self->footer, sizeof self->footer, "%sEnter go there   Esc close", buf_str(&text));
    return self->footer;
}

/* An answer's key is its first letter; y is the first answer, and n the last. */
static void answer_question(struct inbox *self, const struct inbox_item *item,
                            const struct vt_key *key)
{
    AUTO_STRV struct strv answers = {0};
    js_strv(item->question, "answers", &answers);
    if (is_paused(self))
        self->paused_until = clock_boot_ms() + PAUSE_MS;
    if (is_paused(self) || self->previewed != item->entry->id || key->action == VT_REPEAT)
        return;
    for (size_t i = 0; i < answers.len; i++) {
        if (!key_is(key, (char[]){*answers.items[i], '\0'}) && !(i == 0 && key_is(key, "y")) &&
            !(i + 1 == answers.len && key_is(key, "n")))
            continue;
        json_object *request = remote_request("answer", item->entry->id);
        js_set_int(request, "question", self->question);
        js_set_str(request, "subject", js_str(item->question, "subject", NULL));
        js_set_str(request, "answer", answers.items[i]);
        remote_ask(self->dialog.cockpit, item->entry->id, request);
        self->previewed = 0;
        self->answered = true;
        return;
    }
}

static void press_named(struct inbox *self, const char *list, const char *fallback)
{
    AUTO_STRV struct strv names = {0};
    struct vt_key key;
    js_strv(self->status, list, &names);
    if (names.len == 0)
        strv_add(&names, js_str(self->status, list, fallback));
    for (size_t i = 0; i < names.len; i++)
        if (vt_key_parse(names.items[i], &key))
            remote_key(self->dialog.cockpit, self->chosen, &key);
}

static void on_reply_key(struct inbox *self, const struct vt_key *key)
{
    if (field_key(&self->reply, key) || !key_is(key, "Enter"))
        return;
    const struct entry *entry = roster_find(&self->dialog.cockpit->roster, self->chosen);
    if (entry && entry->state == STATE_BLOCKED) {
        cockpit_complain(self->dialog.cockpit, "Not sent: %s now asks a question", entry->name);
        return;
    }
    if (self->reply.text.len > 0) {
        if (!remote_input(self->dialog.cockpit, PROTO_PASTE, self->chosen, self->reply.text.data,
                          self->reply.text.len))
            return;
        remote_key(self->dialog.cockpit, self->chosen, &(struct vt_key){.code = VT_KEY_ENTER});
    }
    field_free(&self->reply);
    self->replying = false;
}

static void answer(struct inbox *self, const struct entry *entry, const struct vt_key *key)
{
    if (self->previewed != entry->id || entry->state != STATE_BLOCKED || key->action == VT_REPEAT)
        return;
    if (key_is(key, "y"))
        press_named(self, "approve", "Enter");
    else if (key_is(key, "n"))
        press_named(self, "refuse", "Escape");
    else if (key_is(key, "1 2 3 4 5 6 7 8 9"))
        remote_key(self->dialog.cockpit, entry->id, key);
    else
        return;
    self->previewed = 0;
    hosts_forget(self->dialog.cockpit, self);
    timer_start(self->timer, REFRESH_MS);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct inbox *self = (struct inbox *)dialog;
    struct cockpit *cockpit = dialog->cockpit;
    size_t count;
    AUTO_FREE struct inbox_item *items = roster_inbox(&cockpit->roster, &count);
    int chosen = chosen_index(self, items, count);
    int step = key_is(key, "Down Tab j C-n") - key_is(key, "Up S-Tab k C-p");
    if (self->replying) {
        on_reply_key(self, key);
    } else if (step && count > 0) {
        choose(self, &items[chosen < 0 ? 0 : (chosen + count + step) % count]);
        renew(self);
    } else if (chosen < 0) {
        return;
    } else if (key_is(key, "Enter")) {
        dialog_close(cockpit);
        arrange_open(cockpit, items[chosen].entry->id, OPEN_HERE);
    } else if (has_diff(items[chosen].question) && key_is(key, "Space PageDown b PageUp")) {
        self->diff_top += key_is(key, "b PageUp") ? -self->diff_rows : self->diff_rows;
    } else if (self->question) {
        self->answered_index = chosen;
        answer_question(self, &items[chosen], key);
    } else if (key_is(key, "r") && items[chosen].entry->state == STATE_BLOCKED) {
        /* The reply's Enter would take whatever the question has preselected. */
        cockpit_notify(cockpit, "Answer its question first, or go there with Enter");
    } else if (key_is(key, "r")) {
        self->replying = true;
    } else {
        answer(self, items[chosen].entry, key);
    }
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct inbox *self = (struct inbox *)dialog;
    if (self->replying)
        field_insert(&self->reply, text, len);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct inbox *self = (struct inbox *)dialog;
    size_t count;
    AUTO_FREE struct inbox_item *items = roster_inbox(&dialog->cockpit->roster, &count);
    (void)x;
    if (self->replying || y >= LIST_ROWS || self->top + y >= (int)count)
        return;
    choose(self, &items[self->top + y]);
    renew(self);
}

static void release(struct dialog *dialog)
{
    struct inbox *self = (struct inbox *)dialog;
    timer_free(self->timer);
    strv_free(&self->preview);
    field_free(&self->reply);
    json_object_put(self->status);
}

void dialog_open_inbox(struct cockpit *cockpit)
{
    static const struct dialog_type type = {100,      rows,     draw,    on_key,
                                            on_paste, on_click, release, .footer = footer};
    struct inbox *self = dialog_open(cockpit, &type, sizeof *self, "Inbox", FOOTER);
    self->timer = timer_new(cockpit->loop, renew, self);
    renew(self);
}
