/* The offer after a reboot. Each session is planned again by its own host, one after another. */
#include "tui/dialogs/resume.h"

#include <inttypes.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/agent.h"
#include "backend/config/counsel.h"
#include "backend/login/outage.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

enum {
    LIST_ROWS = 10,
    TEXT_ROWS = 6,
    KEYS_MAX = 16
};

/* What has come of a session in this dialog. */
struct attempt {
    uint64_t session;
    enum {
        WAITING,
        STARTED,
        FAILED,
        HAS_QUESTION
    } state;
    char *problem;
};

struct resume {
    struct dialog dialog;
    int chosen, top, listed;
    struct buf attempts;
    uint64_t doomed; /* the session whose removal waits for a yes, or 0 */

    uint64_t current; /* the session that is being planned, or 0 */
    json_object *earlier;
    struct strv missing;
    json_object *keys; /* those typed in, by host and name, so that each is asked for once */
    const char *asked; /* one of `missing` */
    struct field secret;
};

#define each_attempt(name, self)                                            \
    for (struct attempt * (name) = (struct attempt *)(self)->attempts.data; \
         (name) && (char *)(name) < (self)->attempts.data + (self)->attempts.len; (name)++)

static struct attempt *attempt_of(const struct resume *self, uint64_t session)
{
    each_attempt(attempt, self) if (attempt->session == session) return attempt;
    return NULL;
}

/* NULL past the last. */
static const struct entry *offered(const struct resume *self, int index)
{
    const struct roster *roster = &self->dialog.cockpit->roster;
    for (size_t i = 0; i < roster->count; i++)
        if (roster->entries[i].outage && index-- == 0)
            return &roster->entries[i];
    return NULL;
}

static int count_offered(const struct resume *self)
{
    const struct roster *roster = &self->dialog.cockpit->roster;
    int count = 0;
    for (size_t i = 0; i < roster->count; i++)
        count += roster->entries[i].outage != NULL;
    return count;
}

static struct host *current_host(const struct resume *self)
{
    return host_of(self->dialog.cockpit, self->current);
}

static void go_on(struct resume *self);

static void finish(struct resume *self, json_object *reply)
{
    struct attempt *attempt = attempt_of(self, self->current);
    const char *error = js_str(reply, "error", NULL);
    attempt->state = js_get(reply, "question") ? HAS_QUESTION : error ? FAILED : STARTED;
    attempt->problem = error ? text_cleaned(error) : NULL;
    self->current = 0;
    self->dialog.cockpit->chrome_stale = true;
    js_release(&self->earlier);
    strv_free(&self->missing);
    go_on(self);
}

static void on_launched(void *context, json_object *reply)
{
    finish(context, reply);
}

static void consult(struct resume *self, const char *ask, json_object *keys, link_answer *answer)
{
    AUTO_JS json_object *request = js_new("op", "counsel");
    js_set_str(request, "ask", ask);
    js_set(request, "earlier", json_object_get(self->earlier));
    js_set(request, "wish", json_object_get(js_get(self->earlier, "wish")));
    js_set(request, "keys", json_object_get(keys));
    const struct paths *paths = self->dialog.cockpit->paths;
    json_object *forward = NULL;
    AUTO_JS json_object *reply = NULL;
    struct err err;
    if (!host_is_far(current_host(self)))
        reply = counsel_answer(paths, request, &forward);
    else if (counsel_add_policy(paths, NULL, request, &err))
        forward = json_object_get(request);
    else
        reply = js_new("error", err.text);
    if (forward)
        host_send(current_host(self), forward, answer, self);
    else
        answer(self, reply);
}

/* The caller frees it. */
static char *key_label(const struct resume *self, const char *name)
{
    return xasprintf("%" PRIu32 " %s", current_host(self)->tag, name);
}

static void launch_with_keys(struct resume *self)
{
    AUTO_JS json_object *keys = json_object_new_object();
    self->dialog.cockpit->chrome_stale = true;
    for (size_t i = 0; i < zmin(self->missing.len, KEYS_MAX); i++) {
        AUTO_FREE char *label = key_label(self, self->missing.items[i]);
        self->asked = self->missing.items[i];
        if (!js_get(self->keys, label))
            return;
        js_set_str(keys, self->asked, js_str(self->keys, label, ""));
    }
    self->asked = NULL;
    consult(self, "launch", keys, on_launched);
}

static void on_opening(void *context, json_object *reply)
{
    struct resume *self = context;
    js_strv(reply, "missing_keys", &self->missing);
    if (js_get(reply, "error"))
        finish(self, reply);
    else
        launch_with_keys(self);
}

static void on_inspected(void *context, json_object *reply)
{
    struct resume *self = context;
    /* Someone else may have resumed it, and a restart would end it. */
    if (!js_str(js_get(reply, "session"), "interrupted", NULL)) {
        finish(self, reply);
        return;
    }
    self->earlier = json_object_get(reply);
    consult(self, "opening", NULL, on_opening);
}

