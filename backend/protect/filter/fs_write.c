/* The requests that change a file which the kernel has a node for. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/protect/filter/change.h"
#include "backend/protect/filter/staged.h"
#include "backend/protect/filter/translate.h"
#include "backend/protect/layer.h"

static const char *layer_for(const struct fs *fs, const struct target *target)
{
    return target->access.kind == ACCESS_TRANSLATED ? fs->session_layer : fs->layer;
}

int change_copy_up(struct fs *fs, const struct target *target)
{
    AUTO_FREE char *copy = layer_path(layer_for(fs, target), target->path), *file = NULL;
    AUTO_BUF struct buf bytes = {0};
    mode_t mode = S_IFREG | 0644;
    int error = target_resolve(fs, target, &file);
    /* A mounted file that seems deleted is made anew by a write, with no word of O_CREAT. */
    if (error && target->parent)
        return error;
    if (!error && strcmp(file, copy) != 0 && !layer_read(file, &bytes, &mode))
        return errno;
    if ((error || strcmp(file, copy) != 0) &&
        !layer_write(layer_for(fs, target), target->path, &bytes, mode))
        return errno;
    if (error && target->access.kind == ACCESS_TRANSLATED)
        layer_drop(fs->layer, target->path);
    return target->node ? target_rebind(fs, target, copy) : 0;
}

static bool is_copied(const struct target *target)
{
    return target_is_layered(target) || target->access.kind == ACCESS_TRANSLATED;
}

/* Not resolved again once it is copied: the top of a view could then be the real file. */
static int fd_to_change(struct fs *fs, const struct target *target, int mode)
{
    return is_copied(target) ? node_fd(fs->nodes, target->node, mode) : target_fd(fs, target, mode);
}

/* On success the node's descriptor is the one to change. */
static int prepare(struct fs *fs, uint64_t number, struct target *target)
{
    int error = target_of_node(fs, number, target);
    const struct node *node = target->node;
    if (error || node->type != S_IFREG)
        return error ? error : node->type == S_IFDIR ? EISDIR : EINVAL;
    if (target->foreign)
        return target_refuse_as_listed(fs, target);
    if (is_copied(target))
        return node->named ? change_copy_up(fs, target) : node->copy ? 0 : ESTALE;
    if (target->access.kind == ACCESS_SHARED && target->access.flags & MAY_BE_FILE && !node->frozen)
        return 0;
    if ((target->access.kind == ACCESS_OWN || staged_is_pending(target)) && node->own &&
        !node->frozen)
        return 0;
    return target_refuse_as_listed(fs, target);
}

int change_done(struct fs *fs, const struct target *target)
{
    fs->changed |= target->access.kind == ACCESS_HELD || target->access.kind == ACCESS_SETTINGS;
    if (target->access.kind != ACCESS_TRANSLATED || (target->node && !target->node->named))
        return 0;
    AUTO_FREE char *copy = layer_path(fs->session_layer, target->path);
    AUTO_BUF struct buf bytes = {0};
    return nofollow_read(copy, TRANSLATE_MAX, &bytes) ? translate_export(fs, target, &bytes)
                                                      : errno;
}

static int check_size(const struct target *target, int64_t size)
{
    int64_t max = target->access.kind == ACCESS_TRANSLATED ? TRANSLATE_MAX : LAYER_FILE_MAX;
    return size < 0 || (is_copied(target) && target->access.kind != ACCESS_PRIVATE && size > max)
               ? EFBIG
               : 0;
}

static int append(struct fs *fs, const struct target *target, int fd, const void *bytes, size_t len)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return errno;
    if (fs->repeated && *fs->append_at >= 0 && info.st_size >= *fs->append_at + (int64_t)len)
        return 0;
    *fs->append_at = info.st_size;
    int error = check_size(target, info.st_size + (int64_t)len);
    /* In one step, since git on the host adds to the same logs. */
    ssize_t n = error ? 0 : pwritev2(fd, &(struct iovec){(void *)bytes, len}, 1, 0, RWF_APPEND);
    return error ? error : n < 0 ? errno : (size_t)n < len ? ENOSPC : 0;
}

/* The kernel does not say when a file is closed, so any write may be the last. */
static int finish_write(struct fs *fs, const struct target *target, int error)
{
    if (target->access.kind == ACCESS_SHARED) {
        target->node->written = true;
        node_stop_writing(fs->nodes, target->node);
    }
    return error ? error : change_done(fs, target);
}

