/* Questions for the user, and the connections that wait for their answers. */
#pragma once

#include "backend/egress/verdict.h"

enum {
    QUESTIONS_MAX = 64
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
};

struct proxy;
struct ticket;

/* All zeros is empty. */
struct questions {
    struct question *first; /* the oldest */
    int64_t last_id;
    struct strv passes;        /* hosts that were allowed once while nobody waited */
    enum answer about_secrets; /* the last such answer */
    bool withheld;             /* some secret has not been let go, so "send" cannot stand for all */
};

/* `wake` is called when an answer comes later. Look at the ticket first: it may have one now. */
struct ticket *ask(struct proxy *proxy, enum ask_kind kind, const struct host *host,
                   const char *detail, void (*wake)(void *context), void *context);
enum answer ticket_answer(const struct ticket *ticket);
/* The question stays. NULL is allowed. */
void ticket_free(struct ticket *ticket);

bool questions_answer(struct proxy *proxy, int64_t id, const char *word, struct err *err);
/* Removes those that the policy now decides. */
void questions_review(struct proxy *proxy);
json_object *questions_json(const struct questions *questions);
/* After the last ticket. */
void questions_free(struct questions *questions);
