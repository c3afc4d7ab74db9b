/* The form for a session, new or running: its pages as tabs, and the questions on the way out. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/counsel.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/input.h"
#include "tui/cockpit/launch.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/draft.h"
#include "tui/dialogs/form_view.h"
#include "tui/dialogs/parked.h"

enum {
    MISSING_KEYS_MAX = 16
};

struct offer {
    struct form *form;
    struct host *host;
    char *folder;
};

static void forget_offers(struct form *self)
{
    for (size_t i = 0; i < self->offer_count; i++) {
        host_forget(self->offers[i].host, &self->offers[i]);
        free(self->offers[i].folder);
    }
    mem_free_at(&self->offers);
    self->offer_count = self->offers_open = 0;
}

/* The keys that were typed in stay only until the request is made. */
static void forget_answers(struct form *self)
{
    js_release(&self->keys);
    js_release(&self->settled);
    js_release(&self->question);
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
    self->dialog.cockpit->chrome_stale = true;
    field_free(&self->entry);
}

static void back_to_pages(struct form *self)
{
    forget_answers(self);
    forget_offers(self);
    enter_step(self, STEP_PAGES, NULL);
}

static void wait_for_host(struct form *self)
{
    enter_step(self, STEP_WAITING, xasprintf("Asking %s...", host_name(self->draft.host)));
}

static void on_offer(void *context, json_object *reply)
{
    const struct offer *offer = context;
    struct form *self = offer->form;
    if (js_get(reply, "error")) {
        if (--self->offers_open == 0)
            back_to_pages(self);
        return;
    }
    AUTO_FREE char *remark = xasprintf("The policy requires a sandbox, and this machine has none. "
                                       "Enter starts it on %s, which does.",
                                       host_name(offer->host));
    draft_place(&self->draft, offer->host, offer->folder);
    draft_remark(&self->draft, remark);
    back_to_pages(self);
    draft_check(&self->draft);
}

/* The form moves to the first host that can sandbox it. Starting it there is left to the user. */
static void seek_host(struct form *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    const char *dir = self->placed_from;
    self->offers = xcalloc(MACHINES_MAX, sizeof *self->offers);
    each_host(host, cockpit) {
        if (!dir || !host->machine.places || !host->link || self->offer_count == MACHINES_MAX)
            continue;
        struct offer *offer = &self->offers[self->offer_count++];
        *offer = (struct offer){self, host, machine_folder(&host->machine, cockpit->paths, dir)};
        json_object *request = js_new("op", "sandbox");
        js_set_str(request, "dir", offer->folder);
        host_send(host, request, on_offer, offer);
    }
    self->offers_open = self->offer_count;
    if (self->offer_count > 0)
        enter_step(self, STEP_WAITING, xstrdup("Looking for a host that has a sandbox..."));
    else
        forget_offers(self);
}

/* A far host's words are always under its name. */
static void ask_question(struct form *self, json_object *question)
{
    const struct host *host = self->draft.host;
    const char *text = js_str(question, "text", "");
    struct buf shown = {0};
    if (host_is_far(host))
        buf_printf(&shown, "%s asks:\n", host_name(host));
    text_clean(text, strlen(text), "\n", &shown);
    json_object_put(self->question);
    self->question = json_object_get(question);
    enter_step(self, STEP_QUESTION, buf_take(&shown));
}

static void on_refused(struct form *self, json_object *reply)
{
    if (form_question_kind(js_get(reply, "question")) != QUESTION_NONE) {
        ask_question(self, js_get(reply, "question"));
        return;
    }
    AUTO_FREE char *unsure =
        xasprintf("%s. Look in the sidebar before you start it again.", js_str(reply, "error", ""));
    draft_remark(&self->draft, js_bool(reply, "lost")
                                   ? unsure
                                   : js_str(reply, "error", "The answer names no session."));
    back_to_pages(self);
    if (js_bool(reply, "needs_host") && !host_is_far(self->draft.host) && !self->draft.earlier) {
        free(self->placed_from);
        self->placed_from = xstrdup(js_str(self->draft.preview, "dir", NULL));
        seek_host(self);
    }
}

