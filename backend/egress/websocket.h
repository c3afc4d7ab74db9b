/* A WebSocket to an intercepted host, whose frames are read and written anew. */
#pragma once

#include "backend/egress/peer.h"

/* Takes over the `secrets` that are to be masked. */
void websocket_begin(struct peer *peer, struct strv *secrets);
void websocket_step(struct peer *peer);
/* NULL is allowed. */
void websocket_free(struct websocket *websocket);
