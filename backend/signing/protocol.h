/* Between git's signing program in a sandbox and the server: one frame each way. */
#pragma once

/* Where a sandbox sees the session's read-only signing folder, and the files in it. */
#define SIGNING_TARGET "/run/abx-signing"
#define SIGNING_SOCKET "socket"
#define SIGNING_GITCONFIG "gitconfig"

enum {
    SIGNING_FRAME_MAX = 1 << 20
};

enum signing_frame {
    SIGNING_REQUEST = 1, /* a commit or a tag, without its signature */
    SIGNING_SIGNATURE,
    SIGNING_REFUSED /* the reason */
};
