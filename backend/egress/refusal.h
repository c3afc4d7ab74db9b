/* The answers that the proxy gives itself, and the audit's record of a request. */
#pragma once

#include "backend/egress/peer.h"

/* Begins the peer's flow, unless it has one. */
void record_request(struct peer *peer);
/* Answers, and closes. The text goes in the reason phrase too, which is all that some clients show.
 */
void refuse(struct peer *peer, int status, const char *remedy, const char *format, ...)
    PRINTF(4, 5);
/* The same with a body of the caller's. */
void refuse_with(struct peer *peer, int status, const char *text, const char *type,
                 const struct buf *body);
