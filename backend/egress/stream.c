#include "backend/egress/stream.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/watch.h"

enum {
    READS_PER_TURN = 8, /* so that one download does not starve the others */
    SLICE = 2 * STREAM_PIECE,
    WIRE_MAX = 1 << 20, /* only a peer that provokes TLS messages and reads none gets there */
};

struct layer {
    struct stream *stream;
    struct layer *outer;
    SSL *ssl;
    struct buf early;
};

static void consume(struct buf *buf, size_t len)
{
    if (len == buf->len)
        buf_free(buf);
    else if (len > 0)
        buf_drop(buf, len);
}

/* The readers give a count, 0 for "later", or -1 at the end. */
static ssize_t read_socket(struct stream *stream, char *bytes, size_t len)
{
    if (stream->reads_left == 0)
        return 0;
    /* The sandbox may hold this socket too, and clear its O_NONBLOCK. */
    ssize_t n = recv(watch_fd(stream->watch), bytes, len, MSG_DONTWAIT);
    stream->reads_left = n == (ssize_t)len ? stream->reads_left - 1 : 0;
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    stream->cut |= n < 0;
    if (n > 0 && stream->traffic)
        stream->traffic->received += n;
    return n > 0 ? n : -1;
}

static ssize_t read_layer(struct stream *stream, struct layer *layer, char *bytes, size_t len)
{
    if (!layer)
        return read_socket(stream, bytes, len);
    /* Asking OpenSSL for nothing would have it allocate a buffer. */
    if (!stream->reads_left && !layer->outer && !layer->early.len && !SSL_has_pending(layer->ssl))
        return 0;
    int n = SSL_read(layer->ssl, bytes, (int)len);
    if (n > 0)
        return n;
    int error = SSL_get_error(layer->ssl, n);
    if (error == SSL_ERROR_WANT_READ)
        return 0;
    stream->cut |= error == SSL_ERROR_SSL;
    ERR_clear_error();
    return -1;
}

static bool write_layer(struct stream *stream, struct layer *layer, const char *bytes, size_t len)
{
    if (!layer) {
        if (!stream->failed)
            buf_add(&stream->wire, bytes, len);
        return stream->wire.len <= WIRE_MAX;
    }
    if (SSL_write(layer->ssl, bytes, (int)len) > 0)
        return true;
    ERR_clear_error();
    return false;
}

static int bio_read(BIO *bio, char *bytes, int len)
{
    struct layer *layer = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    size_t early = zmin(layer->early.len, len);
    if (early > 0) {
        memcpy(bytes, layer->early.data, early);
        consume(&layer->early, early);
        return (int)early;
    }
    ssize_t n = read_layer(layer->stream, layer->outer, bytes, len);
    if (n == 0)
        BIO_set_retry_read(bio);
    return n > 0 ? (int)n : n == 0 ? -1 : 0;
}

static int bio_write(BIO *bio, const char *bytes, int len)
{
    struct layer *layer = BIO_get_data(bio);
    return write_layer(layer->stream, layer->outer, bytes, len) ? len : -1;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static void on_ready(void *context, int events)
{
    struct stream *stream = context;
    if (events & UV_READABLE)
        stream->reads_left = READS_PER_TURN;
    if (events & UV_WRITABLE)
        stream->blocked = false;
    stream->ready(stream->context);
}

struct stream *stream_new(uv_loop_t *loop, int fd, void (*ready)(void *context), void *context)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* The sandbox could have set it, to make close wait. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger));
    struct stream *stream = xcalloc(1, sizeof *stream);
    *stream = (struct stream){.ready = ready, .context = context};
    stream->watch = watch_new(loop, fd, on_ready, stream);
    if (stream->watch)
        return stream;
    free(stream);
    return NULL;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    for (struct layer *layer; (layer = stream->tls); free(layer)) {
        stream->tls = layer->outer;
        SSL_free(layer->ssl);
        buf_free(&layer->early);
    }
    watch_free(stream->watch);
    buf_free(&stream->in);
    buf_free(&stream->out);
    buf_free(&stream->wire);
    free(stream);
}

bool stream_fill(struct stream *stream)
{
    static char piece[STREAM_PIECE];
    if (stream->ended)
        return false;
    size_t len = 0;
    ssize_t n;
    do {
        n = read_layer(stream, stream->tls, piece + len, sizeof piece - len);
        len += n > 0 ? n : 0;
    } while (n > 0 && len < sizeof piece);
    if (len > 0)
        buf_add(&stream->in, piece, len);
    stream->ended = n < 0;
    return len > 0 || stream->ended;
}

void stream_take(struct stream *stream, size_t len)
{
    consume(&stream->in, len);
}

/* Moves the next slice of `out` to the wire. */
static void seal(struct stream *stream)
{
    size_t len = zmin(stream->out.len - stream->out_at, SLICE);
    if (!stream->tls && len == stream->out.len && !stream->wire.data) {
        stream->wire = stream->out;
        stream->out = (struct buf){0};
        return;
    }
    stream->failed |= !write_layer(stream, stream->tls, stream->out.data + stream->out_at, len);
    stream->out_at += len;
    if (stream->out_at == stream->out.len) {
        buf_free(&stream->out);
        stream->out_at = 0;
    }
}

