/* All the processes below abx-init. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Signals every descendant. */
void family_signal(int signal_number);
bool family_ignores(pid_t pid, int signal_number);
