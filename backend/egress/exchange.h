/* One request and its reply. exchange.c has the request's way out, and reply.c the way back. */
#pragma once

#include "backend/egress/mask.h"
#include "backend/egress/peer.h"
#include "backend/egress/vet.h"

enum exchange_phase {
    PHASE_COLLECT, /* holding the body back, to look at it */
    PHASE_VET,
    PHASE_DIAL,
    PHASE_FLOW,
};

struct exchange {
    enum exchange_phase phase;
    struct swap swap;
    struct buf path, fields; /* as they will be sent */
    struct buf body;         /* what is held back */
    struct vet vet;
    bool checks_push, inspects, wants_websocket;
    size_t rejected_at; /* of a push that will be refused: where its body is cut off */
    bool invited;       /* the client need not wait for a 100 Continue any more */
    bool request_read;
    bool reused; /* the server has answered before, and may have just closed */

    struct http reply;
    bool replying, chunks_reply, keeps_client;
    struct mask mask;
    struct inflater *inflater; /* for a compressed reply that may hold a key or a placeholder */
    struct restorer *restorer;
    struct buf decoded;
    struct tokens *tokens;
};

/* For a peer whose request's head is read, and whose host is approved. */
void exchange_begin(struct peer *peer);
void exchange_step(struct peer *peer);
void exchange_free(struct exchange *exchange);

/* Passes on as much of the reply as it can, and moves the peer on at its end. */
void reply_step(struct peer *peer);
