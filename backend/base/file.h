/* Files, folders and descriptors. */
#pragma once

#include <sys/types.h>

#include "backend/base/err.h"
#include "backend/base/strv.h"
#include "vt/buf.h"

#define AUTO_CLOSE CLEANUP(fd_close)

/* Closes *fd unless it is negative, and sets it to -1. errno is kept. */
void fd_close(int *fd);
/* Gives up ownership: returns *fd and sets it to -1. */
int fd_take(int *fd);
/* Writes everything, waiting if need be. On failure errno is set. */
bool fd_write_all(int fd, const void *bytes, size_t len);
/* Appends what is left in `fd`, and fails with EFBIG past `max` bytes. */
bool fd_read_all(int fd, size_t max, struct buf *out);
/* Closes every descriptor from `first` on. */
void fd_close_from(int first);

/* Reads a regular file of at most `max` bytes. On failure errno tells why, too. */
bool file_read(const char *path, size_t max, struct buf *out, struct err *err);
/* Readers see the old content or the new, never a part. `durable` also waits for the disk. */
bool file_replace(const char *path, const void *bytes, size_t len, mode_t mode, bool durable,
                  struct err *err);
/* Waits for an exclusive lock, which lasts until the descriptor is closed. -1 on failure. */
int file_lock(const char *path, struct err *err);
bool file_exists(const char *path);
bool file_is_dir(const char *path);
/* Makes the folder, and its missing parents, private. */
bool file_make_dirs(const char *path, struct err *err);
/* Follows no symlink, and ignores what is missing. */
void file_remove_tree(const char *path);
/* Appends the names in a folder, sorted and without hidden ones. */
void file_list(const char *path, struct strv *names);
/* The program's path by $PATH, or NULL. The caller frees it. */
char *file_find_program(const char *name);
/* Whether `path` is `folder` or lies below it. Both are absolute and resolved. */
bool path_within(const char *path, const char *folder);
/* The part after the last slash. */
const char *path_base(const char *path);
/* The caller frees these. An absolute `name` stands for itself. */
char *path_join(const char *folder, const char *name);
char *path_parent(const char *path);
/* An absolute path without ".", ".." and repeated slashes, by its text alone. */
char *path_clean(const char *path);
/* Whether `path` lies below `folder`, and is not that folder itself. */
bool path_below(const char *path, const char *folder);
