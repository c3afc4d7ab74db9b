/*
 * "abx-tui server stdio", which ssh runs for a client on another machine. It passes frames to and
 * from this machine's server, and itself answers what needs this machine's files and keys.
 */
#pragma once

#include "backend/base/paths.h"

/* Serves standard input and output until either side goes. */
bool bridge_run(const struct paths *paths, struct err *err);
/* "abx-tui server counsel": the bridge's helper that plans launches, one request at a time. */
bool bridge_counsel(const struct paths *paths, struct err *err);
