/* Whether FUSE is there, and what a launch and "doctor" say where the filter cannot be mounted. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define FUSE_LACK "there is no FUSE, so .git and the files that the host runs are read-only inside"
#define FUSE_REMEDY \
    "load the module fuse and give /dev/fuse mode 0666 (installing fuse3 does), or use --worktree"

static inline bool fuse_is_device(const struct stat *info)
{
    return S_ISCHR(info->st_mode) && info->st_rdev == makedev(10, 229);
}
