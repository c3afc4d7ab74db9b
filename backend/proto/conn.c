#include "backend/proto/conn.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/sock.h"
#include "backend/base/stall.h"
#include "backend/base/watch.h"
#include "backend/proto/proto.h"
#include "backend/proto/wire.h"

enum {
    READ_SIZE = 65536,
    KEEP_CAPACITY = 65536
};

struct conn {
    struct watch *watch; /* NULL once closed */
    struct watch *pipe;  /* the one to write to, if `watch` is a pipe too */
    const struct conn_events *events;
    void *context;
    void (*spent)(void *context, uint64_t microseconds);
    void *spender;
    size_t max_frame;
    struct buf in, out;
    size_t sent; /* how much of `out` has gone */
    uint64_t received;
    int fds[SOCK_FDS_MAX];
    size_t fd_count;
    bool dispatching, distrusted, had_fds, paused;
};

/* Around each call that may let go of a descriptor from the peer, also of one that was not read. */
static void guard_against_stall(const struct conn *conn, bool entering)
{
    if (conn->distrusted && entering)
        stall_enter();
    else if (conn->distrusted)
        stall_leave(-1);
}

static void close_all(const struct conn *conn, const int *fds, size_t count)
{
    guard_against_stall(conn, true);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    guard_against_stall(conn, false);
}

static void release(struct conn *conn)
{
    close_all(conn, conn->fds, conn->fd_count);
    buf_free(&conn->in);
    buf_free(&conn->out);
    free(conn);
}

static void shrink(struct buf *buf)
{
    if (buf->len == 0 && buf->cap > KEEP_CAPACITY)
        buf_free(buf);
}

static void choose_events(struct conn *conn)
{
    int reading = conn->paused ? 0 : UV_READABLE, writing = conn_backlog(conn) ? UV_WRITABLE : 0;
    watch_want(conn->watch, conn->pipe ? reading : reading | writing);
    if (conn->pipe)
        watch_want(conn->pipe, writing);
}

