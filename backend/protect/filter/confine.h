/* Takes from the filter all that it does not need, in case the sandbox should get hold of it. */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

/* Returns the limit on descriptors, which is `wanted` or as near as it can be. */
size_t filter_raise_descriptors(size_t wanted);
/* It can then use files in these folders only, run nothing, and make no socket. */
bool filter_confine(const struct strv *folders, struct err *err);
