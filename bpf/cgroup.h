/* Which cgroup a caller may put rules on. This is what makes abx-guard fit for sudoers. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "backend/base/err.h"

struct cgroup {
    uint64_t id, level;
    int events; /* its cgroup.events, for POLLPRI */
};

/* The podman container whose first process made the socket `line`, if it is `caller`'s. */
bool cgroup_of_peer(int line, uid_t caller, struct cgroup *cgroup, struct err *err);
bool cgroup_is_populated(const struct cgroup *cgroup);
