/* What a WebSocket carries: the list of shared sessions, or one session's terminal. */
#pragma once

#include "backend/web/peer.h"

/* The peer has a link, and has passed channel_check. A `session` of 0 stands for the list. */
void feed_open(struct peer *peer, uint32_t session);
/* NULL is allowed. */
void feed_free(struct feed *feed);
