/* The server as a process: its lock, its socket and its way out. */
#pragma once

#include "backend/base/paths.h"

/* Whether a server could start with our limits and variables. */
bool daemon_check(const struct paths *paths, struct err *err);
/*
 * Serves until it is told to stop. With `background`, the caller's process exits as soon as the
 * socket listens, or at once if another server holds the lock, and a child carries on.
 */
bool daemon_run(const struct paths *paths, bool background, struct err *err);
