/* Takes from the proxy all that it does not need, in case the sandbox should get hold of it. */
#pragma once

#include "backend/base/strv.h"

/* Keeps other processes of the user out of our memory, and our memory out of core files. */
void confine_memory(void);
/* Sets the limit on descriptors to `wanted`, or as near as it can be, and returns it. */
size_t confine_descriptors(size_t wanted);
/*
 * Call it while there is one thread. `writable` is a folder, or NULL. What cannot be applied is a
 * warning. Returns the names of what was, which the caller frees.
 */
char *confine(const struct strv *readable, const char *writable, struct strv *warnings);
