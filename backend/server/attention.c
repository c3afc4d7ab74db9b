#include "backend/server/attention.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/server/session.h"

enum {
    NOTE_VERSION = 1,
    NOTIFICATION_MAX = 1024,
    LOOK_MS = 100,
    CALM_MS = 250, /* agents drop their spinner a moment before they draw a question */
};

static void add_text(struct buf *note, const char *text, size_t max)
{
    buf_blob(note, text, text ? zmin(strlen(text), max) : 0);
}

/* What a next server could not tell from the screen. */
static void leave_note(struct session *session)
{
    struct attention *self = &session->attention;
    AUTO_BUF struct buf note = {0};
    if (attention_state(self) != self->noted)
        self->since = clock_wall_ms();
    self->noted = attention_state(self);
    buf_varint(&note, NOTE_VERSION);
    buf_varint(&note, self->verdict.state);
    buf_varint(&note, self->unseen | self->resized << 1 | session->has_worked << 2);
    buf_varint(&note, self->since);
    buf_varint(&note, self->screen_hash);
    add_text(&note, self->verdict.detail, VERDICT_TEXT_MAX);
    add_text(&note, self->call, VERDICT_TEXT_MAX);
    add_text(&note, self->notification, NOTIFICATION_MAX);
    pane_set_note(session->pane, &note);
}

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
    leave_note(session);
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
    fault_enter(pane_suspect(session->pane), FAULT_SCREEN);
    if (with_screen && read_screen(vt, &screen) != self->screen_hash) {
        free(self->notification);
        self->notification = NULL;
    }
    struct signals signals = {
        vt_status(vt), {vt_title(vt), self->notification, with_screen ? buf_str(&screen) : NULL}};
    status_judge(&self->rules, &signals, verdict);
    fault_leave();
}

static bool is_cut_off(const struct attention *self, const struct judgement *verdict)
{
    return self->resized && verdict->state == STATE_IDLE && !verdict->rule &&
           !verdict_is_reported(verdict);
}

static void on_look(void *context)
{
    struct session *session = context;
    struct attention *self = &session->attention;
    struct judgement verdict;
    judge(session, true, &verdict);
    if (is_cut_off(self, &verdict))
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

void attention_assume(struct session *session, enum state state)
{
    if (state >= STATE_WORKING && state <= STATE_IDLE)
        session->attention.verdict.state = state;
}

static char *read_text(struct reader *in, size_t max)
{
    size_t len;
    const char *text = reader_blob(in, max, &len);
    struct buf clean = {0};
    text_clean(text, len, "", &clean);
    return buf_take(&clean);
}

void attention_recall(struct session *session)
{
    struct attention *self = &session->attention;
    AUTO_BUF struct buf note = {0};
    pane_note(session->pane, &note);
    struct reader in = reader_of(note.data, note.len);
    reader_varint(&in, NOTE_VERSION);
    enum state state = reader_varint(&in, STATE_IDLE);
    unsigned flags = reader_varint(&in, UINT8_MAX);
    int64_t since = (int64_t)reader_varint(&in, clock_wall_ms());
    uint64_t screen_hash = reader_varint(&in, UINT64_MAX);
    AUTO_FREE char *detail = read_text(&in, VERDICT_TEXT_MAX);
    AUTO_FREE char *call = read_text(&in, VERDICT_TEXT_MAX);
    AUTO_FREE char *notification = read_text(&in, NOTIFICATION_MAX);
    if (in.bad || state == STATE_STARTING)
        return;
    self->verdict = (struct judgement){.state = state, .source = "none"};
    verdict_set_text(self->verdict.detail, detail, strlen(detail));
    if (!*self->call)
        verdict_set_text(self->call, call, strlen(call));
    self->unseen = (flags & 1) || *self->call;
    self->resized = flags & 2;
    session->has_worked |= (flags & 4) != 0;
    self->screen_hash = screen_hash;
    free(self->notification);
    self->notification = *notification ? xstrdup(notification) : NULL;
    self->noted = attention_state(self);
    self->since = since;
    /* The record knows better only if a server that was leaving wrote it. */
    if (since >= session->since || session->timed != self->noted) {
        session->timed = session->announced = self->noted;
        session->since = since;
    }
}

void attention_look_now(struct session *session)
{
    struct judgement verdict;
    judge(session, true, &verdict);
    if (!is_cut_off(&session->attention, &verdict))
        take(session, &verdict);
}

void attention_report(struct session *session, const char *text)
{
    session->attention.unseen = true;
    verdict_set_text(session->attention.call, text, strlen(text));
    server_touch_list(session->server);
}

void attention_pin(struct session *session, const char *constant)
{
    session->attention.pinned = constant;
    server_touch_list(session->server);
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
    if (self->verdict.state == STATE_IDLE && !verdict_is_reported(&self->verdict))
        attention_report(session, text);
    leave_note(session);
}

void attention_resized(struct session *session)
{
    session->attention.resized = session->attention.verdict.state == STATE_BLOCKED;
    leave_note(session);
}

void attention_typed(struct session *session)
{
    bool was_resized = session->attention.resized;
    session->attention.resized = false;
    attention_seen(session);
    if (was_resized)
        leave_note(session);
}

void attention_seen(struct session *session)
{
    if (!session->attention.unseen && !*session->attention.call)
        return;
    session->attention.unseen = false;
    session->attention.call[0] = '\0';
    server_touch_list(session->server);
    leave_note(session);
}

enum state attention_state(const struct attention *attention)
{
    if (attention->pinned)
        return STATE_BLOCKED;
    if (attention->verdict.state < STATE_DONE)
        return attention->verdict.state;
    return attention->unseen ? STATE_DONE : STATE_IDLE;
}

const char *attention_detail(const struct attention *attention)
{
    if (attention->pinned)
        return attention->pinned;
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