static void on_far_launch(void *context, json_object *reply)
{
    struct form *self = context;
    struct host *host = self->draft.host;
    enum opening where = self->where;
    uint64_t made = host_session(host, js_int(js_get(reply, "session"), "id", 0));
    bool is_new = !self->draft.earlier;
    if (!made || js_get(reply, "error")) {
        on_refused(self, reply);
        return;
    }
    if (is_new) {
        parked_keep(&self->draft);
        parked_bind(host, made);
    }
    dialog_close(host->cockpit);
    if (is_new)
        arrange_open(host->cockpit, made, where);
}

/* The form closes at once, so that what is typed next waits for the new pane. */
static void launch_here(struct form *self, json_object *ask)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    json_object *request = NULL;
    AUTO_JS json_object *refusal = counsel_answer(cockpit->paths, ask, &request);
    if (!request) {
        on_refused(self, refusal);
        return;
    }
    if (self->draft.earlier) {
        remote_ask(cockpit, self->session, request);
    } else {
        parked_keep(&self->draft);
        launch_start(cockpit->hosts, request, self->where);
    }
    dialog_close(cockpit);
}

/* Whether the host is out of reach, in which case the form stays as it is, and says so. */
static bool is_held_up(struct form *self)
{
    const struct host *host = self->draft.host;
    if (host->link)
        return false;
    back_to_pages(self);
    /* A check of a far host fails with the reason, and is repeated until that has gone. */
    draft_remark(&self->draft, host_is_far(host) ? NULL : "The server is not back yet; try again.");
    if (host_is_far(host))
        draft_check(&self->draft);
    return true;
}

static void ask_key(struct form *self)
{
    const struct host *host = self->draft.host;
    enter_step(self, STEP_KEY,
               xasprintf("The session had %.64s, which %s does not. Type or paste it, or "
                         "leave it empty to go on without. It is not stored.%s",
                         self->missing_keys.items[self->keys_asked],
                         host_is_far(host) ? host_name(host) : "this cockpit",
                         host_is_far(host) ? " It is sent to that host." : ""));
}

static void launch(struct form *self)
{
    if (is_held_up(self))
        return;
    if (self->keys_asked < zmin(self->missing_keys.len, MISSING_KEYS_MAX)) {
        ask_key(self);
        return;
    }
    AUTO_JS json_object *ask = draft_request(&self->draft, "launch");
    AUTO_FREE char *size = arrange_size_of(self->dialog.cockpit, self->where);
    js_set_str(ask, "size", self->draft.earlier ? NULL : size);
    js_set(ask, "settled", json_object_get(self->settled));
    js_set(ask, "keys", json_object_get(self->keys));
    struct err err;
    if (!host_is_far(self->draft.host)) {
        launch_here(self, ask);
    } else if (counsel_add_policy(self->dialog.cockpit->paths, self->placed_from, ask, &err)) {
        wait_for_host(self);
        host_send(self->draft.host, json_object_get(ask), on_far_launch, self);
    } else {
        draft_remark(&self->draft, err.text);
        back_to_pages(self);
    }
}

static void restart(struct form *self)
{
    js_strv(self->draft.opening, "missing_keys", &self->missing_keys);
    launch(self);
}

static void offer_restart(struct form *self, const char *cause)
{
    const struct entry *entry = roster_find(&self->dialog.cockpit->roster, self->session);
    /* An outage has left nothing to lose. */
    if (self->restart_agreed && entry && entry->outage) {
        restart(self);
        return;
    }
    enter_step(
        self, STEP_RESTART,
        xasprintf("%s%sRestart and resume %s?\nIts processes end, and what they wrote outside "
                  "the mounts is lost. It keeps its name, its place%s.",
                  cause ? cause : "", cause ? " needs a new container.\n" : "", self->name,
                  js_bool(self->draft.preview, "resumes") ? ", its history and its conversation"
                                                          : " and its history"));
}

