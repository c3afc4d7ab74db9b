#include "backend/init/file_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/init/caller.h"
#include "backend/init/tell.h"
#include "backend/proto/protect.h"

static bool may_be_listed(const struct strv *paths, const char *given)
{
    for (size_t i = 0; i < paths->len; i++)
        if (strstr(given, path_base(paths->items[i])))
            return true;
    return false;
}

/* By its text alone, since a look at a folder could wait for the filter. The caller frees it. */
static char *locate(const struct held *held, int folder, const char *given)
{
    char start[PATH_MAX] = "";
    AUTO_FREE char *link = folder == AT_FDCWD ? xasprintf("/proc/%d/cwd", held->thread)
                                              : xasprintf("/proc/%d/fd/%d", held->thread, folder);
    if (*given != '/' && (readlink(link, start, sizeof start - 1) <= 0 || *start != '/'))
        return NULL;
    AUTO_FREE char *whole = path_join(start, given);
    return path_clean(whole);
}

/* git's own renames in its directory never cross a mount. */
static bool is_listed(const struct strv *paths, const char *path, bool or_below)
{
    for (size_t i = 0; path && i < paths->len; i++)
        if (or_below ? path_within(path, paths->items[i]) &&
                           strcmp(path_base(paths->items[i]), ".git") != 0
                     : strcmp(path, paths->items[i]) == 0)
            return true;
    return false;
}

