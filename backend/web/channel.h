/* A WebSocket that carries JSON objects, framed by wslay. */
#pragma once

#include "backend/web/peer.h"

enum channel_end {
    CHANNEL_MISUSED = 1008,
    CHANNEL_RESTART = 1012, /* the server has gone: connect again */
    CHANNEL_SIGNED_OUT = 4401,
    CHANNEL_ABSENT = 4404 /* the session is stopped, or no longer shared */
};

typedef void channel_receiver(struct peer *peer, json_object *message);

/* Whether the request asks for one, and there is room. If not, it has been refused. */
bool channel_check(struct peer *peer);
/* Answers a request that has passed that check. */
void channel_open(struct peer *peer, channel_receiver *receive);
/* NULL is allowed. */
void channel_free(struct channel *channel);

/* Reads and writes what it can. */
void channel_turn(struct channel *channel);
/* Takes over `message`. Like channel_close, it may close the peer's link. */
void channel_send(struct channel *channel, json_object *message);
/* Nothing more is received or sent, whatever the other end does. */
void channel_close(struct channel *channel, enum channel_end code, const char *reason);