static void send_wire(struct stream *stream)
{
    ssize_t n = send(watch_fd(stream->watch), stream->wire.data, stream->wire.len,
                     MSG_DONTWAIT | MSG_NOSIGNAL);
    stream->failed |= n < 0 && errno != EAGAIN && errno != EINTR;
    stream->blocked = n < (ssize_t)stream->wire.len;
    if (n > 0 && stream->traffic)
        stream->traffic->sent += n;
    consume(&stream->wire, n > 0 ? n : 0);
}

bool stream_flush(struct stream *stream)
{
    while (!stream->failed && !stream->blocked) {
        if (stream->wire.len > 0) {
            send_wire(stream);
        } else if (stream->out.len > 0) {
            seal(stream);
        } else if (!stream->shutting || stream->shut) {
            return true;
        } else if (stream->tls && !(SSL_get_shutdown(stream->tls->ssl) & SSL_SENT_SHUTDOWN)) {
            SSL_shutdown(stream->tls->ssl);
            SSL_set_shutdown(stream->tls->ssl,
                             SSL_get_shutdown(stream->tls->ssl) | SSL_SENT_SHUTDOWN);
            ERR_clear_error();
        } else {
            shutdown(watch_fd(stream->watch), SHUT_WR);
            stream->shut = true;
        }
    }
    if (stream->failed) {
        buf_free(&stream->out);
        buf_free(&stream->wire);
        stream->out_at = 0;
        stream->blocked = false;
    }
    return stream->failed;
}

bool stream_has_room(struct stream *stream)
{
    return (!stream->blocked && stream->out.len < STREAM_PIECE) || stream_flush(stream);
}

void stream_shut(struct stream *stream)
{
    stream->shutting = true;
}

/* A session ticket leaves a buffer behind. Before 3.0.14, freeing was unsafe inside a record. */
static void release_buffers(SSL *ssl)
{
    if (SSL_is_init_finished(ssl) && !SSL_has_pending(ssl) &&
        strcmp(SSL_rstate_string(ssl), "RH") == 0)
        SSL_free_buffers(ssl);
}

void stream_settle(struct stream *stream)
{
    if (!stream)
        return;
    stream_flush(stream);
    if (stream->tls)
        release_buffers(stream->tls->ssl);
    /* Input that the owner has left unread is not reported again. */
    bool reading = !stream->ended && stream->reads_left == 0;
    watch_want(stream->watch, (reading ? UV_READABLE : 0) | (stream->blocked ? UV_WRITABLE : 0));
}

void stream_start_tls(struct stream *stream, SSL *ssl)
{
    static BIO_METHOD *method;
    if (!method) {
        method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream");
        BIO_meth_set_read(method, bio_read);
        BIO_meth_set_write(method, bio_write);
        BIO_meth_set_ctrl(method, bio_control);
    }
    while (stream->out.len > 0)
        seal(stream);
    struct layer *layer = xcalloc(1, sizeof *layer);
    *layer = (struct layer){stream, stream->tls, ssl, stream->in};
    stream->in = (struct buf){0};
    stream->tls = layer;
    BIO *bio = BIO_new(method);
    BIO_set_data(bio, layer);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
}

static bool is_not_tls(int reason)
{
    return reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG;
}

enum handshake stream_handshake(struct stream *stream, struct err *err)
{
    SSL *ssl = stream->tls->ssl;
    int result = SSL_do_handshake(ssl);
    if (result == 1)
        return HANDSHAKE_DONE;
    if (SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ)
        return HANDSHAKE_WAITING;
    long verified = SSL_get_verify_result(ssl);
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    if (verified != X509_V_OK)
        fail(err, "its certificate is not trusted (%s)", X509_verify_cert_error_string(verified));
    else if (!SSL_is_server(ssl) && is_not_tls(ERR_GET_REASON(ERR_peek_error())))
        fail(err, "it does not speak TLS; try http://");
    else
        fail(err, "the TLS handshake failed (%s)", reason ? reason : "the connection was closed");
    ERR_clear_error();
    return HANDSHAKE_FAILED;
}

/* False once this direction is finished. */
static bool relay(struct stream *from, struct stream *to)
{
    while (stream_has_room(to) && !to->failed && (from->in.len > 0 || stream_fill(from))) {
        if (to->out.data) {
            buf_add(&to->out, from->in.data, from->in.len);
            buf_free(&from->in);
        } else {
            to->out = from->in;
            from->in = (struct buf){0};
        }
    }
    bool drained = from->ended && from->in.len == 0;
    if (drained)
        stream_shut(to);
    return !(stream_flush(to) && (drained || to->failed));
}

bool stream_relay(struct stream *a, struct stream *b)
{
    bool forth = relay(a, b), back = relay(b, a);
    return (forth || (back && !a->cut)) && (back || (forth && !b->cut));
}
