/* Files below a folder that an agent may be changing right now. No link is followed on the way. */
#pragma once

#include <stdint.h>

#include "backend/base/err.h"
#include "backend/base/strv.h"

/* Opens a folder for reading. `root` may be AT_FDCWD with an absolute path, whose end counts. */
int beneath_folder(int root, const char *path);
/* Reads a regular file of at most `max` bytes. */
bool beneath_read(int root, const char *path, size_t max, struct buf *out);
/* Appends the names in a folder, hidden ones too. False past `max` names in the list. */
bool beneath_list(int root, const char *path, size_t max, struct strv *names);

enum copied {
    COPY_FAILED,
    COPY_DONE,
    COPY_NOTHING /* it is neither a file nor a link, or it has gone */
};

/*
 * Copies a file, or a link as a link, to the same path below `to`, with the folders on the way.
 * Its size is taken from `*budget`, and errno is EFBIG when that does not cover it.
 */
enum copied beneath_copy(int from, int to, const char *path, uint64_t *budget);
/* Moves a file to the same path below `to`, in the place of what is there. */
bool beneath_move(int from, int to, const char *path);
/* As beneath_copy, for a regular file only, as a second name for it where the file system allows.
 */
enum copied beneath_share(int from, int to, const char *path, uint64_t *budget);
