#include "backend/egress/vet.h"

#include <stdlib.h>

#include "backend/base/log.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/classifier.h"

static void refuse(struct vet *vet, const char *before, const char *detail)
{
    vet->why = xasprintf("%s%s", before, detail);
    vet->state = VET_REFUSED;
}

static const char *lead_in(const struct vet *vet)
{
    return vet->found.outcome == DLP_OPAQUE ? "it cannot be inspected: " : "it holds ";
}

static const char *explain(enum answer answer)
{
    return answer == ANSWER_LATE      ? "the user was asked and has not answered"
           : answer == ANSWER_CROWDED ? "too many questions wait for the user"
                                      : "the user said no";
}

static void pass(struct vet *vet)
{
    vet->state = VET_PASSED;
    if (!vet->redact)
        return;
    buf_free(vet->body);
    *vet->body = vet->found.text;
    vet->found.text = (struct buf){0};
    vet->replaced = true;
    audit_body_replaced(vet->flow, vet->body->len);
    AUTO_FREE char *note = xasprintf("redacted %s", vet->found.detail);
    audit_note(vet->flow, note);
    if (vet->found.fresh > 0)
        log_line("%s in a request to %s", note, vet->host->name);
}

static void on_classified(void *context, enum classifier_verdict verdict, const char *reason)
{
    struct vet *vet = context;
    vet->call = NULL;
    if (verdict != CLASSIFIER_ALLOW)
        proxy_found(vet->proxy, 1, "flagged text", vet->host->name,
                    verdict == CLASSIFIER_ASK ? "held" : "blocked");
    if (verdict == CLASSIFIER_ALLOW)
        pass(vet);
    else if (verdict == CLASSIFIER_ASK)
        vet->ticket = ask(vet->proxy, ASK_DATA, vet->host, reason, vet->wake, vet->context);
    else
        refuse(vet, "", reason);
    vet->wake(vet->context);
}

/* The classifier has the last word, on the text with no secrets in it. */
static void classify(struct vet *vet)
{
    if (!vet->proxy->classifier || vet->classified || vet->found.outcome == DLP_OPAQUE) {
        pass(vet);
        return;
    }
    const struct buf *text = vet->found.text.len > 0 ? &vet->found.text : vet->body;
    vet->classified = true;
    vet->call = classifier_ask(vet->proxy->classifier, vet->host->name, text->data, text->len,
                               on_classified, vet);
}

static void refuse_unredactable(struct vet *vet, enum answer answer, const char *kind)
{
    vet->why =
        xasprintf("it holds %s, which cannot be redacted under a subscription sign-in, and %s",
                  kind, explain(answer));
    vet->state = VET_REFUSED;
}

/* Asks about one secret after the other, until one has to wait or is refused. */
static void ask_each(struct vet *vet)
{
    const struct secret **secrets = (const struct secret **)(void *)vet->found.secrets.data;
    for (; vet->consented < vet->found.secrets.len / sizeof(struct secret *); vet->consented++) {
        const struct secret *secret = secrets[vet->consented];
        AUTO_BUF struct buf fingerprint = {0};
        if (!vet->ticket) {
            dlp_fingerprint(secret, vet->proxy->project, &fingerprint);
            vet->ticket = ask_to_send(vet->proxy, vet->host, secret->kind, buf_str(&fingerprint),
                                      vet->wake, vet->context);
        }
        enum answer answer = ticket_answer(vet->ticket);
        if (answer == ANSWER_NONE)
            return;
        ticket_free(vet->ticket);
        vet->ticket = NULL;
        if (answer != ANSWER_SEND) {
            refuse_unredactable(vet, answer, secret->kind);
            return;
        }
    }
    vet->asks_each = false;
    classify(vet);
}

static const char *outcome_of(const struct vet *vet)
{
    return vet->state == VET_REFUSED ? "blocked"
           : vet->redact             ? "redacted"
           : vet->ticket             ? "held"
                                     : "sent";
}

void vet_start(struct vet *vet, const char *type, const char *encoding)
{
    struct proxy *proxy = vet->proxy;
    struct dlp_result *found = &vet->found;
    dlp_inspect(proxy->dlp, &(struct dlp_body){type, encoding, vet->body->data, vet->body->len},
                found);
    vet->asks_each = found->has_checksum && vet->signed_in && proxy->dlp_action != ACTION_BLOCK;
    vet->redact =
        found->outcome == DLP_FOUND && proxy->dlp_action == ACTION_REDACT && !vet->asks_each;
    if (vet->asks_each) {
        ask_each(vet);
    } else if (found->outcome == DLP_CLEAN || vet->redact) {
        classify(vet);
    } else if (proxy->dlp_action == ACTION_ASK) {
        enum ask_kind kind = found->outcome == DLP_OPAQUE ? ASK_DATA
                             : found->fresh > 0           ? ASK_SECRET
                                                          : ASK_SECRET_AGAIN;
        AUTO_FREE char *detail = xasprintf("%s%s", lead_in(vet), found->detail);
        vet->ticket = ask(proxy, kind, vet->host, detail, vet->wake, vet->context);
    } else {
        refuse(vet, lead_in(vet), found->detail);
    }
    proxy_found(proxy, found->fresh, found->fresh_kinds, vet->host->name, outcome_of(vet));
}

enum vet_state vet_poll(struct vet *vet)
{
    if (vet->asks_each && vet->state == VET_WAITING)
        ask_each(vet);
    enum answer answer = vet->ticket ? ticket_answer(vet->ticket) : ANSWER_NONE;
    if (answer == ANSWER_NONE)
        return vet->state;
    ticket_free(vet->ticket);
    vet->ticket = NULL;
    bool can_redact = vet->found.outcome == DLP_FOUND && !vet->classified;
    if (answer == ANSWER_SEND || (answer == ANSWER_REDACT && can_redact)) {
        vet->redact |= answer == ANSWER_REDACT;
        classify(vet);
        return vet->state;
    }
    AUTO_FREE char *why = xasprintf("%s, since %s", explain(answer),
                                    vet->classified ? "the classifier flagged it" : lead_in(vet));
    refuse(vet, why, vet->classified ? "" : vet->found.detail);
    return vet->state;
}

void vet_free(struct vet *vet)
{
    ticket_free(vet->ticket);
    classifier_cancel(vet->call);
    dlp_result_free(&vet->found);
    free(vet->why);
    *vet = (struct vet){0};
}
