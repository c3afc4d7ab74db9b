/* Decides on one whole request body or message for a model host: the rules, the classifier, the
 * user. */
#pragma once

#include "backend/egress/inspect/dlp.h"
#include "backend/egress/proxy.h"

enum vet_state {
    VET_WAITING,
    VET_PASSED,
    VET_REFUSED,
};

struct audit_flow;

struct vet {
    /* Set these, and zero the rest. */
    struct proxy *proxy;
    const struct host *host;
    struct audit_flow *flow;
    struct buf *body;
    bool signed_in; /* with a subscription, whose host may check a body's checksum */
    void (*wake)(void *context);
    void *context;

    bool replaced; /* once passed: the body is now decoded and redacted */
    char *why;     /* once refused */

    struct dlp_result found;

    /* The rest is vet.c's. */
    enum vet_state state;
    bool redact, classified;
    bool asks_each;   /* it cannot be redacted, so each secret needs the user's consent */
    size_t consented; /* how many have that */
    struct ticket *ticket;
    struct classifier_call *call;
};

/* `type` and `encoding` may be NULL. */
void vet_start(struct vet *vet, const char *type, const char *encoding);
/* While it is VET_WAITING, `wake` will be called. */
enum vet_state vet_poll(struct vet *vet);
/* Leaves it all zeros, which is allowed too. */
void vet_free(struct vet *vet);
