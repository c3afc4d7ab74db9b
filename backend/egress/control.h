/* The server's way to the proxy. docs/proxy.md lists the messages. */
#pragma once

#include "backend/egress/proxy.h"

/* Owns the listening socket `fd`. NULL on failure. */
struct control *control_open(struct proxy *proxy, int fd);
void control_close(struct control *control);
/* Has the state sent: soon, but at most ten times a second. */
void control_announce(struct control *control);
/* Stops the proxy that `context` is, sends the last state, and then stops the loop. */
void control_finish(void *context);
/* Sends an event at once. It is lost if no server is reading. */
void control_tell(struct control *control, json_object *event);