/* It may close the dialog. */
static void go_on(struct resume *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    if (self->current)
        return;
    each_attempt(attempt, self)
    {
        if (attempt->state != WAITING)
            continue;
        self->current = attempt->session;
        remote_send(cockpit, self->current, remote_request("inspect", self->current), on_inspected,
                    self);
        return;
    }
    for (int i = 0; offered(self, i); i++) {
        const struct attempt *attempt = attempt_of(self, offered(self, i)->id);
        if (!attempt || attempt->state != STARTED)
            return;
    }
    dialog_close(cockpit);
}

static void want(struct resume *self, uint64_t session)
{
    if (!attempt_of(self, session))
        buf_add(&self->attempts, &(struct attempt){.session = session}, sizeof(struct attempt));
    attempt_of(self, session)->state = WAITING;
    mem_free_at(&attempt_of(self, session)->problem);
}

static bool is_upgrade(const struct entry *entry)
{
    return strcmp(entry->detail, OUTAGE_UPGRADE_REASON) == 0;
}

/* Why it was not resumed, or NULL. Its host may find that out only after it has agreed to. */
static const char *problem_of(const struct resume *self, const struct entry *entry)
{
    const struct attempt *attempt = attempt_of(self, entry->id);
    AUTO_FREE char *plain = xasprintf(OUTAGE_REASON("%s"), entry->outage);
    if (attempt && attempt->state == HAS_QUESTION)
        return "There is a question to answer first. Enter leads to it.";
    if (attempt && attempt->state != STARTED)
        return attempt->problem;
    return *entry->detail && strcmp(entry->detail, plain) != 0 && !is_upgrade(entry) ? entry->detail
                                                                                     : NULL;
}

static const char *prospect_of(const struct entry *entry)
{
    if (strcmp(entry->agent, AGENT_RUN) == 0)
        return "Its command runs again, from the start.";
    if (strcmp(entry->agent, AGENT_PLAIN) == 0)
        return "A new shell starts, with its workspace and settings.";
    return "It gets its conversation, workspace and settings back.";
}

/* What stands under the list. The caller frees it. */
static char *explain(const struct resume *self, enum role *role)
{
    const struct entry *entry = offered(self, self->chosen),
                       *doomed = roster_find(&self->dialog.cockpit->roster, self->doomed);
    *role = ROLE_TEXT;
    if (self->asked) {
        const struct host *host = current_host(self);
        AUTO_FREE char *name = text_cleaned(self->asked);
        return xasprintf("A session had %.64s, which %s does not. Type or paste it, or leave it "
                         "empty to go on without. It is not stored.%s",
                         name, host_is_far(host) ? host_name(host) : "this cockpit",
                         host_is_far(host) ? " It is sent to that host." : "");
    }
    if (doomed)
        return xasprintf("Remove %s? %s", doomed->name,
                         doomed->work.exists ? "Its work stays listed until you discard it."
                                             : "Its screen and history are discarded.");
    const char *problem = entry ? problem_of(self, entry) : "Nothing is left to resume.";
    *role = entry && problem ? ROLE_WARN : ROLE_MUTED;
    return problem ? xstrdup(problem)
                   : xasprintf("%s %s ended it. %s", *entry->outage == 'u' ? "An" : "A",
                               entry->outage, prospect_of(entry));
}

static int rows(const struct dialog *dialog, int cols)
{
    const struct resume *self = (const struct resume *)dialog;
    enum role role;
    AUTO_FREE char *text = explain(self, &role);
    return imin(count_offered(self), LIST_ROWS) + 1 + (self->asked != NULL) +
           pen_paragraph((struct pen){.end = cols}, role, text, TEXT_ROWS);
}