static int send_request(const struct protect_request *request)
{
    AUTO_CLOSE int filter = open(PROTECT_FILTER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return filter < 0 ? PROTECT_NOT_OURS : ioctl(filter, PROTECT_IOCTL, request) < 0 ? errno : 0;
}

static int ask_filter(enum protect_verb verb, const char *path, mode_t mode)
{
    struct protect_request request = {.verb = verb, .mode = mode};
    snprintf(request.path, sizeof request.path, "%s", path);
    return send_request(&request);
}

static int refuse_link(const struct held *held, const char *path)
{
    AUTO_FREE char *text = xasprintf("cannot change %s: it is protected, and only a checkout of "
                                     "the user's own version can make it a link",
                                     path);
    tell_process(held->thread, text);
    return EPERM;
}

static int make_link(const struct held *held, const char *path, const char *target)
{
    struct protect_request request = {.verb = PROTECT_SYMLINK};
    int len = snprintf(request.path, sizeof request.path, "%s%c%s", path, '\0', target);
    int error = (size_t)len + 1 < sizeof request.path ? send_request(&request) : PROTECT_NOT_OURS;
    return error == EPERM ? refuse_link(held, path) : error;
}

/* Like is_filtered(), it does not ask the filter. */
static bool is_mount_point(const char *path)
{
    struct statx info, above;
    AUTO_FREE char *parent = path_parent(path);
    const int flags = AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
    return statx(AT_FDCWD, path, flags, 0, &info) == 0 &&
           statx(AT_FDCWD, parent, flags, 0, &above) == 0 &&
           (info.stx_dev_major != above.stx_dev_major || info.stx_dev_minor != above.stx_dev_minor);
}

/* It does not ask the filter, for which a mounted file may seem deleted. */
static bool is_filtered(const char *path, int flags)
{
    struct statx info, filter;
    AUTO_FREE char *parent = path_parent(path);
    flags |= AT_STATX_DONT_SYNC;
    return (statx(AT_FDCWD, path, flags, 0, &info) == 0 ||
            statx(AT_FDCWD, parent, flags, 0, &info) == 0) &&
           statx(AT_FDCWD, PROTECT_FILTER, flags, 0, &filter) == 0 &&
           info.stx_dev_major == filter.stx_dev_major && info.stx_dev_minor == filter.stx_dev_minor;
}

static int copy_file(const char *from, const char *to, const struct stat *info)
{
    AUTO_CLOSE int in = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    /* As a rename would, this replaces a link there. A mount point stays, and is written. */
    if (in >= 0)
        unlink(to);
    AUTO_CLOSE int out =
        in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    char chunk[1 << 16];
    ssize_t n = -1;
    while (out >= 0 && (n = read(in, chunk, sizeof chunk)) > 0 && fd_write_all(out, chunk, n))
        continue;
    return n == 0 && fchmod(out, info->st_mode & 0777) == 0 ? 0 : errno;
}

struct folder_copy {
    const char *from, *to;
    int error;
};

static bool copy_entry(void *context, const char *path, mode_t type)
{
    struct folder_copy *copy = context;
    AUTO_FREE char *to = xasprintf("%s%s", copy->to, path + strlen(copy->from));
    AUTO_BUF struct buf link = {0};
    struct stat info;
    if (copy->error)
        return false;
    if (lstat(path, &info) < 0)
        copy->error = errno;
    else if (type == S_IFDIR) /* It has to be listed now, and emptied afterwards. */
        copy->error = access(path, R_OK | W_OK | X_OK) == 0 && mkdir(to, info.st_mode & 0777) == 0
                          ? 0
                          : errno;
    else if (type == S_IFLNK)
        copy->error =
            nofollow_read_link(path, &link) && symlink(buf_str(&link), to) == 0 ? 0 : errno;
    else
        copy->error = type == S_IFREG ? copy_file(path, to, &info) : EPERM;
    return !copy->error;
}

static bool remove_entry(void *context, const char *path, mode_t type)
{
    (void)context, (void)type;
    nofollow_remove(path);
    return false;
}

/*
 * A protected folder that seems deleted can still be opened. After EXDEV, GNU mv would therefore
 * take it for the folder to move into.
 */
static int move_onto_deleted(const char *from, const char *to, mode_t mode)
{
    AUTO_FREE char *aside = nofollow_temporary(from);
    struct folder_copy copy = {aside, to, 0};
    if (access(from, R_OK | W_OK | X_OK) < 0 || !nofollow_rename(from, aside, false))
        return EXDEV;
    if (ask_filter(PROTECT_MKDIR, to, mode & 0777) != 0) {
        nofollow_rename(aside, from, false);
        return EXDEV;
    }
    nofollow_walk(aside, copy_entry, &copy);
    if (!copy.error) {
        nofollow_remove(aside);
    } else {
        nofollow_walk(to, remove_entry, NULL);
        ask_filter(PROTECT_RMDIR, to, 0);
        nofollow_rename(aside, from, false);
    }
    return copy.error;
}

static int move_folder(const char *from, const char *to, mode_t mode)
{
    struct stat other;
    int error = ask_filter(PROTECT_MOVE_FOLDER, to, 0);
    if (error == EXDEV && is_mount_point(to) && lstat(to, &other) < 0 && errno == ENOENT)
        return move_onto_deleted(from, to, mode);
    return error == PROTECT_NOT_OURS ? ask_filter(PROTECT_MOVE_FOLDER, from, 0) : error;
}

static int move(const struct held *held, const char *from, const char *to)
{
    unsigned flags = held->flags;
    struct stat info, other;
    if (lstat(from, &info) < 0 || flags & ~RENAME_NOREPLACE || strcmp(from, to) == 0)
        return PROTECT_NOT_OURS;
    if (S_ISDIR(info.st_mode))
        return move_folder(from, to, info.st_mode);
    /* mv first tries without replacing, also where it is to move the link into a folder. */
    if (S_ISLNK(info.st_mode) && is_mount_point(to) && is_filtered(to, AT_SYMLINK_NOFOLLOW) &&
        !(flags && lstat(to, &other) == 0))
        return refuse_link(held, to);
    if (!S_ISREG(info.st_mode) ||
        (!is_filtered(from, AT_SYMLINK_NOFOLLOW) && !is_filtered(to, AT_SYMLINK_NOFOLLOW)))
        return PROTECT_NOT_OURS;
    if (lstat(to, &other) == 0 && (flags || S_ISDIR(other.st_mode)))
        return flags ? EEXIST : EISDIR;
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, flags) == 0)
        return 0;
    int error = errno == EXDEV || errno == EBUSY ? copy_file(from, to, &info) : errno;
    /* The filter tells its reason to whoever makes the call. */
    if (error == EPERM || error == ENOENT)
        return PROTECT_NOT_OURS;
    if (error || unlink(from) == 0)
        return error;
    return errno == EBUSY ? ask_filter(PROTECT_UNLINK, from, 0) : errno;
}

