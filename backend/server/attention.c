#include "backend/server/attention.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/hash.h"
#include "backend/server/session.h"

enum {
    LOOK_MS = 100,
    CALM_MS = 250, /* agents drop their spinner a moment before they draw a question */
};

static void take(struct session *session, const struct judgement *verdict)
{
    struct attention *self = &session->attention;
    enum state was = self->verdict.state;
    bool finished =
        verdict->state == STATE_DONE ||
        (was == STATE_WORKING && verdict->state == STATE_IDLE && !verdict_is_reported(verdict));
    if (verdict->state != was) {
        self->unseen = finished;
        self->resized = false;
        self->call[0] = '\0';
    }
    if (verdict->state != was || strcmp(verdict->detail, self->verdict.detail) != 0)
        server_touch_list(session->server);
    self->verdict = *verdict;
    session->has_worked |= verdict->state == STATE_WORKING;
}

static uint64_t read_screen(struct vt *vt, struct buf *screen)
{
    vt_capture(vt, 0, vt_rows(vt), 0, screen);
    return hash_add(HASH_START, screen->data, screen->len);
}

static void judge(struct session *session, bool with_screen, struct judgement *verdict)
{
    struct attention *self = &session->attention;
    struct vt *vt = pane_vt(session->pane);
    AUTO_BUF struct buf screen = {0};
    if (with_screen && read_screen(vt, &screen) != self->screen_hash) {
        free(self->notification);
        self->notification = NULL;
    }
    struct signals signals = {
        vt_status(vt), {vt_title(vt), self->notification, with_screen ? buf_str(&screen) : NULL}};
    status_judge(&self->rules, &signals, verdict);
}

static void on_look(void *context)
{
    struct session *session = context;
    struct attention *self = &session->attention;
    struct judgement verdict;
    judge(session, true, &verdict);
    if (self->resized && verdict.state == STATE_IDLE && !verdict.rule &&
        !verdict_is_reported(&verdict))
        return;
    bool calms = !verdict_is_reported(&verdict) && verdict.state >= STATE_DONE &&
                 self->verdict.state < STATE_DONE;
    self->calming = calms && !self->calming;
    if (self->calming)
        timer_start(self->timer, CALM_MS);
    else
        take(session, &verdict);
}

void attention_restore(struct session *session, bool unseen)
{
    judge(session, true, &session->attention.verdict);
    session->attention.unseen = unseen;
}

static void look_soon(struct attention *self)
{
    if (!timer_running(self->timer))
        timer_start(self->timer, LOOK_MS);
}

void attention_pane_changed(struct session *session)
{
    struct attention *self = &session->attention;
    const char *report = vt_status(pane_vt(session->pane));
    if (strcmp(report, self->report) != 0) {
        struct judgement verdict;
        free(self->report);
        self->report = xstrdup(report);
        judge(session, false, &verdict);
        /* One that does not say what it waits for gives the screen a moment to. */
        bool vague = verdict.state == STATE_BLOCKED && !strstr(report, "msg=");
        if ((verdict_is_reported(&verdict) && !vague) || self->rules.count == 0)
            take(session, &verdict);
    }
    if (self->rules.count > 0)
        look_soon(self);
}

void attention_called(struct session *session, const char *text)
{
    struct attention *self = &session->attention;
    free(self->notification);
    self->notification = xstrdup(text);
    AUTO_BUF struct buf screen = {0};
    self->screen_hash = read_screen(pane_vt(session->pane), &screen);
    if (self->rules.count > 0)
        look_soon(self);
    if (self->verdict.state != STATE_IDLE || verdict_is_reported(&self->verdict))
        return;
    self->unseen = true;
    verdict_set_text(self->call, text, strlen(text));
    server_touch_list(session->server);
}

void attention_resized(struct session *session)
{
    session->attention.resized = session->attention.verdict.state == STATE_BLOCKED;
}

void attention_typed(struct session *session)
{
    session->attention.resized = false;
    attention_seen(session);
}

void attention_seen(struct session *session)
{
    if (session->attention.unseen)
        server_touch_list(session->server);
    session->attention.unseen = false;
    session->attention.call[0] = '\0';
}

enum state attention_state(const struct attention *attention)
{
    if (attention->verdict.state < STATE_DONE)
        return attention->verdict.state;
    return attention->unseen ? STATE_DONE : STATE_IDLE;
}

const char *attention_detail(const struct attention *attention)
{
    return *attention->call ? attention->call : attention->verdict.detail;
}

json_object *attention_explain(const struct session *session)
{
    const struct attention *self = &session->attention;
    const struct judgement *verdict = &self->verdict;
    bool running = session->phase == PHASE_RUNNING, called = *self->call != '\0';
    json_object *why = js_new("signal", !running ? "process"
                                        : called ? "notification"
                                                 : verdict->source);
    js_set_str(why, "evidence", !running ? "" : called ? self->call : verdict->evidence);
    js_set(why, "rule", running && verdict->rule ? json_object_new_int(verdict->rule) : NULL);
    js_set_int(why, "rules", (int64_t)self->rules.count);
    js_set_str(why, "report", vt_status(pane_vt(session->pane)));
    return why;
}

void attention_init(struct session *session)
{
    session->attention =
        (struct attention){.timer = timer_new(session->server->loop, on_look, session),
                           .verdict = {.state = STATE_IDLE, .source = "none"},
                           .report = xstrdup("")};
}

void attention_free(struct attention *attention)
{
    json_object_put(attention->section);
    status_rules_free(&attention->rules);
    timer_free(attention->timer);
    free(attention->report);
    free(attention->notification);
}

bool attention_set_rules(struct session *session, json_object *section, struct err *err)
{
    json_object_get(section);
    attention_free(&session->attention);
    attention_init(session);
    session->attention.section = section;
    if (status_rules_read("status", section, &session->attention.rules, err))
        return true;
    status_rules_free(&session->attention.rules);
    return false;
}
