/* Landlock, as a second lock on the files that a sandbox must not change. */
#pragma once

#include "backend/base/strv.h"

/*
 * Lets this process and all that it starts write only below `writable`, for good. Returns the
 * version of Landlock that enforces it, or 0 with nothing changed.
 */
unsigned confine_writes(const struct strv *writable);
