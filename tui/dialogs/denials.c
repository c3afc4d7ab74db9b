/* What a session's block rules have denied, newest first, and a key that lifts the rule. */
#include <string.h>
#include <time.h>

#include "backend/base/text.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/rules.h"

enum {
    LIST_ROWS = 12,
    HEAD_ROWS = 2,
    DETAIL_ROWS = 5, /* a line, and the chosen command in full */
    REFRESH_MS = 500
};

struct denials {
    struct dialog dialog;
    uint64_t session;
    json_object *reply;
    struct timer *timer;
    int chosen, top, listed;
};

static int count(const struct denials *self)
{
    return (int)js_len(js_get(self->reply, "denials"));
}

static json_object *denial_at(const struct denials *self, int index)
{
    return index < count(self)
               ? json_object_array_get_idx(js_get(self->reply, "denials"), count(self) - 1 - index)
               : NULL;
}

static json_object *block_of(const struct denials *self)
{
    return js_get(js_get(js_get(self->reply, "session"), "protections"), "block");
}

static bool is_among(const struct denials *self, const char *list, const char *rule)
{
    AUTO_STRV struct strv rules = {0};
    js_strv(block_of(self), list, &rules);
    return strv_has(&rules, rule);
}

static bool is_same(json_object *one, json_object *other)
{
    return js_int(one, "time_ms", 0) == js_int(other, "time_ms", 0) &&
           strcmp(js_str(one, "rule", ""), js_str(other, "rule", "")) == 0;
}

/* The choice stays on its denial as new ones come, so that a key cannot lift another rule. */
static void on_reply(void *context, json_object *reply)
{
    struct denials *self = context;
    self->dialog.cockpit->chrome_stale = true;
    timer_start(self->timer, REFRESH_MS);
    if (js_bool(reply, "lost"))
        return;
    AUTO_JS json_object *chosen = json_object_get(denial_at(self, self->chosen));
    json_object_put(self->reply);
    self->reply = json_object_get(reply);
    while (chosen && self->chosen < count(self) && !is_same(chosen, denial_at(self, self->chosen)))
        self->chosen++;
}

static void renew(void *context)
{
    struct denials *self = context;
    remote_send(self->dialog.cockpit, self->session, remote_request("denials", self->session),
                on_reply, self);
}

static int rows(const struct dialog *dialog, int cols)
{
    int all = count((const struct denials *)dialog);
    (void)cols;
    return HEAD_ROWS + (all ? imin(all, LIST_ROWS) + DETAIL_ROWS : 1);
}

static void draw_engine(const struct denials *self, struct pen pen)
{
    json_object *block = block_of(self);
    const char *engine = js_str(block, "engine", NULL);
    AUTO_FREE char *why = text_cleaned(js_str(block, "why_not_bpf", ""));
    const struct entry *entry = roster_find(&self->dialog.cockpit->roster, self->session);
    pen_printf(&pen, ROLE_STRONG, "%s  ", entry ? entry->name : "");
    if (entry && entry->stale)
        pen_text(&pen, ROLE_WARN, "is out of reach, so new denials are missing here");
    else if (js_bool(block, "guard_died"))
        pen_text(&pen, ROLE_WARN, "abx-guard has died, so new denials are missing here");
    else if (engine)
        pen_printf(&pen, ROLE_MUTED, "enforced by %s%s%s", engine, *why ? "; not bpf: " : "", why);
}

static void draw_denial(const struct denials *self, json_object *denial, struct pen pen)
{
    const char *rule = js_str(denial, "rule", "");
    AUTO_FREE char *command = text_cleaned(js_str(denial, "command", ""));
    AUTO_FREE char *clean = text_cleaned(rule);
    char clock[16] = "";
    struct tm parts;
    time_t when = js_int(denial, "time_ms", 0) / 1000;
    if (localtime_r(&when, &parts))
        strftime(clock, sizeof clock, "%H:%M:%S", &parts);
    pen_fill(&pen, ROLE_TEXT, " ");
    if (*rule && is_among(self, "fixed", rule))
        pen_right(&pen, ROLE_MUTED, " by policy", 0);
    else if (*rule && !is_among(self, "rules", rule))
        pen_right(&pen, ROLE_MUTED, " lifted", 0);
    pen_text(&pen, ROLE_ACCENT, pen.raised ? "> " : "  ");
    pen_printf(&pen, ROLE_MUTED, "%s  ", clock);
    pen_printf(&pen, ROLE_STRONG, "%-18s ", clean);
    pen_text(&pen, ROLE_TEXT, command);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct denials *self = (struct denials *)dialog;
    int y = body.pen.y + imin(HEAD_ROWS, body.rows - 1), end = body.pen.y + body.rows;
    struct pen pen = pen_at(body.pen, body.pen.x, y);
    draw_engine(self, body.pen);
    if (self->reply && count(self) == 0)
        pen_text(&pen, ROLE_MUTED, "Nothing has been denied.");
    self->listed = imin(count(self), imax(1, end - y - DETAIL_ROWS));
    self->top = iclamp(iclamp(self->top, self->chosen - self->listed + 1, self->chosen), 0,
                       count(self) - self->listed);
    for (int i = self->top; i < self->top + self->listed; i++) {
        pen = pen_at(body.pen, body.pen.x, y++);
        pen.raised = i == self->chosen;
        draw_denial(self, denial_at(self, i), pen);
    }
    if (count(self) == 0 || y + 1 >= end)
        return;
    AUTO_FREE char *command = text_cleaned(js_str(denial_at(self, self->chosen), "command", ""));
    pen = pen_at(body.pen, body.pen.x, y++);
    pen_fill(&pen, ROLE_LINE, pen.symbols->across);
    pen_paragraph(pen_at(body.pen, body.pen.x, y), ROLE_TEXT, command, end - y);
}

static void lift(struct denials *self)
{
    const char *rule = js_str(denial_at(self, self->chosen), "rule", "");
    if (!*rule)
        return;
    json_object *request = remote_request("rules", self->session);
    js_set_strv(request, "lift", &(struct strv){(char *[]){(char *)rule, NULL}, 1});
    remote_ask(self->dialog.cockpit, self->session, request);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct denials *self = (struct denials *)dialog;
    int step = key_is(key, "Down j C-n") - key_is(key, "Up k C-p") +
               (key_is(key, "PageDown") - key_is(key, "PageUp")) * LIST_ROWS;
    if (step)
        self->chosen = iclamp(self->chosen + step, 0, count(self) - 1);
    else if (key_is(key, "l") && key->action != VT_REPEAT)
        lift(self);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct denials *self = (struct denials *)dialog;
    (void)x;
    if (y >= HEAD_ROWS && y < HEAD_ROWS + self->listed)
        self->chosen = self->top + y - HEAD_ROWS;
}

static void release(struct dialog *dialog)
{
    struct denials *self = (struct denials *)dialog;
    timer_free(self->timer);
    json_object_put(self->reply);
}

void dialog_open_denials(struct cockpit *cockpit, const struct entry *entry)
{
    static const struct dialog_type type = {
        100, rows, draw, on_key, NULL, on_click, .release = release};
    struct denials *self = dialog_open(cockpit, &type, sizeof *self, "Denied commands",
                                       "l lift this rule   Esc close");
    self->session = entry->id;
    self->timer = timer_new(cockpit->loop, renew, self);
    renew(self);
}
