/*
 * A port of a sandbox on another machine, on this machine's loopback. A small process keeps
 * ssh forwarding it until the session or its forward goes.
 */
#pragma once

#include "backend/base/child.h"
#include "backend/remote/machine.h"

/*
 * For `forward`, [LOCAL_PORT:]PORT as the user typed it, never as a server told it. It asks that
 * server for the forward too, and waits for a session that is starting. The child ends once the
 * port is open, and prints "127.0.0.1:LOCAL_PORT -> PORT". `done` may be NULL.
 */
struct child *tunnel_open(uv_loop_t *loop, const struct paths *paths, const struct machine *machine,
                          uint32_t session, const char *forward,
                          void (*done)(void *context, const struct child_result *result),
                          void *context);
/* Where that port of the sandbox is on this machine, or 0. */
unsigned tunnel_local_port(const struct paths *paths, const struct machine *machine,
                           uint32_t session, unsigned port);
/* "abx-tui server tunnel HOST SESSION FORWARD", which is that child. */
bool tunnel_run(const struct paths *paths, char *const *words, struct err *err);
