/* What serve.c and the handlers of operations.c share. */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "backend/protect/filter/serve.h"

enum {
    FILTER_WRITE_MAX = 512 << 10
};

extern const struct fuse_lowlevel_ops filter_operations;

/* libfuse's user data. */
static inline struct filter_setup *setup_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/*
 * Deals with any result but a plain success, and then returns true: an error, a request that waits
 * for the monitor, or one that the monitor must hear of first. `written` is for a write, else -1.
 */
bool request_is_settled(fuse_req_t request, int error, ssize_t written);
