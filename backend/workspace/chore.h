/* What the server has a child do, as "abx-tui server workspace VERB ID". */
#pragma once

#include "backend/base/paths.h"

/*
 * create    makes the checkout of the session with this id, in hexadecimal
 * measure   writes the workspace's summary
 * abandon   removes the workspace of a start that failed, unless it has work
 */
bool chore_run(const struct paths *paths, const char *verb, const char *id, struct err *err);
