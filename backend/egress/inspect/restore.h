/* Splits a model's reply into events, and restores the secrets in each. No I/O. */
#pragma once

#include "backend/egress/inspect/restore_event.h"

struct restorer;

/* For one reply's body, or for all messages that one WebSocket receives. `map` must outlive it. */
struct restorer *restorer_new(const struct secret_map *map);
/* NULL is allowed. */
void restorer_free(struct restorer *restorer);

/*
 * Replaces `piece`, of a decoded body, with what may be passed on. The body is server-sent events,
 * a JSON object, or a series or array of those; any other passes as it is. False if an event is too
 * large.
 */
bool restorer_feed(struct restorer *restorer, struct buf *piece, bool last);
/* The same for a whole WebSocket message. Messages to be sent before it are added to `before`. */
bool restorer_message(struct restorer *restorer, struct buf *message, struct strv *before);
