/* Work that must be done outside of the proxy's confinement, in a process that is forked early. */
#pragma once

#include <stdbool.h>

/*
 * Calls `work` in a new process that is not our child. It has `input_fd` (or, for -1, nothing) as
 * its standard input, our standard error, and no other descriptor. On failure errno is set.
 */
bool detach(int input_fd, void (*work)(const void *context), const void *context);
