/* The form for a session, new or running: its pages as tabs, and the questions on the way out. */
#include <stdlib.h>
#include <string.h>

#include "tui/cockpit/input.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/draft.h"
#include "tui/dialogs/form_view.h"

/* The keys of the environment that were typed in stay only until the request is made. */
static void forget_keys(struct form *self)
{
    for (size_t i = 0; i < self->keys_asked; i++)
        unsetenv(self->missing_keys.items[i]);
    self->keys_asked = 0;
    strv_free(&self->missing_keys);
    explicit_bzero(buf_str(&self->entry.text), self->entry.text.len);
}

static void enter_step(struct form *self, enum form_step step, char *text)
{
    free(self->text);
    self->text = text;
    self->step = step;
    self->text_fits = false;
    field_free(&self->entry);
}

static void back_to_pages(struct form *self)
{
    forget_keys(self);
    question_free(&self->question);
    enter_step(self, STEP_PAGES, NULL);
}

static void launch(struct form *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    struct draft *draft = &self->draft;
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH, .attended = true};
    CLEANUP(plan_free) struct plan plan = {0};
    if (self->keys_asked < self->missing_keys.len) {
        enter_step(
            self, STEP_KEY,
            xasprintf("The session had %s, which this cockpit does not. Type or paste it, or "
                      "leave it empty to go on without. It is not stored.",
                      self->missing_keys.items[self->keys_asked]));
        return;
    }
    json_object *request =
        draft_plan(draft, &wish, &plan)
            ? order_request(cockpit->paths, &wish, &plan, draft->earlier, &draft->problem)
            : NULL;
    if (request && draft->earlier)
        remote_ask(cockpit, request);
    else if (request)
        remote_start(cockpit, request, self->where);
    if (request) {
        dialog_close(cockpit);
    } else if (plan.question.kind != QUESTION_NONE) {
        question_free(&self->question);
        self->question = plan.question;
        plan.question = (struct question){0};
        enter_step(self, STEP_QUESTION, xstrdup(self->question.text));
    } else {
        back_to_pages(self);
    }
}

static void offer_restart(struct form *self, const char *cause)
{
    json_object *earlier = self->draft.earlier;
    bool resumes = js_get(js_get(self->draft.preview.agent.file, "conversation"), "resume") &&
                   js_str(js_get(earlier, "wish"), "agent", NULL);
    enter_step(
        self, STEP_RESTART,
        xasprintf("%s%sRestart and resume %s?\nIts processes end, and what they wrote outside "
                  "the mounts is lost. It keeps its name, its place%s.",
                  cause ? cause : "", cause ? " needs a new container.\n" : "",
                  js_str(js_get(earlier, "session"), "name", ""),
                  resumes ? ", its history and its conversation" : " and its history"));
}

static void submit(struct form *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    struct draft *draft = &self->draft;
    if (!draft->earlier) {
        launch(self);
    } else if (*draft->problem.text) {
        return;
    } else if (draft_needs_restart(draft) || self->restart_wanted) {
        offer_restart(self, self->restart_wanted ? NULL : draft_needs_restart(draft));
    } else {
        AUTO_JS json_object *requests = json_object_new_array();
        draft_live_requests(draft, requests);
        js_each(request, requests)
            remote_ask(cockpit, json_object_get(request));
        if (js_len(requests) > 0)
            cockpit_notify(cockpit, "Applying the changes to %s", self->name);
        dialog_close(cockpit);
    }
}

/* Nobody agrees to what they could not read. */
static void on_question_key(struct form *self, const struct vt_key *key)
{
    const struct answer *answer = question_answers(&self->question);
    while (answer->word && !key_is(key, (char[]){*answer->word, '\0'}))
        answer++;
    if (!answer->word || (!answer->cancels && !self->text_fits))
        return;
    if (!answer->cancels && question_settle(self->dialog.cockpit->paths, &self->question, answer,
                                            &self->draft.answers, &self->draft.problem))
        launch(self);
    else
        back_to_pages(self);
}

static void on_restart_key(struct form *self, const struct vt_key *key)
{
    if (key_is(key, "y Y")) {
        order_missing_keys(self->dialog.cockpit->paths, self->draft.earlier, &self->missing_keys);
        launch(self);
    } else if (key_is(key, "n N") && self->restart_wanted) {
        dialog_close(self->dialog.cockpit);
    } else if (key_is(key, "n N")) {
        back_to_pages(self);
    }
}

