/* The table of what is served, and the checks that every request passes. */
#pragma once

#include "backend/web/peer.h"

/* Once the head has come. If it is false, the request has been refused. */
bool route_admit(struct peer *peer);
/* Once the body has come. A reply follows, now or later. */
void route_serve(struct peer *peer);
