/* The connection to the sandbox's abx-init, which is hostile: its listener, and port forwards. */
#pragma once

#include "backend/egress/proxy.h"

/* Owns `fd`. `ended` is called when the sandbox has gone. NULL on failure. */
struct bridge *bridge_open(struct proxy *proxy, int fd, void (*ended)(void *context));
/* Closes the forwards too. NULL is allowed. */
void bridge_close(struct bridge *bridge);
/* Asks for the listener, and from then on takes connections. */
void bridge_start(struct bridge *bridge);

/* A `host_port` of 0 becomes `port` if that is free, and otherwise any. */
bool bridge_forward(struct bridge *bridge, int64_t port, int64_t *host_port, struct err *err);
bool bridge_unforward(struct bridge *bridge, int64_t port, struct err *err);
json_object *bridge_forwards(const struct bridge *bridge);
