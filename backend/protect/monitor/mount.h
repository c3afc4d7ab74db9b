/* Mounts in the sandbox, made by a child that enters its namespaces. */
#pragma once

#include "backend/protect/monitor/monitor.h"

struct mount_job {
    enum {
        MOUNT_VIEW, /* or read-only, where there is no filter */
        MOUNT_PIN,  /* the folder can then be neither renamed nor removed */
        MOUNT_UNPIN
    } kind;
    char *target;      /* in the sandbox */
    uint64_t identity; /* of what has to be there */
    uint64_t view;
    int error; /* the result */
};

/* Once for a sandbox. It sets `monitor->fuse`, or leaves in `no_fuse` why that cannot be had. */
bool mount_prepare(struct monitor *monitor, struct err *no_fuse, struct err *err);
void mount_run(struct monitor *monitor, struct mount_job *jobs, size_t count);
