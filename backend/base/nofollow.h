/*
 * Files at absolute paths that a sandbox may be changing right now. No part of a path may be a
 * link, so what is reached is what was named. On failure errno is set.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "backend/base/strv.h"

/* The start of the name of each file that we keep beside a user's, if only for a moment. */
#define NOFOLLOW_OWN ".abx-tui."

/* With O_PATH, the last part may be a link, and the link itself is opened. */
int nofollow_open(const char *path, int flags, mode_t mode);
/* The folder that holds `path`, for the *at() calls. */
int nofollow_parent(const char *path);
/* On failure `info` is all zeros. */
bool nofollow_stat(const char *path, struct stat *info);
/* S_IFREG and so on, or 0. */
mode_t nofollow_type(const char *path);
/* Tells a file from a later one with the same number. 0 if there is none. */
uint64_t nofollow_identity(const char *path);
uint64_t nofollow_identity_of(int fd);
/* Changes when the file does. 0 if there is none. */
uint64_t nofollow_stamp(const char *path);

/* Appends a regular file of at most `max` bytes. */
bool nofollow_read(const char *path, size_t max, struct buf *out);
/* Appends a link's target. */
bool nofollow_read_link(const char *path, struct buf *out);
/* Appends the names in a folder, hidden ones too. */
bool nofollow_list(const char *path, struct strv *names);
/* Visits all below a folder, and enters each folder for which `visit` returns true. */
void nofollow_walk(const char *folder, bool (*visit)(void *context, const char *path, mode_t type),
                   void *context);

/* An unused name beside `path`. The caller frees it. */
char *nofollow_temporary(const char *path);
/* Readers see the old or the new. With S_IFLNK in `mode`, the bytes are a link's target. */
bool nofollow_replace(const char *path, struct buf *bytes, mode_t mode);
bool nofollow_mkdir(const char *path, mode_t mode);
/* Makes the missing folders on the way to `path`. */
bool nofollow_make_parents(const char *path, mode_t mode);
/* `flags` are those of unlinkat. */
bool nofollow_unlink(const char *path, int flags);
/* Without `replace`, it fails with EEXIST if `to` exists. */
bool nofollow_rename(const char *from, const char *to, bool replace);
/* A file, or a folder with all that is in it. */
bool nofollow_remove(const char *path);