static void submit(struct form *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    struct draft *draft = &self->draft;
    if (is_held_up(self))
        return;
    draft_remark(draft, NULL);
    self->submits = !draft_is_checked(draft);
    if (self->submits || (draft->earlier && draft->problem))
        return;
    if (!draft->earlier && !draft_name_is_taken(draft)) {
        launch(self);
    } else if (!draft->earlier) {
        return;
    } else if (draft_needs_restart(draft) || self->restart_wanted) {
        offer_restart(self, self->restart_wanted ? NULL : draft_needs_restart(draft));
    } else {
        AUTO_JS json_object *requests = json_object_new_array();
        draft_live_requests(draft, requests);
        js_each(request, requests)
            remote_ask(cockpit, self->session, json_object_get(request));
        if (js_len(requests) > 0)
            cockpit_notify(cockpit, "Applying the changes to %s", self->name);
        dialog_close(cockpit);
    }
}

/* Nobody agrees to what they could not read. */
static void on_question_key(struct form *self, const struct vt_key *key)
{
    const struct answer *answer =
        question_answers(&(struct question){.kind = form_question_kind(self->question)});
    while (answer->word && !key_is(key, (char[]){*answer->word, '\0'}))
        answer++;
    if (!answer->word || (!answer->cancels && !self->text_fits))
        return;
    if (answer->cancels) {
        back_to_pages(self);
        return;
    }
    self->settled = self->settled ? self->settled : json_object_new_array();
    js_set_str(self->question, "answer", answer->word);
    json_object_array_add(self->settled, json_object_get(self->question));
    launch(self);
}

static void on_restart_key(struct form *self, const struct vt_key *key)
{
    if (key_is(key, "y Y")) {
        restart(self);
    } else if (key_is(key, "n N") && self->restart_wanted) {
        dialog_close(self->dialog.cockpit);
    } else if (key_is(key, "n N")) {
        back_to_pages(self);
    }
}

static void on_saved(void *context, json_object *reply)
{
    struct form *self = context;
    AUTO_FREE char *path = host_label(self->draft.host, js_str(reply, "path", ""));
    if (js_get(reply, "error"))
        cockpit_complain(self->dialog.cockpit, "Not saved: %s", js_str(reply, "error", ""));
    else
        cockpit_notify(self->dialog.cockpit, "Saved to %s", path);
    draft_check(&self->draft);
}

static void take_entry(struct form *self)
{
    if (self->step == STEP_KEY) {
        self->keys = self->keys ? self->keys : json_object_new_object();
        js_set_str(self->keys, self->missing_keys.items[self->keys_asked++],
                   field_text(&self->entry));
        launch(self);
        return;
    }
    json_object *request = draft_request(&self->draft, "save");
    js_set_str(request, "profile", field_text(&self->entry));
    back_to_pages(self);
    draft_ask(&self->draft, request, on_saved, self);
}

static void on_page_key(struct form *self, const struct vt_key *key)
{
    int first = form_first_page(self), count = SETTINGS_PAGES - first;
    int step = key_is(key, "PageDown C-t") - key_is(key, "PageUp");
    self->submits = false;
    if (form_shows_traffic(self) && !step && traffic_key(&self->traffic, key))
        return;
    if (key_is(key, "Enter"))
        submit(self);
    else if (step)
        self->draft.page = first + (self->draft.page - first + count + step) % count;
    else if (key_is(key, "C-r") && self->draft.page == SETTINGS_GENERAL)
        draft_next_recent(&self->draft);
    else if (key_is(key, "C-s") && js_bool(self->draft.preview, "has_command"))
        enter_step(
            self, STEP_SAVE,
            xstrdup(
                "Save the mounts, limits and block rules to which profile? With no name, they go "
                "to the project's file."));
    else if (!form_shows_traffic(self) && sheet_key(&self->draft.sheets[self->draft.page], key))
        draft_edited(&self->draft);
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
    else if (self->step >= STEP_SAVE && !field_key(&self->entry, key) && key_is(key, "Enter"))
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
    else if (self->step == STEP_PAGES &&
             sheet_paste(&self->draft.sheets[self->draft.page], text, len))
        draft_edited(&self->draft);
}

