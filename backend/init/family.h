/* All the processes below abx-init. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Sends every descendant these signals, which end with 0. */
void family_signal(const int *numbers);
/* The process that a thread belongs to, or 0. */
pid_t family_process(pid_t thread);
bool family_ignores(pid_t pid, int signal_number);
