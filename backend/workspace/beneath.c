#include "backend/workspace/beneath.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    FOLDER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    /* O_NONBLOCK: a FIFO in a file's place must not hang us. */
    READING = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC
};

/* The folder that holds the path's last part. */
static int open_parent(int root, const char *path, bool make)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int at = openat(root, ".", FOLDER);
    for (char *rest = copy, *part; at >= 0 && (part = strsep(&rest, "/")) && rest;) {
        if (strcmp(part, "..") == 0) {
            errno = EINVAL;
            return -1;
        }
        if (make)
            mkdirat(at, part, 0777);
        int next = openat(at, part, FOLDER);
        fd_close(&at);
        at = next;
    }
    return fd_take(&at);
}

int beneath_folder(int root, const char *path)
{
    if (root == AT_FDCWD)
        return open(path, FOLDER);
    AUTO_CLOSE int parent = open_parent(root, path, false);
    return parent < 0 ? -1 : openat(parent, path_base(path), FOLDER);
}

bool beneath_read(int root, const char *path, size_t max, struct buf *out)
{
    AUTO_CLOSE int parent = open_parent(root, path, false);
    AUTO_CLOSE int fd = parent < 0 ? -1 : openat(parent, path_base(path), READING);
    struct stat info;
    return fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && fd_read_all(fd, max, out);
}

bool beneath_list(int root, const char *path, size_t max, struct strv *names)
{
    AUTO_CLOSE int fd = beneath_folder(root, path);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return true;
    fd_take(&fd);
    for (const struct dirent *entry; names->len <= max && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_add(names, entry->d_name);
    closedir(folder);
    return names->len <= max;
}

static enum copied missing_or_failed(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENXIO ? COPY_NOTHING
                                                                                   : COPY_FAILED;
}

static enum copied copy_link(int source, int to, const char *path)
{
    char target[PATH_MAX];
    ssize_t len = readlinkat(source, path_base(path), target, sizeof target - 1);
    if (len < 0)
        return COPY_NOTHING;
    target[len] = '\0';
    AUTO_CLOSE int parent = open_parent(to, path, true);
    return parent >= 0 && symlinkat(target, parent, path_base(path)) == 0 ? COPY_DONE : COPY_FAILED;
}

static enum copied copy_file(int source, int to, const char *path, uint64_t *budget)
{
    AUTO_CLOSE int in = openat(source, path_base(path), READING);
    struct stat info;
    if (in < 0 || fstat(in, &info) < 0)
        return missing_or_failed();
    if (!S_ISREG(info.st_mode))
        return COPY_NOTHING;
    if ((uint64_t)info.st_size > *budget) {
        errno = EFBIG;
        return COPY_FAILED;
    }
    *budget -= info.st_size;
    AUTO_CLOSE int parent = open_parent(to, path, true);
    AUTO_CLOSE int out =
        parent < 0 ? -1
                   : openat(parent, path_base(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            (info.st_mode & 0777) | 0600);
    ssize_t n = out < 0 ? -1 : 1;
    for (off_t left = info.st_size; n > 0 && left > 0; left -= n)
        n = sendfile(out, in, NULL, left);
    /* git tells by an index's own time which of its entries it must not trust. */
    return n >= 0 && futimens(out, (struct timespec[]){info.st_atim, info.st_mtim}) == 0
               ? COPY_DONE
               : COPY_FAILED;
}

enum copied beneath_copy(int from, int to, const char *path, uint64_t *budget)
{
    AUTO_CLOSE int source = open_parent(from, path, false);
    struct stat info;
    if (source < 0 || fstatat(source, path_base(path), &info, AT_SYMLINK_NOFOLLOW) < 0)
        return missing_or_failed();
    return S_ISLNK(info.st_mode) ? copy_link(source, to, path)
                                 : copy_file(source, to, path, budget);
}

enum copied beneath_share(int from, int to, const char *path, uint64_t *budget)
{
    const char *name = path_base(path);
    AUTO_CLOSE int source = open_parent(from, path, false);
    if (source < 0)
        return missing_or_failed();
    AUTO_CLOSE int parent = open_parent(to, path, true);
    struct stat info;
    if (parent < 0)
        return COPY_FAILED;
    if (linkat(source, name, parent, name, 0) < 0)
        return copy_file(source, to, path, budget);
    /* Our own name for it is the one that cannot be swapped, so that is the one to look at. */
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode))
        return COPY_DONE;
    return unlinkat(parent, name, 0) == 0 ? COPY_NOTHING : COPY_FAILED;
}

bool beneath_move(int from, int to, const char *path)
{
    AUTO_CLOSE int parent = open_parent(to, path, true);
    return parent >= 0 && renameat(from, path, parent, path_base(path)) == 0;
}
