/*
 * abx-web as its own child, for the work that blocks. It reads the request on standard input, and
 * prints {"body"}, {"started": NAME} or {"error", "status"}.
 */
#pragma once

#include "backend/base/paths.h"

/* False if there is no such verb. */
bool helper_run(const struct paths *paths, const char *verb);
