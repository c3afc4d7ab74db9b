/*
 * One connection from the sandbox. Whatever happens to it, peer_run steps it through its states
 * until it has to wait; only peer_run frees it. exchange.c and websocket.c each run one state.
 */
#pragma once

#include "backend/egress/dial.h"
#include "backend/egress/http.h"

enum peer_state {
    PEER_REQUEST,  /* reading a request's head */
    PEER_APPROVAL, /* waiting for the user */
    PEER_CONNECT,  /* dialling, before answering a CONNECT */
    PEER_SNIFF,    /* looking at the first bytes in a tunnel */
    PEER_HANDSHAKE,
    PEER_EXCHANGE,
    PEER_TUNNEL,
    PEER_WEBSOCKET,
    PEER_CLOSING,
    PEER_GONE,
};

struct peer {
    LIST_ENTRY(peer) link;
    struct proxy *proxy;
    enum peer_state state;
    struct timer *deadline;
    struct stream *client, *server;
    struct http request;
    const char *path; /* into the request */

    /* Where it leads. */
    struct entry *entry; /* holds the host; NULL until there is one */
    struct route *route; /* our own copy, or NULL */
    bool secure;         /* to be reached over TLS of ours */
    bool approved, once; /* the latter: by the user and not by the policy */
    bool tunnelled;      /* a CONNECT has fixed the host */
    bool decrypted;      /* the client speaks TLS to us */
    bool counted, lingering;

    struct ticket *ticket;
    struct dial *dial;
    const struct upstream *relay; /* as in dial_result */
    struct audit_flow *flow;
    struct exchange *exchange;
    struct websocket *websocket;
    size_t held; /* its share of the proxy's */
};

/* Owns `fd`. */
void peer_accept(struct proxy *proxy, int fd);
/* Closes those that the policy no longer allows. */
void peers_review(struct proxy *proxy);
void peers_close(struct proxy *proxy);

/* For the modules that run a state. */
void peer_run(void *context);
void peer_enter(struct peer *peer, enum peer_state state);
/* Sets `server`, later; or refuses. */
void peer_dial(struct peer *peer, enum dial_mode mode);
/* For a state that is not reading: whether the client has left. */
bool peer_abandoned(struct peer *peer);
/* Accounts for `len` bytes held in all. False if that is more than can be spared. */
bool peer_hold(struct peer *peer, size_t len);
/* Whether the request at hand goes to a model. */
bool peer_is_model(const struct peer *peer);
bool peer_guards_branches(const struct peer *peer);
/* Whether its requests and replies are looked into. */
bool peer_is_intercepted(const struct peer *peer);
