#include "backend/base/nofollow.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"

/* Linux before 5.6 has no openat2. */
static int open_by_parts(const char *path, int flags, mode_t mode)
{
    AUTO_FREE char *parents = xstrndup(path, path_base(path) - path);
    AUTO_CLOSE int folder = open("/", O_PATH | O_CLOEXEC);
    char *rest = parents;
    for (const char *part; folder >= 0 && (part = strsep(&rest, "/"));) {
        AUTO_CLOSE int above = folder;
        folder = openat(above, *part ? part : ".", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return folder < 0 ? -1 : openat(folder, *path_base(path) ? path_base(path) : ".", flags, mode);
}

int nofollow_open(const char *path, int flags, mode_t mode)
{
    /* O_NONBLOCK: a FIFO in the file's place must not hang us. */
    flags |= O_NOFOLLOW | O_CLOEXEC | (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY);
    struct open_how how = {
        .flags = flags, .mode = flags & O_CREAT ? mode & 07777 : 0, .resolve = RESOLVE_NO_SYMLINKS};
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    return fd < 0 && errno == ENOSYS ? open_by_parts(path, flags, mode) : fd;
}

int nofollow_parent(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return nofollow_open(parent, O_PATH | O_DIRECTORY, 0);
}

bool nofollow_stat(const char *path, struct stat *info)
{
    AUTO_CLOSE int fd = nofollow_open(path, O_PATH, 0);
    *info = (struct stat){0};
    return fd >= 0 && fstat(fd, info) == 0;
}

mode_t nofollow_type(const char *path)
{
    struct stat info;
    nofollow_stat(path, &info);
    return info.st_mode & S_IFMT;
}

/* Never 0, which stands for a missing file. */
static uint64_t hash_of(const uint64_t *parts, size_t count)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < count; i++)
        for (int shift = 0; shift < 64; shift += 8)
            hash = hash_add(hash, &(uint8_t){parts[i] >> shift}, 1);
    return hash | 1;
}

uint64_t nofollow_identity_of(int fd)
{
    struct statx info = {0};
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_BTIME, &info))
        return 0;
    const uint64_t parts[] = {info.stx_dev_major, info.stx_dev_minor, info.stx_ino,
                              info.stx_btime.tv_sec, info.stx_btime.tv_nsec};
    return hash_of(parts, COUNT(parts));
}

uint64_t nofollow_identity(const char *path)
{
    AUTO_CLOSE int fd = nofollow_open(path, O_PATH, 0);
    return nofollow_identity_of(fd);
}

uint64_t nofollow_stamp(const char *path)
{
    struct stat info;
    if (!nofollow_stat(path, &info))
        return 0;
    const uint64_t parts[] = {info.st_ino,          info.st_size,        info.st_mtim.tv_sec,
                              info.st_mtim.tv_nsec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
    return hash_of(parts, COUNT(parts));
}

bool nofollow_read(const char *path, size_t max, struct buf *out)
{
    AUTO_CLOSE int fd = nofollow_open(path, O_RDONLY, 0);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    errno = S_ISREG(info.st_mode) ? EFBIG : EINVAL;
    if (!S_ISREG(info.st_mode) || (size_t)info.st_size > max)
        return false;
    /* In one call if it has not grown, since an index has megabytes. */
    ssize_t n = read(fd, buf_room(out, info.st_size + 1), info.st_size + 1);
    out->len += n > 0 ? n : 0;
    return n == info.st_size || (n >= 0 && fd_read_all(fd, max, out));
}

bool nofollow_read_link(const char *path, struct buf *out)
{
    AUTO_CLOSE int parent = nofollow_parent(path);
    ssize_t len =
        parent < 0 ? -1 : readlinkat(parent, path_base(path), buf_room(out, PATH_MAX), PATH_MAX);
    out->len += len > 0 ? len : 0;
    return len > 0;
}

static DIR *open_folder(const char *path)
{
    AUTO_CLOSE int fd = nofollow_open(path, O_RDONLY | O_DIRECTORY, 0);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (dir)
        fd_take(&fd);
    return dir;
}

/* `types` may be NULL. */
static bool list(const char *path, struct strv *names, struct buf *types)
{
    DIR *dir = open_folder(path);
    if (!dir)
        return false;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        strv_add(names, entry->d_name);
        if (types)
            buf_u8(types, entry->d_type);
    }
    closedir(dir);
    return true;
}

