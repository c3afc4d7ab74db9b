/* What all parts of abx-egress share. docs/proxy.md says how it behaves. */
#pragma once

#include <sys/queue.h>

#include "backend/egress/ask.h"
#include "backend/egress/inspect/tokens.h"
#include "backend/egress/keys.h"
#include "backend/egress/ledger.h"
#include "backend/egress/upstream.h"

enum {
    PROXY_VERSION = 1,
    PROXY_CONNECTIONS_MAX = 4096,
    PROXY_HELD_MAX = 256 << 20, /* of all the bodies that are held for inspection */
};

enum dlp_action {
    ACTION_OFF,
    ACTION_REDACT,
    ACTION_BLOCK,
    ACTION_ASK,
};

struct proxy {
    uv_loop_t *loop;
    struct control *control;
    struct bridge *bridge;
    bool started;

    struct net_policy policy;
    unsigned ask_seconds;
    struct keys keys;
    struct strv foreign_ok, model_hosts, git_hosts, protected_branches;
    struct upstreams upstreams;
    struct tls *tls;
    enum dlp_action dlp_action;
    char *project;   /* salts the fingerprints of secrets */
    struct dlp *dlp; /* this and the next two may be NULL */
    struct classifier *classifier;
    struct audit *audit;

    LIST_HEAD(, peer) peers;
    size_t connections, connections_max, held;
    struct ledger ledger;
    struct questions questions;
    struct token_total tokens;
    int64_t denied, findings;
    char *last_refusal;
};

/* Takes the "start" request, confines the process, and fills in the reply. */
bool proxy_start(struct proxy *proxy, json_object *request, json_object *reply, struct err *err);
bool proxy_set_policy(struct proxy *proxy, json_object *json, struct err *err);
/* Closes every connection and completes the audit. */
void proxy_stop(struct proxy *proxy);
void proxy_free(struct proxy *proxy);

/* Whether a model's reply may hold a placeholder. */
bool proxy_restores(const struct proxy *proxy);

/* Something in the "state" event has changed. */
void proxy_changed(struct proxy *proxy);
/* Counts new findings, and tells the server. `outcome` is redacted, blocked, held or sent. */
void proxy_found(struct proxy *proxy, unsigned count, const char *kinds, const char *host,
                 const char *outcome);
/* Counts and logs a refusal. */
void proxy_refused(struct proxy *proxy, const char *text);
