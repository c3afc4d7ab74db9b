#include "backend/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

bool fd_write_all(int fd, const void *bytes, size_t len)
{
    for (const char *at = bytes; len > 0;) {
        ssize_t n = write(fd, at, len);
        if (n >= 0) {
            at += n;
            len -= n;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool fd_read_all(int fd, size_t max, struct buf *out)
{
    enum {
        CHUNK = 16384
    };
    for (size_t start = out->len; out->len - start <= max;) {
        ssize_t n = read(fd, buf_room(out, CHUNK), CHUNK);
        if (n == 0)
            return true;
        if (n > 0)
            out->len += n;
        else if (errno != EINTR)
            return false;
    }
    errno = EFBIG;
    return false;
}

void fd_close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    AUTO_STRV struct strv names = {0};
    file_list("/proc/self/fd", &names);
    for (size_t i = 0; i < names.len; i++) {
        int fd = (int)strtol(names.items[i], NULL, 10);
        if (fd >= first)
            close(fd);
    }
}

bool file_read(const char *path, size_t max, struct buf *out, struct err *err)
{
    /* O_NONBLOCK: a FIFO in the file's place must not hang us. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (!S_ISREG(info.st_mode)) {
        errno = EINVAL;
        return fail(err, "%s is not a regular file", path);
    }
    if (fd_read_all(fd, max, out))
        return true;
    if (errno == EFBIG)
        return fail(err, "%s is larger than the limit of %zu KiB", path, max >> 10);
    return fail_errno(err, "cannot read %s", path);
}

bool file_replace(const char *path, const void *bytes, size_t len, mode_t mode, bool durable,
                  struct err *err)
{
    AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    if (fd_write_all(fd, bytes, len) && fchmod(fd, mode) == 0 && (!durable || fsync(fd) == 0) &&
        close(fd_take(&fd)) == 0 && rename(temporary, path) == 0)
        return true;
    fail_errno(err, "cannot write %s", path);
    unlink(temporary);
    return false;
}

int file_lock(const char *path, struct err *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return fd_take(&fd);
    fail_errno(err, "cannot lock %s", path);
    return -1;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_dir(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool file_make_dirs(const char *path, struct err *err)
{
    if (file_is_dir(path))
        return true;
    AUTO_FREE char *partial = xstrdup(path);
    for (char *slash = partial; slash;) {
        slash = *slash ? strchr(slash + 1, '/') : NULL;
        if (slash)
            *slash = '\0';
        if (mkdir(partial, 0700) < 0 && errno != EEXIST)
            return fail_errno(err, "cannot make the folder %s", partial);
        if (slash)
            *slash = '/';
    }
    return file_is_dir(path) || fail(err, "%s is not a folder", path);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *where)
{
    (void)info, (void)where;
    /* A sandbox may have taken our rights to a folder that it made. */
    if (remove(path) < 0 && (type == FTW_DNR || type == FTW_DP) &&
        faccessat(AT_FDCWD, path, R_OK | W_OK | X_OK, 0) < 0 && chmod(path, 0700) == 0)
        file_remove_tree(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void file_list(const char *path, struct strv *names)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            strv_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

char *file_find_program(const char *name)
{
    const char *search = getenv("PATH");
    if (!search)
        search = "/usr/local/bin:/usr/bin:/bin";
    while (*search) {
        size_t len = strcspn(search, ":");
        /* A relative entry would find programs that a project has planted. */
        if (*search == '/') {
            char *path = xasprintf("%.*s/%s", (int)len, search, name);
            if (access(path, X_OK) == 0 && !file_is_dir(path))
                return path;
            free(path);
        }
        search += len + (search[len] == ':');
    }
    return NULL;
}

bool path_within(const char *path, const char *folder)
{
    size_t len = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, len) == 0 && (path[len] == '\0' || path[len] == '/');
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_join(const char *folder, const char *name)
{
    return *name == '/' ? xstrdup(name)
                        : xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

char *path_parent(const char *path)
{
    size_t len = path_base(path) - path;
    return xstrndup(path, len > 1 ? len - 1 : len);
}

bool path_below(const char *path, const char *folder)
{
    return path_within(path, folder) && strcmp(path, folder) != 0;
}

char *path_clean(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct buf out = {0};
    char *rest = copy;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0)
            out.len = out.len ? (size_t)(strrchr(buf_str(&out), '/') - out.data) : 0;
        else if (*part && strcmp(part, ".") != 0)
            buf_printf(&out, "/%s", part);
    }
    buf_puts(&out, out.len ? "" : "/");
    return buf_take(&out);
}
