/* The monitor's end of its filter, a child that is replaced at once if it dies. */
#pragma once

#include "backend/protect/monitor/monitor.h"

/* NULL on failure. */
struct filter_process *filter_process_start(struct monitor *monitor, struct err *err);
/* Ends it, if there is one, and removes the locks that its sandbox has left. */
void filter_process_finish(struct monitor *monitor);
/* A descriptor that hangs up when it dies, or -1. NULL is allowed. */
int filter_process_fd(const struct filter_process *filter);
void filter_process_replace(struct filter_process *filter);
/* Has it replaced if the list of what is held has grown since it started. */
void filter_process_update(struct filter_process *filter);
/* Gives the id by which the guard's view is mounted. NULL is allowed. */
uint64_t filter_process_add_view(struct filter_process *filter, const struct guard *guard);
