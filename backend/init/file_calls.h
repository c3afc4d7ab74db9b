/*
 * A protected file or folder is a mount point, which the kernel lets nobody remove, replace or
 * make. So those calls are held, and carried out through the filter. That is for convenience alone:
 * one that gets past us meets the mount point.
 */
#pragma once

#include "backend/base/strv.h"
#include "backend/init/filter.h"

/* All zeros is off. */
struct file_calls {
    bool on;
    struct strv paths, folders; /* the protected ones, and those that cannot be removed for them */
    unsigned umask;
};

/* Answers the call, or leaves that to a child, since the filter may keep it waiting. */
void file_calls_serve(const struct file_calls *files, int listener, const struct held *held);