static void draw_entry(const struct resume *self, const struct entry *entry, struct pen pen)
{
    const struct attempt *attempt = attempt_of(self, entry->id);
    AUTO_FREE char *name = draw_fit(entry->name, 22), *agent = draw_fit(entry->agent, 9);
    AUTO_FREE char *place =
        xasprintf("%s%s%s", entry->folder, *entry->branch ? " on " : "", entry->branch);
    pen_fill(&pen, ROLE_TEXT, " ");
    if (attempt && attempt->state == WAITING)
        pen_right(&pen, ROLE_GOOD, " resuming", 0);
    else if (attempt && attempt->state == HAS_QUESTION)
        pen_right(&pen, ROLE_WARN, " has a question", 0);
    else if (problem_of(self, entry))
        pen_right(&pen, ROLE_WARN, " not resumed", 0);
    else if (strcmp(entry->agent, AGENT_RUN) == 0)
        pen_right(&pen, ROLE_MUTED, " starts over", 0);
    pen_text(&pen, ROLE_ACCENT, pen.raised ? "> " : "  ");
    pen_printf(&pen, ROLE_STRONG, "%s ", name);
    pen_printf(&pen, ROLE_TEXT, "%s ", agent);
    pen_tail(&pen, ROLE_MUTED, place);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct resume *self = (struct resume *)dialog;
    int count = count_offered(self),
        text_rows = rows(dialog, body.pen.end - body.pen.x) - imin(count, LIST_ROWS);
    self->chosen = iclamp(self->chosen, 0, imax(0, count - 1));
    self->listed = imin(count, imax(self->asked ? 0 : 1, body.rows - text_rows));
    self->top = iclamp(iclamp(self->top, self->chosen - self->listed + 1, self->chosen), 0,
                       count - self->listed);
    for (int y = 0; y < self->listed; y++) {
        struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
        pen.raised = self->top + y == self->chosen && !self->asked;
        draw_entry(self, offered(self, self->top + y), pen);
    }
    enum role role;
    AUTO_FREE char *text = explain(self, &role);
    pen_paragraph(pen_at(body.pen, body.pen.x, body.pen.y + self->listed + 1), role, text,
                  body.rows - self->listed - 1);
    if (!self->asked)
        return;
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + body.rows - 1);
    pen.raised = true;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_text(&pen, ROLE_MUTED, self->secret.text.len ? "(hidden)" : "");
    dialog_put_cursor(dialog, pen.x, pen.y);
}

static void forget_secret(struct resume *self)
{
    explicit_bzero(buf_str(&self->secret.text), self->secret.text.len);
    field_free(&self->secret);
}

static void on_secret_key(struct resume *self, const struct vt_key *key)
{
    if (field_key(&self->secret, key) || !key_is(key, "Enter"))
        return;
    AUTO_FREE char *label = key_label(self, self->asked),
                   *typed = xstrdup(field_text(&self->secret));
    js_set_str(self->keys, label, text_trim(typed));
    forget_secret(self);
    launch_with_keys(self);
}

static void on_removal_key(struct resume *self, const struct vt_key *key)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    const struct entry *entry = roster_find(&cockpit->roster, self->doomed);
    self->doomed = 0;
    /* Someone else may have resumed it meanwhile. */
    if (!key_is(key, "y Y") || !entry || !entry->outage)
        return;
    remote_stop(cockpit, entry->id);
    if (count_offered(self) == 1 && !self->current)
        dialog_close(cockpit);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct resume *self = (struct resume *)dialog;
    const struct entry *entry = offered(self, self->chosen);
    const struct attempt *attempt = entry ? attempt_of(self, entry->id) : NULL;
    if (self->asked) {
        on_secret_key(self, key);
    } else if (self->doomed) {
        on_removal_key(self, key);
    } else if (key_is(key, "x") && entry && !self->current) {
        self->doomed = entry->id;
    } else if (key_is(key, "Enter") && attempt && attempt->state == HAS_QUESTION) {
        dialog_open_resume_question(dialog->cockpit, entry);
    } else if (key_is(key, "Enter a")) {
        for (int i = 0; offered(self, i); i++)
            if (i == self->chosen || key_is(key, "a"))
                want(self, offered(self, i)->id);
        go_on(self);
    } else {
        int step = key_is(key, "Down Tab j C-n") - key_is(key, "Up S-Tab k C-p");
        self->chosen = iclamp(self->chosen + step, 0, imax(0, count_offered(self) - 1));
    }
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct resume *self = (struct resume *)dialog;
    if (self->asked && !field_insert(&self->secret, text, len))
        cockpit_complain(dialog->cockpit, "Nothing was pasted: a field holds up to %d bytes",
                         FIELD_MAX);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct resume *self = (struct resume *)dialog;
    (void)x;
    if (y < self->listed)
        self->chosen = self->top + y;
}

static void release(struct dialog *dialog)
{
    struct resume *self = (struct resume *)dialog;
    each_attempt(attempt, self) mem_free_at(&attempt->problem);
    buf_free(&self->attempts);
    js_release(&self->earlier);
    js_release(&self->keys);
    strv_free(&self->missing);
    forget_secret(self);
}

static const char *footer(const struct dialog *dialog)
{
    const struct resume *self = (const struct resume *)dialog;
    return self->asked    ? "Enter go on   Esc later"
           : self->doomed ? "y yes   n no"
                          : "Enter resume   a resume all   x remove   Esc later";
}

void dialog_open_resume(struct cockpit *cockpit)
{
    static const struct dialog_type type = {72,       rows,     draw,    on_key,
                                            on_paste, on_click, release, .footer = footer};
    struct resume *self = dialog_open(cockpit, &type, sizeof *self, "Resume sessions", "");
    self->keys = json_object_new_object();
}
