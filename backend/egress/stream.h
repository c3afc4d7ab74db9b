/*
 * A TCP connection, with or without TLS, that its owner pulls from and pushes to. Nothing is read
 * until the owner asks, which is all the backpressure there is. An idle one holds no buffer.
 */
#pragma once

#include <openssl/types.h>
#include <uv.h>

#include "backend/base/err.h"
#include "vt/buf.h"

enum {
    STREAM_PIECE = 32768
};

struct traffic {
    uint64_t sent, received;
};

struct stream {
    struct buf in;           /* has come, and is not yet taken */
    struct buf out;          /* append here */
    bool ended;              /* nothing more will be added to `in` */
    bool cut;                /* and that was by an error */
    bool failed;             /* nothing more can be sent, and what is written is dropped */
    struct traffic *traffic; /* optional: counts the bytes on the wire */
    unsigned uses;           /* for the owner */
    /* Called when there may be something to do. It ends with stream_settle or stream_free. */
    void (*ready)(void *context);
    void *context;

    /* The rest is stream.c's. */
    struct watch *watch;
    struct layer *tls; /* the innermost */
    struct buf wire;
    size_t out_at;
    int reads_left;
    bool blocked, shutting, shut;
};

enum handshake {
    HANDSHAKE_WAITING,
    HANDSHAKE_DONE,
    HANDSHAKE_FAILED,
};

/* Owns `fd`. NULL on failure. */
struct stream *stream_new(uv_loop_t *loop, int fd, void (*ready)(void *context), void *context);
/* Drops what is not yet sent. NULL is allowed. */
void stream_free(struct stream *stream);

/* Reads up to a piece. True if `in` has grown, or the stream has just ended. */
bool stream_fill(struct stream *stream);
void stream_take(struct stream *stream, size_t len);
/* While it is false, write no more: `ready` will be called. */
bool stream_has_room(struct stream *stream);
/* Sends what it can. True when nothing is left. */
bool stream_flush(struct stream *stream);
/* Ends our direction, after what is already written. */
void stream_shut(struct stream *stream);
/* Flushes, and waits for what comes next. NULL is allowed. */
void stream_settle(struct stream *stream);

/* Owns `ssl`. What is in `in` becomes its first input. It may run inside an earlier one. */
void stream_start_tls(struct stream *stream, SSL *ssl);
enum handshake stream_handshake(struct stream *stream, struct err *err);

/* Copies both ways as far as it can. False once there is nothing left to copy. */
bool stream_relay(struct stream *a, struct stream *b);
