/* What a launch and "doctor" say where the filter cannot be mounted. */
#pragma once

#define FUSE_LACK "there is no FUSE, so .git and the files that the host runs are read-only inside"
#define FUSE_REMEDY \
    "load the module fuse and give /dev/fuse mode 0666 (installing fuse3 does), or use --worktree"