static void flush(struct conn *conn)
{
    while (conn_backlog(conn) > 0) {
        const char *next = conn->out.data + conn->sent;
        ssize_t n = conn->pipe
                        ? write(watch_fd(conn->pipe), next, conn_backlog(conn))
                        : sock_send(watch_fd(conn->watch), next, conn_backlog(conn), NULL, 0);
        if (n < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        /* After an error the rest is dropped, and reading tells of the end. */
        conn->sent += n < 0 ? conn_backlog(conn) : (size_t)n;
    }
    if (conn->sent >= conn->out.len / 2) {
        buf_drop(&conn->out, conn->sent);
        conn->sent = 0;
        shrink(&conn->out);
    }
    choose_events(conn);
}

/* False when the connection is at its end. */
static bool receive(struct conn *conn)
{
    char bytes[READ_SIZE];
    int unwanted[SOCK_FDS_MAX];
    size_t unwanted_count = 0;
    bool wanted = !conn->distrusted || !conn->had_fds;
    guard_against_stall(conn, true);
    ssize_t n = conn->pipe ? read(watch_fd(conn->watch), bytes, sizeof bytes)
                           : sock_receive(watch_fd(conn->watch), bytes, sizeof bytes,
                                          wanted ? conn->fds : unwanted,
                                          wanted ? &conn->fd_count : &unwanted_count);
    guard_against_stall(conn, false);
    conn->had_fds |= conn->fd_count > 0;
    if (unwanted_count > 0) {
        close_all(conn, unwanted, unwanted_count);
        return false;
    }
    if (n <= 0)
        return n < 0 && (errno == EAGAIN || errno == EINTR);
    buf_add(&conn->in, bytes, n);
    conn->received += n;

    struct reader in = reader_of(conn->in.data, conn->in.len), payload;
    enum wire_status status = WIRE_MORE;
    uint8_t type;
    while (conn->watch && (status = wire_read(&in, conn->max_frame, &type, &payload)) == WIRE_FRAME)
        conn->events->frame(conn->context, type, &payload);
    buf_drop(&conn->in, conn->in.len - in.left);
    shrink(&conn->in);
    return status != WIRE_TOO_LONG;
}

static void on_ready(void *context, int events)
{
    struct conn *conn = context;
    conn->dispatching = true;
    if (events & UV_WRITABLE) {
        flush(conn);
        if (conn_backlog(conn) == 0 && conn->events->drained)
            conn->events->drained(conn->context);
    }
    uint64_t before = conn->spent ? clock_busy_us() : 0;
    if (conn->watch && (events & UV_READABLE) && !receive(conn) && conn->watch) {
        watch_want(conn->watch, 0);
        conn->events->ended(conn->context);
    } else if (conn->watch && conn->spent) {
        conn->spent(conn->spender, clock_busy_us() - before);
    }
    conn->dispatching = false;
    if (!conn->watch)
        release(conn);
}

struct conn *conn_open(uv_loop_t *loop, int fd, size_t max_frame, const struct conn_events *events,
                       void *context)
{
    struct conn *conn = xcalloc(1, sizeof *conn);
    *conn = (struct conn){.events = events, .context = context, .max_frame = max_frame};
    conn->watch = watch_new(loop, fd, on_ready, conn);
    if (!conn->watch) {
        free(conn);
        return NULL;
    }
    watch_want(conn->watch, UV_READABLE);
    return conn;
}

struct conn *conn_open_pipes(uv_loop_t *loop, int in, int out, size_t max_frame,
                             const struct conn_events *events, void *context)
{
    struct conn *conn = conn_open(loop, in, max_frame, events, context);
    if (!conn) {
        close(out);
    } else if (!(conn->pipe = watch_new(loop, out, on_ready, conn))) {
        conn_close(conn);
        return NULL;
    }
    return conn;
}

void conn_pause(struct conn *conn, bool paused)
{
    if (conn->paused == paused)
        return;
    conn->paused = paused;
    choose_events(conn);
}

void conn_meter(struct conn *conn, void (*spent)(void *context, uint64_t microseconds),
                void *context)
{
    conn->spent = spent;
    conn->spender = context;
}

void conn_distrust(struct conn *conn)
{
    conn->distrusted = true;
}

void conn_close(struct conn *conn)
{
    if (!conn)
        return;
    guard_against_stall(conn, true);
    watch_free(conn->watch);
    guard_against_stall(conn, false);
    watch_free(conn->pipe);
    conn->watch = conn->pipe = NULL;
    if (!conn->dispatching)
        release(conn);
}

void conn_send(struct conn *conn, uint8_t type, const void *payload, size_t len)
{
    bool waiting = conn_backlog(conn) > 0;
    wire_write(&conn->out, type, payload, len);
    if (!waiting)
        flush(conn);
}

void conn_send_frames(struct conn *conn, const struct buf *frames)
{
    bool waiting = conn_backlog(conn) > 0;
    buf_add(&conn->out, frames->data, frames->len);
    if (!waiting)
        flush(conn);
}

void conn_send_json(struct conn *conn, json_object *message)
{
    const char *text = js_text(message, false);
    conn_send(conn, PROTO_JSON, text, strlen(text));
}

bool conn_send_fds(struct conn *conn, uint8_t type, const int *fds, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, NULL, 0);
    return conn_backlog(conn) == 0 &&
           sock_send(watch_fd(conn->watch), frame.data, frame.len, fds, count) == WIRE_HEADER;
}

size_t conn_backlog(const struct conn *conn)
{
    return conn->out.len - conn->sent;
}

uint64_t conn_received(const struct conn *conn)
{
    return conn->received;
}

bool conn_take_fds(struct conn *conn, int *fds, size_t count)
{
    if (conn->fd_count != count)
        return false;
    memcpy(fds, conn->fds, count * sizeof *fds);
    conn->fd_count = 0;
    return true;
}
