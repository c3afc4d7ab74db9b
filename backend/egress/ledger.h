/* The hosts that the sandbox has tried, and how each fared. */
#pragma once

#include "backend/egress/stream.h"
#include "backend/egress/verdict.h"

enum {
    LEDGER_MAX = 1024 /* then the one that was longest unused makes way */
};

struct entry {
    struct entry *next;
    struct host host;
    enum verdict_action verdict;
    const char *why; /* static */
    uint64_t requests;
    unsigned open; /* while it is not 0, the entry stays */
    struct traffic traffic;
    int64_t last_ms;
};

/* All zeros is empty. */
struct ledger {
    struct entry *first; /* the latest */
    size_t len;
};

/* Finds or makes the entry, and counts one more connection as open. */
struct entry *ledger_open(struct ledger *ledger, const struct host *host);
/* Brings the verdicts up to date with a policy that has replaced `old`. */
void ledger_review(struct ledger *ledger, const struct net_policy *old,
                   const struct net_policy *policy);
json_object *ledger_json(const struct ledger *ledger);
void ledger_free(struct ledger *ledger);