int fs_write(struct fs *fs, uint64_t number, const void *bytes, size_t len, int64_t offset)
{
    AUTO_TARGET struct target target = {0};
    int error = prepare(fs, number, &target), fd = error ? -1 : fd_to_change(fs, &target, O_RDWR);
    if (fd < 0)
        return error ? error : errno;
    if (offset < 0) {
        error = append(fs, &target, fd, bytes, len);
    } else if (offset > INT64_MAX - (int64_t)len) {
        error = EFBIG;
    } else if (!(error = check_size(&target, offset + (int64_t)len))) {
        ssize_t n = pwrite(fd, bytes, len, offset);
        error = n < 0 ? errno : (size_t)n < len ? ENOSPC : 0;
    }
    return finish_write(fs, &target, error);
}

int fs_truncate(struct fs *fs, uint64_t number, int64_t size)
{
    AUTO_TARGET struct target target = {0};
    int error = prepare(fs, number, &target), fd = error ? -1 : fd_to_change(fs, &target, O_RDWR);
    if (fd < 0 || (error = check_size(&target, size)))
        return error ? error : errno;
    return finish_write(fs, &target, ftruncate(fd, size) < 0 ? errno : 0);
}

/* A path by which to change the attributes of the node's file. `fd` is to be closed afterwards. */
static int reach(struct fs *fs, const struct target *target, char path[32], int *fd)
{
    AUTO_FREE char *file = NULL;
    const struct node *node = target->node;
    int error = 0, borrowed = -1;
    if (target->foreign)
        return EPERM;
    if (node->type == S_IFDIR && !(error = target_resolve(fs, target, &file)))
        borrowed = *fd = nofollow_open(file, O_PATH | O_DIRECTORY, 0);
    else if (node->type == S_IFREG && is_copied(target))
        error = node->named ? change_copy_up(fs, target) : node->copy ? 0 : ESTALE;
    if (!error && node->type == S_IFREG)
        borrowed = fd_to_change(fs, target, O_PATH);
    snprintf(path, 32, "/proc/self/fd/%d", borrowed);
    return error ? error : borrowed < 0 ? errno : 0;
}

int fs_set_mode(struct fs *fs, uint64_t number, mode_t mode)
{
    AUTO_TARGET struct target target = {0};
    AUTO_CLOSE int fd = -1;
    char path[32];
    int error = target_of_node(fs, number, &target);
    if (error || target.node->type == S_IFLNK || (error = reach(fs, &target, path, &fd)))
        return error;
    if (target.access.kind == ACCESS_READ_ONLY ||
        (target.access.kind == ACCESS_OWN && !target.node->own))
        return target_refuse_as_listed(fs, &target);
    /* git passes over a repository that it cannot read, and looks for one in the work tree. */
    if (target.node->type == S_IFDIR)
        mode = (mode & 02775) | S_IRWXU;
    else if (is_copied(&target) || target.access.flags & IN_WORK_TREE)
        mode = (mode & 0777) | S_IRUSR;
    else
        mode = (mode & (target.access.kind == ACCESS_OBJECT ? 0444 : 0775)) | S_IRUSR;
    if (target.node->type == S_IFDIR && target_is_layered(&target) && !file_is_dir(target.path))
        return 0;
    return chmod(path, mode) < 0          ? errno
           : target.node->type == S_IFDIR ? 0
                                          : change_done(fs, &target);
}

int fs_set_times(struct fs *fs, uint64_t number, const struct timespec times[2])
{
    AUTO_TARGET struct target target = {0};
    AUTO_CLOSE int fd = -1;
    struct stat info;
    char path[32];
    int error = target_of_node(fs, number, &target);
    if (error || target.node->type == S_IFLNK || (error = reach(fs, &target, path, &fd)))
        return error;
    if (staged_is_allowed(&target) && (error = staged_finish(fs, &target)))
        return error;
    /* That is how git asks whether an object is still there, and keeps it from being pruned. */
    if (target.access.kind == ACCESS_OBJECT || target.access.kind == ACCESS_READ_ONLY) {
        if (stat(path, &info) < 0 || info.st_nlink == 0)
            return ENOENT;
        times = NULL;
    }
    if (utimensat(AT_FDCWD, path, times, 0) < 0)
        return errno;
    return target.node->type == S_IFDIR ? 0 : change_done(fs, &target);
}
