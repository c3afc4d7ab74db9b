/* The filter as a process: it answers the sandbox's kernel over FUSE, one request at a time. */
#pragma once

#include "backend/protect/filter/fs.h"

struct filter_setup {
    struct fs fs;                /* with its paths and its first views */
    int fuse;                    /* mounted; -1 to do no more than remove what a sandbox has left */
    int monitor;                 /* a socket for message.h */
    int state;                   /* a file that outlasts the process; empty for a new mount */
    unsigned uid, gid;           /* of every file, as the sandbox sees them */
    const struct strv *writable; /* the folders that it is confined to */
};

/* Ends when the monitor or the mount does, and gives an exit code. */
int filter_serve(struct filter_setup *setup);
