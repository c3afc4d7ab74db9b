#pragma once

#include "backend/base/strv.h"
#include "vt/input/event.h"

/* Whether `key` is one of these names, which have spaces between them. */
bool key_is(const struct vt_key *key, const char *names);
bool key_among(const struct vt_key *key, const struct strv *names);
