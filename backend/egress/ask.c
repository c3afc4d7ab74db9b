#include "backend/egress/ask.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/watch.h"
#include "backend/egress/proxy.h"

struct question {
    struct question *next;
    int64_t id, asked_ms;
    enum ask_kind kind; /* never ASK_SECRET_AGAIN */
    struct host host;
    char *detail;
    char *fingerprint; /* for ASK_UNREDACTED */
    LIST_HEAD(, ticket) tickets;
};

struct ticket {
    LIST_ENTRY(ticket) link;
    struct proxy *proxy;
    enum answer answer; /* it is on a question's list until it has one */
    struct timer *timer;
    void (*wake)(void *context);
    void *context;
};

static void leave(struct ticket *ticket, enum answer answer)
{
    if (ticket->answer != ANSWER_NONE)
        return;
    LIST_REMOVE(ticket, link);
    ticket->answer = answer;
    proxy_changed(ticket->proxy);
}

static void on_timer(void *context)
{
    struct ticket *ticket = context;
    leave(ticket, ANSWER_LATE);
    ticket->wake(ticket->context);
}

static void note_consent(struct questions *questions, const char *fingerprint, bool send)
{
    struct strv *list = send ? &questions->sent : &questions->blocked;
    strv_remove(&questions->sent, fingerprint);
    strv_remove(&questions->blocked, fingerprint);
    if (list->len >= CONSENTS_MAX)
        strv_remove(list, list->items[0]);
    strv_add(list, fingerprint);
    questions->withheld |= !send;
    questions->consents++;
}

static void settle(struct questions *questions, struct question **link, enum answer answer)
{
    struct question *question = *link;
    for (struct ticket *ticket; (ticket = LIST_FIRST(&question->tickets));) {
        leave(ticket, answer);
        timer_start(ticket->timer, 0);
    }
    if (question->kind == ASK_SECRET) {
        questions->about_secrets = answer;
        questions->withheld |= answer != ANSWER_SEND;
    }
    if (question->fingerprint && (answer == ANSWER_SEND || answer == ANSWER_BLOCK))
        note_consent(questions, question->fingerprint, answer == ANSWER_SEND);
    *link = question->next;
    free(question->fingerprint);
    free(question->detail);
    free(question);
}

/* When they are full, the oldest that nobody waits for makes way. NULL if there is none. */
static struct question *add(struct questions *questions, enum ask_kind kind,
                            const struct host *host, const char *detail)
{
    struct question **link, **idle = NULL;
    size_t count = 0;
    for (link = &questions->first; *link; link = &(*link)->next, count++)
        if (!idle && LIST_EMPTY(&(*link)->tickets))
            idle = link;
    if (count >= QUESTIONS_MAX && !idle)
        return NULL;
    struct question *question = *link = xcalloc(1, sizeof *question);
    *question = (struct question){.id = ++questions->last_id,
                                  .asked_ms = clock_wall_ms(),
                                  .kind = kind,
                                  .host = *host,
                                  .detail = xstrdup(detail)};
    if (count >= QUESTIONS_MAX)
        settle(questions, idle, ANSWER_CROWDED);
    return question;
}

/* An answer covers only what was shown, so a body joins no question while others wait on it. */
static struct question *find(const struct questions *questions, enum ask_kind kind,
                             const struct host *host, const char *detail)
{
    for (struct question *question = questions->first; question; question = question->next) {
        if (strcmp(question->host.name, host->name) != 0)
            continue;
        bool same = strcmp(question->detail, detail) == 0;
        if (kind == ASK_SECRET_AGAIN ? question->kind == ASK_SECRET && same
            : kind == ASK_DATA ? question->kind == kind && same && LIST_EMPTY(&question->tickets)
                               : kind == ASK_HOST && question->kind == kind)
            return question;
    }
    return NULL;
}

/* An agent sends its whole history with every turn, and nobody wants to be asked each time. */
static enum answer remembered(struct questions *questions, enum ask_kind kind,
                              const struct host *host)
{
    if (kind == ASK_HOST && strv_has(&questions->passes, host->name)) {
        strv_remove(&questions->passes, host->name);
        return ANSWER_ONCE;
    }
    if (kind != ASK_SECRET_AGAIN)
        return ANSWER_NONE;
    for (const struct question *question = questions->first; question; question = question->next)
        if (question->kind == ASK_SECRET)
            return ANSWER_NONE;
    enum answer last = questions->about_secrets;
    return last == ANSWER_REDACT || (last == ANSWER_SEND && !questions->withheld) ? last
                                                                                  : ANSWER_NONE;
}

static struct ticket *new_ticket(struct proxy *proxy, enum answer answer,
                                 void (*wake)(void *context), void *context)
{
    struct ticket *ticket = xmalloc(sizeof *ticket);
    *ticket = (struct ticket){.proxy = proxy, .answer = answer, .wake = wake, .context = context};
    return ticket;
}

/* `question` is NULL if there was no room for it. */
static struct ticket *wait_for(struct question *question, struct ticket *ticket)
{
    if (!question) {
        ticket->answer = ANSWER_CROWDED;
        return ticket;
    }
    LIST_INSERT_HEAD(&question->tickets, ticket, link);
    ticket->timer = timer_new(ticket->proxy->loop, on_timer, ticket);
    timer_start(ticket->timer, ticket->proxy->ask_seconds * 1000ULL);
    proxy_changed(ticket->proxy);
    return ticket;
}

