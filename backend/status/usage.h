/* What a session uses, read from /proc and its cgroup on the host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "backend/base/err.h"

struct usage {
    uint64_t cpu_ms; /* so far */
    uint64_t memory, pids;
    uint64_t oom_kills, pids_refused; /* so far; 0 without a cgroup of its own */
};

/*
 * For `leader` and all below it. With `own_cgroup`, the figures are its cgroup's where it has
 * one apart from ours; otherwise they are summed over its processes.
 */
bool usage_read(pid_t leader, bool own_cgroup, struct usage *usage);
/* Sets the limit on processes of the container that `leader` is in. */
bool usage_limit_pids(pid_t leader, int64_t count, struct err *err);
