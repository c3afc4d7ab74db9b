/*
 * The server as a systemd service. Once a unit has run it, commands that find no server start that
 * unit in place of a server of their own, until it is stopped on purpose.
 */
#pragma once

#include "backend/base/paths.h"

/* For a server in the foreground. If a unit started it, takes over from any other server. Waits. */
void unit_claim(const struct paths *paths);
/* Whether a unit has the claim, and its server now listens. Waits. */
bool unit_start(const struct paths *paths);
void unit_release(const struct paths *paths);
