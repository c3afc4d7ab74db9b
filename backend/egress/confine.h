/* Takes from the proxy all that it does not need, in case the sandbox should get hold of it. */
#pragma once

#include "backend/base/strv.h"

/* Before the loop and any key: shuts the user's other processes out, and makes no core files. */
void confine_early(void);
/* Sets the limit on descriptors to `wanted`, or as near as it can be, and returns it. */
size_t confine_descriptors(size_t wanted);
/*
 * Call it while there is one thread. `writable` is a folder, or NULL. What cannot be applied is a
 * warning. Returns the names of what was, which the caller frees.
 */
char *confine(const struct strv *readable, const char *writable, struct strv *warnings);
