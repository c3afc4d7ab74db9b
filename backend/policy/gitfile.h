/* Files in a git directory that a sandbox wrote, or once could: no link is followed. */
#pragma once

#include <sys/stat.h>

#include "vt/buf.h"

/* The folder `below`, which may be "". With `make`, missing ones are made. -1 on failure. */
int gitfile_folder(int top, const char *below, bool make);
/* Appends a regular file of at most `max` bytes. On failure errno is ENOENT only if it is absent.
 */
bool gitfile_read(int folder, const char *name, size_t max, struct buf *out);
/* Makes a new file, and fails if the name is taken. */
bool gitfile_create(int folder, const char *name, const struct buf *bytes);
/* The length of the object id with which `text` starts, or 0. */
size_t gitfile_id_len(const char *text);
