#include "backend/base/sock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend/base/file.h"

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(SOCK_FDS_MAX * sizeof(int))];
};

static int open_socket(const char *path, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_CLOSE int folder = -1;
    if (strlen(path) < sizeof address.sun_path) {
        snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    } else {
        AUTO_FREE char *parent = xstrndup(path, path_base(path) - path);
        folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            return -1;
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
                 path_base(path));
    }
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (!listening)
        return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : fd_take(&fd);
    unlink(path);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(path, 0600) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return -1;
    return fd_take(&fd);
}

int sock_listen(const char *path)
{
    return open_socket(path, true);
}

int sock_connect(const char *path)
{
    return open_socket(path, false);
}

ssize_t sock_send(int fd, const void *bytes, size_t len, const int *fds, size_t count)
{
    union control control = {0};
    struct iovec data = {.iov_base = (void *)bytes, .iov_len = len};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    if (count > 0) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof(int)),
                                          .cmsg_level = SOL_SOCKET,
                                          .cmsg_type = SCM_RIGHTS};
        memcpy(control.space + CMSG_LEN(0), fds, count * sizeof(int));
    }
    /* MSG_DONTWAIT, because whoever shares the descriptor can clear O_NONBLOCK. */
    return sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

ssize_t sock_receive(int fd, void *bytes, size_t len, int fds[SOCK_FDS_MAX], size_t *count)
{
    union control control;
    struct iovec data = {.iov_base = bytes, .iov_len = len};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t n = recvmsg(fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (n < 0)
        return n;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = CMSG_LEN(0); at + sizeof(int) <= part->cmsg_len; at += sizeof(int)) {
            int received;
            memcpy(&received, (char *)part + at, sizeof received);
            if (*count < SOCK_FDS_MAX)
                fds[(*count)++] = received;
            else
                close(received);
        }
    }
    return n;
}
