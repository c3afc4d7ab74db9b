/* What abx-init asks of the filter, for a file call that a mount point would make fail. */
#pragma once

#include <limits.h>
#include <linux/ioctl.h>
#include <stdint.h>

/* In the sandbox: the filter's file system, and the settings that git has only there. */
#define PROTECT_INSIDE "/run/abx-protect"
#define PROTECT_FILTER PROTECT_INSIDE "/filter"
#define PROTECT_GIT_SETTINGS PROTECT_INSIDE "/gitconfig"

enum protect_verb {
    PROTECT_UNLINK,
    PROTECT_RMDIR,
    PROTECT_MKDIR,
    PROTECT_CREATE,      /* with O_EXCL */
    PROTECT_MOVE_FOLDER, /* to or from the path: fails with EXDEV, so that the caller copies */
    PROTECT_SYMLINK      /* fails with EPERM unless git is bringing a version of the user's */
};

struct protect_request {
    uint32_t verb, mode;
    char path[PATH_MAX]; /* as the sandbox sees it; after its NUL, where a link is to lead */
};

/* On the folder PROTECT_FILTER. It fails with PROTECT_NOT_OURS if the kernel is to make the call.
 */
#define PROTECT_IOCTL _IOW('x', 1, struct protect_request)
#define PROTECT_NOT_OURS ESRCH
