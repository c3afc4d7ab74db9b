/* A framed connection on a libuv loop. Sending never blocks. */
#pragma once

#include <uv.h>

#include "backend/base/js.h"
#include "vt/buf.h"

struct conn;

/* Any of them may call conn_close. They never run from inside a conn_ call. */
struct conn_events {
    void (*frame)(void *context, uint8_t type, struct reader *payload);
    /* The peer has gone, or broke the framing. Call conn_close. */
    void (*ended)(void *context);
    /* Optional: a backlog has been sent. */
    void (*drained)(void *context);
};

/* Owns the socket `fd`. A frame longer than `max_frame` ends the connection. NULL on failure. */
struct conn *conn_open(uv_loop_t *loop, int fd, size_t max_frame, const struct conn_events *events,
                       void *context);
/* The same on two pipes, which pass no descriptors. SIGPIPE must be ignored. */
struct conn *conn_open_pipes(uv_loop_t *loop, int in, int out, size_t max_frame,
                             const struct conn_events *events, void *context);
/* While it is paused nothing more is read, so the peer is held up. Its end is not noticed either.
 */
void conn_pause(struct conn *conn, bool paused);
/* `spent` hears the processor time that each read took, with its frames. It may call conn_close. */
void conn_meter(struct conn *conn, void (*spent)(void *context, uint64_t microseconds),
                void *context);
/* The peer may then send descriptors only once, and no closing of them is left to wait. */
void conn_distrust(struct conn *conn);
/* Drops the backlog. No event follows. NULL is allowed. */
void conn_close(struct conn *conn);

void conn_send(struct conn *conn, uint8_t type, const void *payload, size_t len);
/* Several, from wire_write, in one system call. */
void conn_send_frames(struct conn *conn, const struct buf *frames);
void conn_send_json(struct conn *conn, json_object *message);
/* The descriptors stay the caller's. False, with nothing sent, while there is a backlog. */
bool conn_send_fds(struct conn *conn, uint8_t type, const int *fds, size_t count);
/* The bytes that the peer has yet to take. Senders use it to bound what they queue. */
size_t conn_backlog(const struct conn *conn);
/* How many bytes have ever come. */
uint64_t conn_received(const struct conn *conn);
/* Hands over the descriptors that have arrived, if there are exactly `count`. */
bool conn_take_fds(struct conn *conn, int *fds, size_t count);
