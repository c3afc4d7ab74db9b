#include "backend/init/bridge.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"

enum {
    BACKLOG = 4096,
    DIAL_MS = 100 /* on loopback, only a server with a full backlog takes any time */
};

static struct sockaddr_in loopback(unsigned port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

bool bridge_open(struct bridge *bridge, unsigned port, struct err *err)
{
    struct sockaddr_in address = loopback(port);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, BACKLOG) < 0)
        return fail_errno(err, "cannot listen for the proxy on port %u", port);
    *bridge = (struct bridge){true, fd_take(&fd)};
    return true;
}

static void tell(int socket, enum init_type type, const struct buf *payload, int fd)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, payload->data, payload->len);
    sock_send(socket, frame.data, frame.len, &fd, fd >= 0);
}

void bridge_hand_over(const struct bridge *bridge, int socket)
{
    if (bridge->open && socket >= 0)
        tell(socket, INIT_LISTENER, &(struct buf){0}, bridge->listener);
}

static int dial(const struct sockaddr *address, socklen_t size, int *error)
{
    AUTO_CLOSE int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    *error = fd >= 0 && connect(fd, address, size) == 0 ? 0 : errno;
    if (*error == EINPROGRESS && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, DIAL_MS) == 1)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, error, &(socklen_t){sizeof *error});
    return *error ? -1 : fd_take(&fd);
}

void bridge_dial(int socket, struct reader *request)
{
    uint32_t tag = reader_u32(request), port = reader_u32(request);
    struct sockaddr_in four = loopback(port);
    struct sockaddr_in6 six = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int error, second;
    AUTO_CLOSE int fd = dial((struct sockaddr *)&four, sizeof four, &error);
    /* Node takes "localhost" for ::1 alone. */
    if (fd < 0)
        fd = dial((struct sockaddr *)&six, sizeof six, &second);
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, tag);
    buf_u32(&payload, fd < 0 ? error : 0);
    tell(socket, INIT_DIALLED, &payload, fd);
}
