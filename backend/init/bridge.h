/* The sandbox's end of the way out: a port on its loopback, which the proxy on the host serves. */
#pragma once

#include "backend/base/err.h"
#include "vt/buf.h"

/* All zeros is closed. */
struct bridge {
    bool open;
    int listener; /* we keep it, so that the agent cannot take the port if the proxy goes */
};

bool bridge_open(struct bridge *bridge, unsigned port, struct err *err);
/* Sends INIT_LISTENER. */
void bridge_hand_over(const struct bridge *bridge, int socket);
/* Answers INIT_DIAL. */
void bridge_dial(int socket, struct reader *request);
