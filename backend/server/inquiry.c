#include "backend/server/inquiry.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/clock.h"
#include "backend/base/text.h"
#include "backend/server/session.h"

static const struct {
    const char *name, *verb;
    const char *answers[5];
} kinds[INQUIRY_KINDS] = {
    [INQUIRY_HOST] = {"host", "reach", {"once", "session", "always", "deny"}},
    [INQUIRY_DATA] = {"data", "send a secret to", {"redact", "send", "block"}},
    [INQUIRY_COMMAND] = {"command", "run", {"once", "deny"}},
    [INQUIRY_PRESETS] = {"presets", "allow the presets", {"suggested", "all", "none"}},
    [INQUIRY_TAG] = {"tag", "sign the tag", {"sign", "deny"}},
    [INQUIRY_CHANGE] = {"change", "change", {"apply", "discard"}},
    [INQUIRY_SECRET] = {"secret", "send a secret to", {"send", "always", "block"}},
};

/* The same after a restart of the server, which asks the askers again. */
static int64_t id_of(const struct inquiry *inquiry)
{
    return (int64_t)inquiry->key * 8 + inquiry->kind + 1;
}

static struct inquiry **find(struct session *session, enum inquiry_kind kind, uint32_t key)
{
    struct inquiry **link = &session->inquiries;
    while (*link && ((*link)->kind != kind || (*link)->key != key))
        link = &(*link)->next;
    return link;
}

static void clear(struct inquiry *inquiry)
{
    free(inquiry->subject);
    free(inquiry->detail);
    free(inquiry->line);
}

void inquiry_put(struct session *session, const struct inquiry *inquiry)
{
    struct inquiry **link = find(session, inquiry->kind, inquiry->key), copy = *inquiry;
    if (!*link)
        *link = xcalloc(1, sizeof **link);
    copy.next = (*link)->next;
    copy.asked = copy.asked ? copy.asked : (*link)->asked ? (*link)->asked : clock_wall_ms();
    copy.subject = text_cleaned(inquiry->subject);
    struct buf detail = {0};
    if (inquiry->detail)
        text_clean(inquiry->detail, strlen(inquiry->detail),
                   copy.kind == INQUIRY_CHANGE ? "\n\t" : "", &detail);
    copy.detail = buf_take(&detail);
    copy.line = inquiry->line ? text_cleaned(inquiry->line)
                              : xasprintf("%s %s?", kinds[copy.kind].verb, copy.subject);
    clear(*link);
    **link = copy;
    server_touch_list(session->server);
}

void inquiry_drop(struct session *session, enum inquiry_kind kind, uint32_t key)
{
    struct inquiry **link = find(session, kind, key), *inquiry = *link;
    if (!inquiry)
        return;
    *link = inquiry->next;
    clear(inquiry);
    free(inquiry);
    server_touch_list(session->server);
}

void inquiries_drop_all(struct session *session)
{
    while (session->inquiries)
        inquiry_drop(session, session->inquiries->kind, session->inquiries->key);
}

void inquiries_drop_waiting(struct session *session)
{
    for (const struct inquiry *next, *one = session->inquiries; one; one = next) {
        next = one->next;
        if (one->kind != INQUIRY_CHANGE)
            inquiry_drop(session, one->kind, one->key);
    }
}

const struct inquiry *inquiry_blocking(const struct session *session)
{
    const struct inquiry *inquiry = session->inquiries;
    while (inquiry && !inquiry->waiting)
        inquiry = inquiry->next;
    return inquiry;
}

static const char *find_answer(const struct inquiry *inquiry, const char *given)
{
    const char *const *answer = kinds[inquiry->kind].answers;
    while (*answer && strcasecmp(*answer, given) != 0)
        answer++;
    return *answer;
}

static bool refuse_answer(const struct inquiry *inquiry, const char *given, struct err *err)
{
    AUTO_BUF struct buf words = {0};
    for (const char *const *answer = kinds[inquiry->kind].answers; *answer; answer++)
        buf_printf(&words, "%s%s", !words.len ? "" : answer[1] ? ", " : " or ", *answer);
    return fail_usage(err, "\"%.40s\" is no answer to \"%s\": say %s", given, inquiry->line,
                      buf_str(&words));
}

bool inquiry_answer(struct session *session, int64_t id, const char *subject, const char *answer,
                    struct err *err)
{
    const struct inquiry *meant = NULL, *other = NULL;
    for (const struct inquiry *one = session->inquiries; one; one = one->next) {
        if ((id && id != id_of(one)) || (subject && strcasecmp(subject, one->subject) != 0))
            continue;
        if (meant && find_answer(one, answer))
            return fail(err,
                        "%s has several questions; say which, as \"abx-tui answer\" lists them",
                        session->spec.name);
        *(find_answer(one, answer) ? &meant : &other) = one;
    }
    if (!meant && other)
        return refuse_answer(other, answer, err);
    if (!meant)
        return fail(err, "%s has no %sopen question", session->spec.name,
                    session->inquiries ? "such " : "");
    enum inquiry_kind kind = meant->kind;
    uint32_t key = meant->key;
    if (!meant->settle(session, meant, find_answer(meant, answer), err))
        return false;
    inquiry_drop(session, kind, key);
    return true;
}

json_object *inquiries_describe(const struct session *session)
{
    json_object *list = json_object_new_array();
    for (const struct inquiry *one = session->inquiries; one; one = one->next) {
        json_object *object = js_new("kind", kinds[one->kind].name);
        AUTO_STRV struct strv answers = {0};
        strv_extend(&answers, kinds[one->kind].answers);
        js_set_int(object, "id", id_of(one));
        js_set_str(object, "subject", one->subject);
        js_set_str(object, "text", one->line);
        js_set_str(object, "detail", one->detail);
        js_set_bool(object, "waiting", one->waiting);
        js_set_int(object, "asked_ms", one->asked);
        js_set_strv(object, "answers", &answers);
        json_object_array_add(list, object);
    }
    return list;
}
