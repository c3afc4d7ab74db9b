#include "backend/egress/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/stall.h"
#include "backend/base/watch.h"
#include "backend/egress/peer.h"
#include "backend/proto/conn.h"
#include "backend/proto/init.h"

enum {
    FORWARDS_MAX = 32,
    DIAL_MS = 10000,
    REST_MS = 100,
    BACKLOG_MAX = 16384,
};

/* A socket that takes connections: the sandbox's, or one of ours for a forwarded port. */
struct door {
    struct bridge *bridge;
    struct watch *watch; /* NULL while unused */
    struct timer *rest;
    unsigned port, host_port;
};

/* A connection to a forwarded port. */
struct guest {
    LIST_ENTRY(guest) link;
    struct door *door;
    uint32_t tag;
    struct timer *deadline;
    struct stream *outside, *inside;
};

struct bridge {
    struct proxy *proxy;
    struct conn *conn;
    void (*ended)(void *context);
    struct door entrance, forwards[FORWARDS_MAX];
    LIST_HEAD(, guest) guests;
    uint32_t last_tag;
};

static void drop_guest(void *context)
{
    struct guest *guest = context;
    LIST_REMOVE(guest, link);
    guest->door->bridge->proxy->connections--;
    timer_free(guest->deadline);
    stream_free(guest->outside);
    stream_free(guest->inside);
    free(guest);
}

static void run_guest(void *context)
{
    struct guest *guest = context;
    if (!stream_relay(guest->outside, guest->inside)) {
        drop_guest(guest);
        return;
    }
    stream_settle(guest->outside);
    stream_settle(guest->inside);
}

static void admit_guest(struct door *door, int fd)
{
    struct bridge *bridge = door->bridge;
    struct guest *guest = xcalloc(1, sizeof *guest);
    *guest = (struct guest){.door = door, .tag = ++bridge->last_tag};
    guest->outside = stream_new(bridge->proxy->loop, fd, run_guest, guest);
    guest->deadline = timer_new(bridge->proxy->loop, drop_guest, guest);
    LIST_INSERT_HEAD(&bridge->guests, guest, link);
    bridge->proxy->connections++;
    if (!guest->outside || conn_backlog(bridge->conn) > BACKLOG_MAX) {
        drop_guest(guest);
        return;
    }
    timer_start(guest->deadline, DIAL_MS);
    AUTO_BUF struct buf request = {0};
    buf_u32(&request, guest->tag);
    buf_u32(&request, door->port);
    conn_send(bridge->conn, INIT_DIAL, request.data, request.len);
}

static void on_rested(void *context)
{
    watch_want(((struct door *)context)->watch, UV_READABLE);
}

static void on_knock(void *context, int events)
{
    (void)events;
    struct door *door = context;
    struct proxy *proxy = door->bridge->proxy;
    int fd = -1, listener = watch_fd(door->watch);
    errno = EMFILE;
    if (proxy->connections < proxy->connections_max) {
        stall_enter();
        fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (!stall_leave(listener))
            fcntl(listener, F_SETFL, O_NONBLOCK);
    }
    if (fd >= 0 && door->port) {
        admit_guest(door, fd);
    } else if (fd >= 0) {
        peer_accept(proxy, fd);
    } else if (errno != EAGAIN) {
        /* Those past the limit wait in the kernel's queue. */
        watch_want(door->watch, 0);
        timer_start(door->rest, REST_MS);
    }
}

static bool open_door(struct bridge *bridge, struct door *door, int fd)
{
    door->bridge = bridge;
    door->watch = watch_new(bridge->proxy->loop, fd, on_knock, door);
    if (!door->watch)
        return false;
    door->rest = timer_new(bridge->proxy->loop, on_rested, door);
    watch_want(door->watch, UV_READABLE);
    return true;
}

static void close_door(struct bridge *bridge, struct door *door)
{
    for (struct guest *guest = LIST_FIRST(&bridge->guests), *next; guest; guest = next) {
        next = LIST_NEXT(guest, link);
        if (guest->door == door)
            drop_guest(guest);
    }
    watch_free(door->watch);
    timer_free(door->rest);
    *door = (struct door){0};
}

static int option_of(int fd, int name)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

/* The descriptor that came with a frame, if it is the right kind of TCP socket. Otherwise -1. */
static int take_socket(struct bridge *bridge, bool listening)
{
    AUTO_CLOSE int fd = -1;
    if (!conn_take_fds(bridge->conn, &fd, 1))
        return -1;
    int domain = option_of(fd, SO_DOMAIN), protocol = option_of(fd, SO_PROTOCOL);
    if ((domain == AF_INET || domain == AF_INET6) && option_of(fd, SO_TYPE) == SOCK_STREAM &&
        protocol == IPPROTO_TCP && option_of(fd, SO_ACCEPTCONN) == listening)
        return fd_take(&fd);
    log_line("the sandbox passed something other than a TCP socket");
    return -1;
}

