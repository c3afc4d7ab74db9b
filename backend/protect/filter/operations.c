/* From libfuse's requests to those of fs.h, and back. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/protect/filter/request.h"
#include "backend/proto/protect.h"

/* For objects, whose content never changes. All else is asked for at each use. */
static const double lasting_s = 60;

static struct fs *fs_of(fuse_req_t request)
{
    return &setup_of(request)->fs;
}

static void reply_plain(fuse_req_t request, int error)
{
    if (!request_is_settled(request, error, -1))
        fuse_reply_err(request, 0);
}

static struct stat attributes_of(fuse_req_t request, const struct fs_entry *entry)
{
    struct stat info = entry->info;
    info.st_uid = setup_of(request)->uid;
    info.st_gid = setup_of(request)->gid;
    return info;
}

static void reply_entry(fuse_req_t request, int error, const struct fs_entry *entry,
                        const struct fuse_file_info *opened)
{
    /* The new name matters more than a report, which no such request makes. */
    fs_of(request)->has_report &= error != 0;
    if (request_is_settled(request, error, -1))
        return;
    const struct fuse_entry_param reply = {
        .ino = entry->number,
        .attr = attributes_of(request, entry),
        .attr_timeout = entry->lasting && !S_ISDIR(entry->info.st_mode) ? lasting_s : 0,
        .entry_timeout = entry->lasting ? lasting_s : 0};
    if (opened)
        fuse_reply_create(request, &reply, opened);
    else
        fuse_reply_entry(request, &reply);
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
    (void)context;
    connection->max_write = FILTER_WRITE_MAX;
    connection->want = connection->capable & (FUSE_CAP_ASYNC_READ | FUSE_CAP_AUTO_INVAL_DATA |
                                              FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_IOCTL_DIR);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fs_entry entry;
    int error = fs_lookup(fs_of(request), parent, name, &entry);
    reply_entry(request, error, &entry, NULL);
}

static void on_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups)
{
    struct node *node = node_by_number(fs_of(request)->nodes, number);
    if (node)
        node_forget(fs_of(request)->nodes, node, lookups);
    fuse_reply_none(request);
}

static void reply_attributes(fuse_req_t request, fuse_ino_t number, int error)
{
    struct fs_entry entry = {0};
    error = error ? error : fs_stat(fs_of(request), number, &entry);
    fs_of(request)->has_report &= error != 0;
    if (request_is_settled(request, error, -1))
        return;
    const struct stat info = attributes_of(request, &entry);
    fuse_reply_attr(request, &info, entry.lasting ? lasting_s : 0);
}

static void on_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    reply_attributes(request, number, 0);
}

static struct timespec time_of(struct timespec given, int which, int set, int now)
{
    return which & now   ? (struct timespec){.tv_nsec = UTIME_NOW}
           : which & set ? given
                         : (struct timespec){.tv_nsec = UTIME_OMIT};
}

static void on_setattr(fuse_req_t request, fuse_ino_t number, struct stat *wanted, int which,
                       struct fuse_file_info *file)
{
    const struct timespec times[] = {
        time_of(wanted->st_atim, which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW),
        time_of(wanted->st_mtim, which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW)};
    int error = 0;
    (void)file;
    if ((which & FUSE_SET_ATTR_UID && wanted->st_uid != setup_of(request)->uid) ||
        (which & FUSE_SET_ATTR_GID && wanted->st_gid != setup_of(request)->gid))
        error = EPERM;
    if (!error && which & FUSE_SET_ATTR_SIZE)
        error = fs_truncate(fs_of(request), number, wanted->st_size);
    if (!error && which & FUSE_SET_ATTR_MODE)
        error = fs_set_mode(fs_of(request), number, wanted->st_mode);
    if (!error && which & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME))
        error = fs_set_times(fs_of(request), number, times);
    reply_attributes(request, number, error);
}

static void on_readlink(fuse_req_t request, fuse_ino_t number)
{
    AUTO_BUF struct buf target = {0};
    if (!request_is_settled(request, fs_read_link(fs_of(request), number, &target), -1))
        fuse_reply_readlink(request, buf_str(&target));
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                 const char *link, struct fuse_file_info *file)
{
    struct fs_entry entry;
    int error =
        fs_make(fs_of(request), parent, name, mode, link, file ? file->flags : O_EXCL, &entry);
    reply_entry(request, error, &entry, file);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                     dev_t device)
{
    (void)device;
    make(request, parent, name, mode, NULL, NULL);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    make(request, parent, name, S_IFDIR | (mode & 07777), NULL, NULL);
}

