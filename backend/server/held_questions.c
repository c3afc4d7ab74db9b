#include "backend/server/held_questions.h"

#include <string.h>

#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/server/inquiry.h"
#include "backend/server/notice.h"
#include "backend/server/store.h"

static held_answerer *send_answer;

static bool settle(struct session *session, const struct inquiry *inquiry, const char *answer,
                   struct err *err)
{
    return send_answer(session, inquiry->key, strcmp(answer, "apply") == 0, err);
}

static bool is_asked(json_object *questions, uint32_t key)
{
    js_each(question, questions)
        if (js_int(question, "key", -1) == key)
            return true;
    return false;
}

static void follow_questions(struct session *session, json_object *questions, struct strv *held)
{
    for (const struct inquiry *next, *old = session->inquiries; old; old = next) {
        next = old->next;
        if (old->kind == INQUIRY_CHANGE && !is_asked(questions, old->key))
            inquiry_drop(session, INQUIRY_CHANGE, old->key);
    }
    js_each(question, questions) {
        const char *subject = js_str(question, "subject", "");
        AUTO_FREE char *line = NULL;
        if (js_bool(question, "on_host"))
            line = xasprintf("on the host already: keep %s?", subject);
        else
            strv_take(held, text_cleaned(subject));
        inquiry_put(session, &(struct inquiry){.kind = INQUIRY_CHANGE,
                                               .key = (uint32_t)js_int(question, "key", 0),
                                               .subject = (char *)subject,
                                               .detail = (char *)js_str(question, "detail", ""),
                                               .settle = settle,
                                               .line = line});
    }
}

bool held_questions_warn(struct session *session, const char *text)
{
    struct strv *warnings = &session->spec.warnings, ordered = {0};
    if (strv_has(warnings, text))
        return false;
    /* First, since the cockpit has room for one. */
    strv_add(&ordered, text);
    strv_append(&ordered, warnings);
    strv_free(warnings);
    *warnings = ordered;
    log_line("%s: %s", session->spec.name, text);
    /* The pane's own notifications must not crowd this one out. */
    session->notice_at = 0;
    notice_notify(session, "", text);
    session->transient = false;
    return true;
}

static void add_cleaned(json_object *state, const char *key, struct strv *list)
{
    json_object *texts = js_get(state, key);
    js_each(text, texts)
        strv_take(list, text_cleaned(json_object_get_string(text)));
}

void held_questions_follow(struct session *session, json_object *state, held_answerer *answerer)
{
    AUTO_STRV struct strv alarms = {0}, old = {0}, warnings = {0}, held = {0};
    json_object *files = json_object_new_object(), *before = js_get(session->protections, "files");
    send_answer = answerer ? answerer : send_answer;
    follow_questions(session, js_get(state, "questions"), &held);
    add_cleaned(state, "alarms", &alarms);
    add_cleaned(state, "warnings", &warnings);
    js_strv(before, "alarms", &old);
    for (size_t i = 0; i < old.len; i++)
        if (!strv_has(&alarms, old.items[i]))
            strv_remove(&session->spec.warnings, old.items[i]);
    for (size_t i = 0; i < alarms.len; i++)
        held_questions_warn(session, alarms.items[i]);
    for (size_t i = 0; i < warnings.len; i++)
        if (!strv_has(&session->spec.warnings, warnings.items[i]))
            strv_add(&session->spec.warnings, warnings.items[i]);
    js_set_strv(files, "alarms", &alarms);
    js_set_strv(files, "held", &held);
    js_set_bool(files, "filtered", js_bool(js_bool(state, "running") ? state : before, "filtered"));
    bool changed = !json_object_equal(files, before);
    if (!session->protections || !changed) {
        json_object_put(files);
        return;
    }
    js_set(session->protections, "files", files);
    if (session->phase != PHASE_STARTING)
        store_record_or_log(session);
    server_touch_list(session->server);
}