static void take_entry(struct form *self)
{
    struct err err;
    if (self->step == STEP_KEY) {
        setenv(self->missing_keys.items[self->keys_asked++], field_text(&self->entry), 1);
        launch(self);
        return;
    }
    AUTO_FREE char *path = draft_save(&self->draft, field_text(&self->entry), &err);
    back_to_pages(self);
    draft_check(&self->draft);
    if (path)
        cockpit_notify(self->dialog.cockpit, "Saved to %s", path);
    else
        cockpit_complain(self->dialog.cockpit, "Not saved: %s", err.text);
}

static void on_page_key(struct form *self, const struct vt_key *key)
{
    int first = form_first_page(self), count = SETTINGS_PAGES - first;
    int step = key_is(key, "PageDown C-t") - key_is(key, "PageUp");
    if (form_shows_traffic(self) && !step && traffic_key(&self->traffic, key))
        return;
    if (key_is(key, "Enter"))
        submit(self);
    else if (step)
        self->page = first + (self->page - first + count + step) % count;
    else if (key_is(key, "C-r") && self->page == SETTINGS_GENERAL)
        draft_next_recent(&self->draft);
    else if (key_is(key, "C-s") && self->draft.preview.spec.command.len > 0)
        enter_step(
            self, STEP_SAVE,
            xstrdup(
                "Save the mounts, limits and block rules to which profile? With no name, they go "
                "to the project's file."));
    else if (!form_shows_traffic(self) &&
             sheet_key(&self->draft.sheets[self->page], self->dialog.cockpit->paths, key))
        draft_check(&self->draft);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct form *self = (struct form *)dialog;
    if (self->step == STEP_LOADING && self->early_keys.len < FIELD_MAX)
        vt_key_write(key, &self->early_keys);
    else if (self->step == STEP_PAGES)
        on_page_key(self, key);
    else if (self->step == STEP_QUESTION)
        on_question_key(self, key);
    else if (self->step == STEP_RESTART)
        on_restart_key(self, key);
    else if (self->step != STEP_LOADING && !field_key(&self->entry, key) && key_is(key, "Enter"))
        take_entry(self);
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct form *self = (struct form *)dialog;
    if (len > FIELD_MAX)
        cockpit_complain(dialog->cockpit, "Nothing was pasted: a field holds up to %d bytes",
                         FIELD_MAX);
    else if (self->step == STEP_KEY || self->step == STEP_SAVE)
        field_insert(&self->entry, text, len);
    else if (form_shows_traffic(self))
        traffic_paste(&self->traffic, text, len);
    else if (self->step == STEP_PAGES && sheet_paste(&self->draft.sheets[self->page], text, len))
        draft_check(&self->draft);
}

static void release(struct dialog *dialog)
{
    struct form *self = (struct form *)dialog;
    back_to_pages(self);
    buf_free(&self->early_keys);
    traffic_close(&self->traffic);
    draft_free(&self->draft);
}

static struct form *open_form(struct cockpit *cockpit, const char *title)
{
    static const struct dialog_type type = {72,       form_rows,  form_draw, on_key,
                                            on_paste, form_click, release,   .footer = form_footer};
    return dialog_open(cockpit, &type, sizeof(struct form), title, "");
}

void dialog_open_launch(struct cockpit *cockpit, enum opening where)
{
    struct form *self = open_form(cockpit, "New session");
    self->where = where;
    self->step = STEP_PAGES;
    draft_init(&self->draft, cockpit, NULL);
}

static void on_inspected(void *context, json_object *reply)
{
    struct form *self = context;
    struct cockpit *cockpit = self->dialog.cockpit;
    if (!js_get(reply, "wish")) {
        dialog_open_message(
            cockpit, "Nothing to change",
            js_str(reply, "error", "This pane runs for another session. Go to that one."));
        return;
    }
    AUTO_BUF struct buf keys = self->early_keys;
    self->early_keys = (struct buf){0};
    self->step = STEP_PAGES;
    cockpit->chrome_stale = true;
    draft_init(&self->draft, cockpit, reply);
    if (self->restart_wanted)
        submit(self);
    else
        traffic_open(&self->traffic, &self->dialog, &self->draft);
    input_replay(cockpit, &keys);
}

static struct form *open_existing(struct cockpit *cockpit, const struct entry *entry)
{
    struct form *self = open_form(cockpit, NULL);
    snprintf(self->name, sizeof self->name, "%s", entry->name);
    self->dialog.title = self->name;
    self->page = SETTINGS_MOUNTS;
    link_send(cockpit->link, link_request("inspect", entry->id), on_inspected, self);
    return self;
}

void dialog_open_settings(struct cockpit *cockpit, const struct entry *entry,
                          enum settings_page page)
{
    open_existing(cockpit, entry)->page = page;
}

void dialog_open_restart(struct cockpit *cockpit, const struct entry *entry)
{
    open_existing(cockpit, entry)->restart_wanted = true;
}