static void on_symlink(fuse_req_t request, const char *link, fuse_ino_t parent, const char *name)
{
    make(request, parent, name, S_IFLNK | 0777, link, NULL);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    file->keep_cache = true;
    make(request, parent, name, S_IFREG | (mode & 07777), NULL, file);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    reply_plain(request, fs_remove(fs_of(request), parent, name, false));
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    reply_plain(request, fs_remove(fs_of(request), parent, name, true));
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
                      fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
    reply_plain(request, flags & ~RENAME_NOREPLACE ? EINVAL
                                                   : fs_rename(fs_of(request), parent, name,
                                                               new_parent, new_name, !flags));
}

/* A second name would get round the rules of the first. git then renames. */
static void on_link(fuse_req_t request, fuse_ino_t number, fuse_ino_t parent, const char *name)
{
    (void)number, (void)parent, (void)name;
    fuse_reply_err(request, EPERM);
}

/* Told this once, the kernel opens and closes files by itself, and keeps their pages. */
static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number, (void)file;
    fuse_reply_err(request, ENOSYS);
}

static void on_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    static char bytes[2 * FILTER_WRITE_MAX];
    int fd, error = fs_open_to_read(fs_of(request), number, &fd);
    ssize_t len = error ? 0 : pread(fd, bytes, zmin(size, sizeof bytes), offset);
    (void)file;
    if (!request_is_settled(request, len < 0 ? errno : error, -1))
        fuse_reply_buf(request, bytes, len);
}

static void on_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t len,
                     off_t offset, struct fuse_file_info *file)
{
    bool appends = file->flags & O_APPEND && !file->writepage;
    int error =
        offset < 0 ? EINVAL : fs_write(fs_of(request), number, bytes, len, appends ? -1 : offset);
    if (!request_is_settled(request, error, (ssize_t)len))
        fuse_reply_write(request, len);
}

static void on_fsync(fuse_req_t request, fuse_ino_t number, int data_only,
                     struct fuse_file_info *file)
{
    int fd, error = fs_open_to_read(fs_of(request), number, &fd);
    (void)file;
    reply_plain(request, error ? error : (data_only ? fdatasync : fsync)(fd) < 0 ? errno : 0);
}

struct page {
    fuse_req_t request;
    struct buf bytes;
    size_t size;
};

static bool add_name(void *context, const char *name, int64_t offset)
{
    struct page *page = context;
    size_t room = page->size - page->bytes.len;
    size_t len = fuse_add_direntry(page->request, buf_room(&page->bytes, room), room, name,
                                   &(struct stat){.st_ino = offset}, offset);
    page->bytes.len += len <= room ? len : 0;
    return len <= room;
}

static void on_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    struct page page = {request, .size = zmin(size, FILTER_WRITE_MAX)};
    (void)file;
    if (!request_is_settled(request, fs_list(fs_of(request), number, offset, add_name, &page), -1))
        fuse_reply_buf(request, page.bytes.data, page.bytes.len);
    buf_free(&page.bytes);
}

static void on_access(fuse_req_t request, fuse_ino_t number, int mask)
{
    struct fs_entry entry;
    int error = fs_stat(fs_of(request), number, &entry);
    if (!error && mask & X_OK && !(entry.info.st_mode & 0111))
        error = EACCES;
    reply_plain(request, !error && mask & W_OK ? fs_may_write(fs_of(request), number) : error);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t number, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *in, size_t in_len,
                     size_t out_len)
{
    struct protect_request call;
    struct fs *fs = fs_of(request);
    int error = ENOTTY;
    (void)argument, (void)file, (void)flags, (void)out_len;
    if (number == NODE_ROOT && command == PROTECT_IOCTL && in_len == sizeof call) {
        memcpy(&call, in, sizeof call);
        memset(call.path + sizeof call.path - 2, 0, 2);
        error =
            fs->ask(fs, &(struct message){MESSAGE_FILE_CALL, .number = call.verb, .mode = call.mode,
                                          .path = call.path, .other = strchr(call.path, '\0') + 1});
    }
    if (!request_is_settled(request, error, -1))
        fuse_reply_ioctl(request, 0, NULL, 0);
}

const struct fuse_lowlevel_ops filter_operations = {.init = on_init,
                                                    .lookup = on_lookup,
                                                    .forget = on_forget,
                                                    .getattr = on_getattr,
                                                    .setattr = on_setattr,
                                                    .readlink = on_readlink,
                                                    .mknod = on_mknod,
                                                    .mkdir = on_mkdir,
                                                    .symlink = on_symlink,
                                                    .create = on_create,
                                                    .unlink = on_unlink,
                                                    .rmdir = on_rmdir,
                                                    .rename = on_rename,
                                                    .link = on_link,
                                                    .open = on_open,
                                                    .read = on_read,
                                                    .write = on_write,
                                                    .fsync = on_fsync,
                                                    .readdir = on_readdir,
                                                    .access = on_access,
                                                    .ioctl = on_ioctl};
