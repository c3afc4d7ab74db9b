/* Unix stream sockets, at paths of any length, and passing descriptors over them. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum {
    SOCK_FDS_MAX = 3
};

/* Each gives a non-blocking descriptor, or -1 and errno. Listening replaces what is at `path`. */
int sock_listen(const char *path);
int sock_connect(const char *path);

/* As send(2), with `count` descriptors attached to the first byte. */
ssize_t sock_send(int fd, const void *bytes, size_t len, const int *fds, size_t count);
/* As recv(2). Descriptors that came along are added to `fds`; those past its size are closed. */
ssize_t sock_receive(int fd, void *bytes, size_t len, int fds[SOCK_FDS_MAX], size_t *count);
