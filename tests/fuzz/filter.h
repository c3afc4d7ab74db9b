/* Requests to the filter's file system, over the project of filter_host.h. */
#pragma once

#include "tests/fuzz/filter_host.h"

/* A step's `path` is from the project's top. From FILTER_WRITE to FILTER_FORGET it may be NULL, for
 * the node of an earlier step. */
enum filter_move {
    FILTER_LOOK_UP,
    FILTER_CREATE, /* with the missing folders on the way, as the next three; writes `bytes` */
    FILTER_MAKE_FOLDER,
    FILTER_MAKE_LINK, /* to the folder outside the project */
    FILTER_REPLACE,   /* as git does: writes `bytes` to a temporary file, and renames that */
    FILTER_WRITE,
    FILTER_TRUNCATE,
    FILTER_SET_MODE,
    FILTER_SET_TIMES,
    FILTER_READ,
    FILTER_FORGET,
    FILTER_REMOVE,
    FILTER_RENAME, /* to `other` */
    FILTER_RESTART,
    FILTER_MOVES
};

enum filter_option {
    FILTER_REPEATED = 1,
    FILTER_VARIANT = 2,     /* exclusive, appending, or without replacing */
    FILTER_SECOND_VIEW = 4, /* under another spelling of the view's name */
    FILTER_OLD_PARENT = 8,  /* the last name of `path` is in the node of an earlier step */
    FILTER_INVENTED = 16,   /* `number` is the node's own */
    FILTER_DENIED = 32      /* by the monitor */
};

struct filter_step {
    enum filter_move move;
    const char *path, *other;
    struct filter_bytes bytes;
    unsigned options;
    uint8_t number; /* how many nodes ago; also a size or a mode */
};

/*
 * Carries out the steps on a fresh project. Gives what is then wrong on the host, or NULL; the
 * caller frees it. `results` may be NULL, and gets each step's errno.
 */
char *filter_run(const struct filter_step *steps, size_t count, int *results);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