/* Our own calls are held too, and go on, since nothing can read our memory. */
static void carry_out(const struct file_calls *files, int listener, const struct held *held,
                      const char *path, const char *new_path)
{
    static const enum protect_verb verbs[] = {[HELD_UNLINK] = PROTECT_UNLINK,
                                              [HELD_RMDIR] = PROTECT_RMDIR,
                                              [HELD_MKDIR] = PROTECT_MKDIR,
                                              [HELD_CREATE] = PROTECT_CREATE};
    AUTO_CLOSE int fd = -1;
    int error = PROTECT_NOT_OURS;
    if (path && held->kind == HELD_SYMLINK)
        error = new_path ? make_link(held, path, new_path) : error;
    else if (path && held->kind != HELD_RENAME)
        error = ask_filter(verbs[held->kind], path, held->mode & ~files->umask);
    else if (path && new_path)
        error = move(held, path, new_path);
    if (!error && held->kind == HELD_CREATE &&
        (fd = open(path, held->flags & ~(O_CREAT | O_EXCL))) < 0)
        error = errno;
    if (error)
        filter_answer(listener, held, error == PROTECT_NOT_OURS ? 0 : error);
    else
        filter_complete(listener, held, fd);
}

/* Only a child waits for the filter. Without one, the call goes on as it is. */
static bool is_child(bool wanted, int *listener, const struct held *held)
{
    pid_t child = wanted ? fork() : -1;
    if (child < 0)
        filter_answer(*listener, held, 0);
    if (child != 0)
        return false;
    /* Its copy of the filter's /dev/fuse would keep it waiting when the sandbox has to end. */
    *listener = dup2(*listener, STDERR_FILENO + 1);
    fd_close_from(STDERR_FILENO + 2);
    return true;
}

/* Unlike read, sendfile goes by the size that the kernel last saw, and a mount is not looked up. */
static void refresh_size(int listener, const struct held *held)
{
    AUTO_FREE char *file = xasprintf("/proc/%d/fd/%d", held->thread, held->folder);
    if (!is_child(is_filtered(file, 0), &listener, held))
        return;
    stat(file, &(struct stat){0});
    filter_answer(listener, held, 0);
    _exit(0);
}

void file_calls_serve(const struct file_calls *files, int listener, const struct held *held)
{
    if (held->kind == HELD_SENDFILE) {
        refresh_size(listener, held);
        return;
    }
    bool renames = held->kind == HELD_RENAME;
    AUTO_FREE char *given = caller_read_path(held, held->path);
    AUTO_FREE char *new_given = renames && given ? caller_read_path(held, held->new_path) : NULL;
    bool suspect = renames ? new_given != NULL
                           : given && (may_be_listed(&files->paths, given) ||
                                       may_be_listed(&files->folders, given));
    AUTO_FREE char *path = suspect ? locate(held, held->folder, given) : NULL;
    AUTO_FREE char *new_path = path && renames ? locate(held, held->new_folder, new_given) : NULL;
    bool ours = is_listed(&files->paths, path, renames) ||
                is_listed(&files->paths, new_path, true) ||
                (!renames && is_listed(&files->folders, path, false));
    if (ours && held->kind == HELD_SYMLINK)
        new_path = caller_read_path(held, held->new_path);
    if (!is_child(ours && (held->kind != HELD_CREATE || held->flags & O_CREAT), &listener, held))
        return;
    carry_out(files, listener, held, path, new_path);
    _exit(0);
}
