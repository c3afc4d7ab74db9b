#include "backend/init/tell.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/init/family.h"

/* The very description that it writes to, with its place in a file. Needs Linux 5.6. */
static int borrow(pid_t thread)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, family_process(thread), 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0);
}

/* A description of our own, which the caller cannot make block. */
static int reopen(int file)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file);
    return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static int open_stderr(pid_t thread)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd/2", thread);
    AUTO_CLOSE int file = open(path, O_PATH | O_CLOEXEC);
    struct stat link, kind;
    /* The link's mode says whether it is open for writing. */
    if (file < 0 || fstat(file, &kind) < 0 || lstat(path, &link) < 0 || !(link.st_mode & S_IWUSR))
        return -1;
    if (S_ISFIFO(kind.st_mode) ||
        (S_ISCHR(kind.st_mode) && major(kind.st_rdev) == UNIX98_PTY_SLAVE_MAJOR))
        return reopen(file);
    AUTO_CLOSE int fd = borrow(thread);
    /* Looked at afresh, since another thread may have replaced it. */
    if (fd < 0 || fstat(fd, &kind) < 0)
        return -1;
    int domain = AF_UNSPEC;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    return S_ISREG(kind.st_mode) || domain == AF_UNIX ? fd_take(&fd) : -1;
}

static void write_line(int fd, const struct stat *kind, const char *start, const char *text)
{
    AUTO_FREE char *line = xasprintf("abx-tui: %s%s\n", start, text);
    /* One try: the call fails whether or not there is room for the reason. */
    ssize_t sent = S_ISSOCK(kind->st_mode)
                       ? send(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL)
                       : write(fd, line, strlen(line));
    (void)sent;
}

static void write_reason(int fd, const struct stat *kind, const char *reason)
{
    write_line(fd, kind, "this command is ", reason);
}

void tell_process(pid_t thread, const char *text)
{
    AUTO_CLOSE int fd = open_stderr(thread);
    struct stat kind;
    if (fd >= 0 && fstat(fd, &kind) == 0)
        write_line(fd, &kind, "", text);
}

char *tell_reason(const char *rule, bool too_long)
{
    if (!*rule)
        return xstrdup("blocked because it cannot be checked against the user's rules");
    return xasprintf("blocked by the user's rule \"%s\"%s", rule,
                     too_long ? ": the arguments are too long to check" : "");
}

void tell_caller(int listener, const struct held *held, const char *reason)
{
    AUTO_CLOSE int fd = open_stderr(held->thread);
    struct stat kind;
    if (fd >= 0 && fstat(fd, &kind) == 0 && filter_holds(listener, held))
        write_reason(fd, &kind, reason);
}

static bool is_file(const struct stat *info, uint64_t inode, mode_t mode)
{
    return info->st_ino == inode && info->st_mode == mode;
}

void tell_holder(uint64_t inode, mode_t mode, const char *reason)
{
    AUTO_STRV struct strv names = {0};
    file_list("/proc", &names);
    for (size_t i = names.len; i-- > 0;) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        AUTO_FREE char *path = xasprintf("/proc/%d/fd/2", pid);
        struct stat kind;
        if (pid <= 1 || stat(path, &kind) < 0 || !is_file(&kind, inode, mode))
            continue;
        AUTO_CLOSE int fd = open_stderr(pid);
        if (fd >= 0 && fstat(fd, &kind) == 0 && is_file(&kind, inode, mode)) {
            write_reason(fd, &kind, reason);
            return;
        }
    }
}