static void take_dialled(struct bridge *bridge, struct reader *payload)
{
    uint32_t tag = reader_u32(payload), error = reader_u32(payload);
    AUTO_CLOSE int fd = error ? -1 : take_socket(bridge, false);
    struct guest *guest = LIST_FIRST(&bridge->guests);
    while (guest && (guest->tag != tag || guest->inside))
        guest = LIST_NEXT(guest, link);
    if (!guest)
        return;
    timer_stop(guest->deadline);
    if (fd >= 0 &&
        (guest->inside = stream_new(bridge->proxy->loop, fd_take(&fd), run_guest, guest)))
        run_guest(guest);
    else
        drop_guest(guest);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct bridge *bridge = context;
    if (type == INIT_DIALLED) {
        take_dialled(bridge, payload);
    } else if (type == INIT_LISTENER) {
        AUTO_CLOSE int fd = take_socket(bridge, true);
        if (fd >= 0 && bridge->proxy->started && !bridge->entrance.watch)
            open_door(bridge, &bridge->entrance, fd_take(&fd));
    }
}

static void on_ended(void *context)
{
    struct bridge *bridge = context;
    bridge->ended(bridge->proxy);
}

struct bridge *bridge_open(struct proxy *proxy, int fd, void (*ended)(void *context))
{
    static const struct conn_events events = {.frame = on_frame, .ended = on_ended};
    struct bridge *bridge = xcalloc(1, sizeof *bridge);
    *bridge = (struct bridge){.proxy = proxy, .ended = ended};
    bridge->conn = conn_open(proxy->loop, fd, INIT_REPORT_MAX, &events, bridge);
    if (bridge->conn)
        return bridge;
    free(bridge);
    return NULL;
}

void bridge_close(struct bridge *bridge)
{
    if (!bridge)
        return;
    close_door(bridge, &bridge->entrance);
    for (size_t i = 0; i < FORWARDS_MAX; i++)
        close_door(bridge, &bridge->forwards[i]);
    conn_close(bridge->conn);
    free(bridge);
}

void bridge_start(struct bridge *bridge)
{
    conn_send(bridge->conn, INIT_BRIDGE, NULL, 0);
}

/* Sets *port to the one that it got. */
static int listen_on(unsigned *port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return -1;
    *port = ntohs(address.sin_port);
    return fd_take(&fd);
}

/* A port of 0 finds an unused one. */
static struct door *find_forward(struct bridge *bridge, int64_t port)
{
    for (size_t i = 0; i < FORWARDS_MAX; i++)
        if (bridge->forwards[i].port == port)
            return &bridge->forwards[i];
    return NULL;
}

bool bridge_forward(struct bridge *bridge, int64_t port, int64_t *host_port, struct err *err)
{
    if (port < 1 || port > UINT16_MAX || *host_port < 0 || *host_port > UINT16_MAX)
        return fail(err, "a port is a number from 1 to 65535");
    struct door *door = find_forward(bridge, port);
    if (door && *host_port && *host_port != door->host_port)
        return fail(err, "port %" PRId64 " is already forwarded to %u", port, door->host_port);
    if (door) {
        *host_port = door->host_port;
        return true;
    }
    if (!(door = find_forward(bridge, 0)))
        return fail(err, "a sandbox can have at most %d ports forwarded", FORWARDS_MAX);
    unsigned chosen = (unsigned)(*host_port ? *host_port : port);
    int fd = listen_on(&chosen);
    if (fd < 0 && !*host_port) {
        chosen = 0;
        fd = listen_on(&chosen);
    }
    if (fd < 0 || !open_door(bridge, door, fd))
        return fail_errno(err, "cannot listen on 127.0.0.1:%u", chosen);
    door->port = (unsigned)port;
    *host_port = door->host_port = chosen;
    proxy_changed(bridge->proxy);
    return true;
}

bool bridge_unforward(struct bridge *bridge, int64_t port, struct err *err)
{
    struct door *door = port ? find_forward(bridge, port) : NULL;
    if (!door)
        return fail(err, "port %" PRId64 " is not forwarded", port);
    close_door(bridge, door);
    proxy_changed(bridge->proxy);
    return true;
}

json_object *bridge_forwards(const struct bridge *bridge)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; bridge && i < FORWARDS_MAX; i++) {
        if (!bridge->forwards[i].port)
            continue;
        json_object *item = json_object_new_object();
        js_set_int(item, "port", bridge->forwards[i].port);
        js_set_int(item, "host_port", bridge->forwards[i].host_port);
        json_object_array_add(list, item);
    }
    return list;
}
