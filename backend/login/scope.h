/*
 * systemd ends whole units: a login's at logout, a service's when it stops. So the server, and each
 * child that outlives it, gets a scope of its own. Without systemd all of this does nothing.
 */
#pragma once

#include "backend/base/child.h"
#include "backend/base/paths.h"

/* Moves this process to a new scope. `role` is a word for its name. Waits. */
bool scope_enter(const char *role, struct err *err);
/* For a server that stays in the unit that it was started in. */
void scope_prepare(const struct paths *paths);
/* For one that is about to go into the background: it also leaves that unit. Waits. */
void scope_leave_login(const struct paths *paths);
/* After either: a warning if its children are stuck in the login, or NULL. */
const char *scope_trouble(void);
/* As child_start, in a new scope. */
struct child *scope_start(uv_loop_t *loop, const char *role, const struct child_options *options);
