#pragma once

#include "vt/input/event.h"

/* Whether `key` is one of these names, which have spaces between them. */
bool key_is(const struct vt_key *key, const char *names);