static void release(struct dialog *dialog)
{
    struct form *self = (struct form *)dialog;
    back_to_pages(self);
    buf_free(&self->early_keys);
    free(self->placed_from);
    traffic_close(&self->traffic);
    draft_free(&self->draft);
    free(self->name);
}

static struct form *open_form(struct cockpit *cockpit, const char *title)
{
    static const struct dialog_type type = {72,       form_rows,  form_draw, on_key,
                                            on_paste, form_click, release,   .footer = form_footer};
    return dialog_open(cockpit, &type, sizeof(struct form), title, "");
}

static void finish_loading(struct form *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    AUTO_BUF struct buf keys = self->early_keys;
    self->early_keys = (struct buf){0};
    enter_step(self, STEP_PAGES, NULL);
    if (self->restart_wanted)
        submit(self);
    else
        traffic_open(&self->traffic, &self->dialog, &self->draft);
    input_replay(cockpit, &keys);
}

/* An Enter that is waiting is not kept over a lost link, to take effect who knows when. */
static void on_checked(void *context, bool answered)
{
    struct form *self = context;
    if (!answered && self->step == STEP_LOADING) {
        buf_free(&self->early_keys);
        enter_step(self, STEP_LOADING, text_cleaned(self->draft.problem));
    } else if (self->step == STEP_LOADING) {
        finish_loading(self);
    } else if (self->submits && answered && self->step == STEP_PAGES) {
        submit(self);
    } else {
        self->submits = false;
    }
}

static void start_draft(struct form *self, json_object *earlier)
{
    draft_init(&self->draft, self->dialog.cockpit, self->session, earlier);
    self->draft.page = self->first_shown;
    self->draft.checked = on_checked;
    self->draft.context = self;
    draft_check(&self->draft);
}

void dialog_open_launch(struct cockpit *cockpit, enum opening where)
{
    struct form *self = open_form(cockpit, "New session");
    self->where = where;
    self->step = STEP_PAGES;
    start_draft(self, NULL);
}

static void on_inspected(void *context, json_object *reply)
{
    struct form *self = context;
    if (json_object_is_type(js_get(reply, "wish"), json_type_object))
        start_draft(self, reply);
    else
        dialog_open_message(
            self->dialog.cockpit, js_bool(reply, "lost") ? "Not now" : "Nothing to change",
            js_str(reply, "error", "This pane runs for another session. Go to that one."));
}

static struct form *open_existing(struct cockpit *cockpit, const struct entry *entry)
{
    struct form *self = open_form(cockpit, NULL);
    self->dialog.title = self->name = xstrdup(entry->name);
    self->session = entry->id;
    self->first_shown = SETTINGS_MOUNTS;
    if (roster_tag(entry->id))
        self->text = xasprintf("Asking %s...", host_name(host_of(cockpit, entry->id)));
    remote_send(cockpit, entry->id, remote_request("inspect", entry->id), on_inspected, self);
    return self;
}

void dialog_open_settings(struct cockpit *cockpit, const struct entry *entry,
                          enum settings_page page)
{
    open_existing(cockpit, entry)->first_shown = page;
}

void dialog_open_restart(struct cockpit *cockpit, const struct entry *entry)
{
    open_existing(cockpit, entry)->restart_wanted = true;
}

void dialog_open_resume_question(struct cockpit *cockpit, const struct entry *entry)
{
    struct form *self = open_existing(cockpit, entry);
    self->restart_wanted = self->restart_agreed = true;
}
