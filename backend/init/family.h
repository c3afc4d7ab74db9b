/* All the processes below abx-init. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Signals every descendant. */
void family_signal(int signal_number);
/* The process that a thread belongs to, or 0. */
pid_t family_process(pid_t thread);
bool family_ignores(pid_t pid, int signal_number);
