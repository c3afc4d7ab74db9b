/* Questions for the user, and the connections that wait for their answers. */
#pragma once

#include "backend/egress/verdict.h"

enum {
    QUESTIONS_MAX = 64,
    CONSENTS_MAX = 4096, /* in each of the two lists; past it the oldest is asked about again */
};

enum answer {
    ANSWER_NONE, /* not yet */
    ANSWER_LATE,
    ANSWER_CROWDED, /* there is no room for another question */
    ANSWER_POLICY,  /* a new policy has settled it */
    ANSWER_ONCE,
    ANSWER_EARLY, /* the server's, for what an agent calls as it starts */
    ANSWER_DENY,
    ANSWER_SEND,
    ANSWER_REDACT,
    ANSWER_BLOCK,
};

enum ask_kind {
    ASK_HOST,
    ASK_DATA,         /* about one body alone */
    ASK_SECRET,       /* a body with a secret that is new */
    ASK_SECRET_AGAIN, /* a body whose secrets have all been seen before */
    ASK_UNREDACTED,   /* one secret, in a body that cannot be changed */
};

struct proxy;
struct ticket;

/* All zeros is empty. */
struct questions {
    struct question *first; /* the oldest */
    int64_t last_id;
    struct strv passes;        /* hosts that were allowed once while nobody waited */
    enum answer about_secrets; /* the last such answer */
    struct strv sent, blocked; /* fingerprints of secrets, by the answer to ASK_UNREDACTED */
    size_t consents;           /* how often those have changed */
    bool withheld;             /* some secret has not been let go, so "send" cannot stand for all */
};

/* `wake` is called when an answer comes later. Look at the ticket first: it may have one now. */
struct ticket *ask(struct proxy *proxy, enum ask_kind kind, const struct host *host,
                   const char *detail, void (*wake)(void *context), void *context);
/* The same for ASK_UNREDACTED. The answer, send or block, holds for that secret from then on. */
struct ticket *ask_to_send(struct proxy *proxy, const struct host *host, const char *kind,
                           const char *fingerprint, void (*wake)(void *context), void *context);
enum answer ticket_answer(const struct ticket *ticket);
/* The question stays. NULL is allowed. */
void ticket_free(struct ticket *ticket);

bool questions_answer(struct proxy *proxy, int64_t id, const char *word, struct err *err);
/* As the answer "send" for that secret, whether or not it has been asked about. */
void questions_consent(struct proxy *proxy, const char *fingerprint);
/* Removes those that the policy now decides. */
void questions_review(struct proxy *proxy);
json_object *questions_json(const struct questions *questions);
/* After the last ticket. */
void questions_free(struct questions *questions);