struct ticket *ask(struct proxy *proxy, enum ask_kind kind, const struct host *host,
                   const char *detail, void (*wake)(void *context), void *context)
{
    struct questions *questions = &proxy->questions;
    struct ticket *ticket = new_ticket(proxy, remembered(questions, kind, host), wake, context);
    if (ticket->answer != ANSWER_NONE)
        return ticket;
    struct question *question = find(questions, kind, host, detail);
    if (!question)
        question = add(questions, kind == ASK_SECRET_AGAIN ? ASK_SECRET : kind, host, detail);
    questions->withheld |= !question && kind == ASK_SECRET;
    return wait_for(question, ticket);
}

static struct question **find_secret(struct questions *questions, const char *fingerprint)
{
    struct question **link = &questions->first;
    while (*link && !((*link)->fingerprint && strcmp((*link)->fingerprint, fingerprint) == 0))
        link = &(*link)->next;
    return link;
}

struct ticket *ask_to_send(struct proxy *proxy, const struct host *host, const char *kind,
                           const char *fingerprint, void (*wake)(void *context), void *context)
{
    struct questions *questions = &proxy->questions;
    if (strv_has(&questions->sent, fingerprint))
        return new_ticket(proxy, ANSWER_SEND, wake, context);
    if (strv_has(&questions->blocked, fingerprint))
        return new_ticket(proxy, ANSWER_BLOCK, wake, context);
    AUTO_FREE char *detail =
        xasprintf("it holds %s, which cannot be redacted under a subscription sign-in", kind);
    struct question *question = *find_secret(questions, fingerprint);
    if (!question && (question = add(questions, ASK_UNREDACTED, host, detail)))
        question->fingerprint = xstrdup(fingerprint);
    return wait_for(question, new_ticket(proxy, ANSWER_NONE, wake, context));
}

void questions_consent(struct proxy *proxy, const char *fingerprint)
{
    struct question **link = find_secret(&proxy->questions, fingerprint);
    if (*link)
        settle(&proxy->questions, link, ANSWER_SEND);
    else
        note_consent(&proxy->questions, fingerprint, true);
    proxy_changed(proxy);
}

enum answer ticket_answer(const struct ticket *ticket)
{
    return ticket->answer;
}

void ticket_free(struct ticket *ticket)
{
    if (!ticket)
        return;
    leave(ticket, ANSWER_LATE);
    timer_free(ticket->timer);
    free(ticket);
}

bool questions_answer(struct proxy *proxy, int64_t id, const char *word, struct err *err)
{
    static const char *const words[] = {
        [ANSWER_ONCE] = "once", [ANSWER_EARLY] = "early",   [ANSWER_DENY] = "deny",
        [ANSWER_SEND] = "send", [ANSWER_REDACT] = "redact", [ANSWER_BLOCK] = "block",
    };
    struct questions *questions = &proxy->questions;
    struct question **link = &questions->first;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    if (!*link)
        return fail(err, "there is no question %" PRId64, id);
    bool about_host = (*link)->kind == ASK_HOST;
    enum answer answer = about_host ? ANSWER_ONCE : ANSWER_SEND;
    for (; strcmp(words[answer], word) != 0; answer++)
        if (answer == (about_host ? ANSWER_DENY : ANSWER_BLOCK))
            return fail(err, "the answer must be %s",
                        about_host ? "once or deny" : "send, redact or block");
    if (answer == ANSWER_REDACT && (*link)->fingerprint)
        return fail(err, "the answer must be send or block");
    if (answer == ANSWER_ONCE && LIST_EMPTY(&(*link)->tickets))
        strv_add(&questions->passes, (*link)->host.name);
    settle(questions, link, answer);
    proxy_changed(proxy);
    return true;
}

void questions_review(struct proxy *proxy)
{
    for (struct question **link = &proxy->questions.first; *link;) {
        if ((*link)->kind == ASK_HOST &&
            verdict_for_host(&proxy->policy, &(*link)->host).action != VERDICT_ASK)
            settle(&proxy->questions, link, ANSWER_POLICY);
        else
            link = &(*link)->next;
    }
    proxy_changed(proxy);
}

json_object *questions_json(const struct questions *questions)
{
    json_object *list = json_object_new_array();
    for (const struct question *question = questions->first; question; question = question->next) {
        int waiting = 0;
        for (const struct ticket *ticket = LIST_FIRST(&question->tickets); ticket;
             ticket = LIST_NEXT(ticket, link))
            waiting++;
        json_object *item = js_new("kind", question->kind == ASK_HOST ? "host"
                                           : question->fingerprint    ? "secret"
                                                                      : "data");
        if (question->fingerprint)
            js_set_str(item, "fingerprint", question->fingerprint);
        js_set_int(item, "id", question->id);
        js_set_str(item, "host", question->host.name);
        js_set_int(item, "port", question->host.port);
        js_set_str(item, "detail", question->detail);
        js_set_int(item, "waiting", waiting);
        js_set_int(item, "asked", question->asked_ms);
        json_object_array_add(list, item);
    }
    return list;
}

void questions_free(struct questions *questions)
{
    while (questions->first)
        settle(questions, &questions->first, ANSWER_DENY);
    strv_free(&questions->passes);
    strv_free(&questions->sent);
    strv_free(&questions->blocked);
}