bool nofollow_list(const char *path, struct strv *names)
{
    return list(path, names, NULL);
}

/* PATH_MAX bounds the depth. */
void nofollow_walk(const char *folder, bool (*visit)(void *context, const char *path, mode_t type),
                   void *context)
{
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf types = {0};
    list(folder, &names, &types);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);
        mode_t type = types.data[i] == DT_UNKNOWN ? nofollow_type(path) : DTTOIF(types.data[i]);
        if (visit(context, path, type) && type == S_IFDIR)
            nofollow_walk(path, visit, context);
    }
}

char *nofollow_temporary(const char *path)
{
    uint64_t number = 0;
    getrandom(&number, sizeof number, 0);
    return xasprintf("%.*s" NOFOLLOW_OWN "%016" PRIx64, (int)(path_base(path) - path), path,
                     number);
}

static bool make_file(int parent, const char *name, struct buf *bytes, mode_t mode)
{
    if (S_ISLNK(mode))
        return symlinkat(buf_str(bytes), parent, name) == 0;
    AUTO_CLOSE int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && fd_write_all(fd, bytes->data, bytes->len) && fchmod(fd, mode & 0777) == 0;
}

bool nofollow_replace(const char *path, struct buf *bytes, mode_t mode)
{
    AUTO_CLOSE int parent = nofollow_parent(path);
    AUTO_FREE char *temporary = nofollow_temporary(path);
    const char *name = path_base(temporary);
    if (parent < 0)
        return false;
    if (make_file(parent, name, bytes, mode) &&
        renameat(parent, name, parent, path_base(path)) == 0)
        return true;
    int cause = errno;
    unlinkat(parent, name, 0);
    errno = cause;
    return false;
}

bool nofollow_mkdir(const char *path, mode_t mode)
{
    AUTO_CLOSE int parent = nofollow_parent(path);
    return parent >= 0 && mkdirat(parent, path_base(path), mode) == 0;
}

bool nofollow_make_parents(const char *path, mode_t mode)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int fd = nofollow_open(parent, O_PATH | O_DIRECTORY, 0);
    return fd >= 0 || (errno == ENOENT && nofollow_make_parents(parent, mode) &&
                       (nofollow_mkdir(parent, mode) || errno == EEXIST));
}

bool nofollow_unlink(const char *path, int flags)
{
    AUTO_CLOSE int parent = nofollow_parent(path);
    return parent >= 0 && unlinkat(parent, path_base(path), flags) == 0;
}

bool nofollow_rename(const char *from, const char *to, bool replace)
{
    AUTO_CLOSE int source = nofollow_parent(from), target = source < 0 ? -1 : nofollow_parent(to);
    if (target < 0)
        return false;
    if (renameat2(source, path_base(from), target, path_base(to), replace ? 0 : RENAME_NOREPLACE) ==
        0)
        return true;
    /* NFS does not know that flag. */
    return !replace && errno == EINVAL &&
           linkat(source, path_base(from), target, path_base(to), 0) == 0 &&
           unlinkat(source, path_base(from), 0) == 0;
}

static bool remove_one(void *context, const char *path, mode_t type)
{
    (void)context, (void)type;
    nofollow_remove(path);
    return false;
}

bool nofollow_remove(const char *path)
{
    if (nofollow_unlink(path, 0) || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    nofollow_walk(path, remove_one, NULL);
    return nofollow_unlink(path, AT_REMOVEDIR);
}
