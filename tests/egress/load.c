/*
 * Both ends of bench.py's traffic, since Python would be what is measured.
 *   load serve ADDRESS CERTIFICATE KEY
 *   load requests|handshakes|ticks|download|hold ADDRESS PORT CA CONNECTIONS STAND_IN
 * A port other than 443 is a proxy's. A client prints its figures; "hold" then stays.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/watch.h"
#include "backend/egress/http.h"

#define HOST "api.example.com"

enum {
    BODY = 1024,
    TICKS = 1000,
    TICK_MS = 2,
    SECONDS = 3,
    DOWNLOAD = 1 << 30,
};

struct end {
    struct stream *stream;
    struct http http;
    struct timer *timer;
    enum {
        TUNNEL,
        HANDSHAKE,
        READING
    } stage;
    uint64_t left;
};

static SSL_CTX *context;
static struct sockaddr_in address = {.sin_family = AF_INET};
static const char *mode, *stand_in;
static char body[BODY + 1];
static uint64_t began, count, connections, delays[TICKS];

static bool mode_is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static void drop(struct end *end)
{
    stream_free(end->stream);
    http_free(&end->http);
    timer_free(end->timer);
    free(end);
}

static void tick(void *data)
{
    struct end *end = data;
    AUTO_BUF struct buf event = {0};
    buf_printf(&event, "data: %" PRIu64 "\n\n", uv_hrtime());
    http_write_body(&end->stream->out, &event, true, false);
    stream_settle(end->stream);
    timer_start(end->timer, TICK_MS);
}

static void answer(struct end *end)
{
    struct buf *out = &end->stream->out;
    const char *path = end->http.line;
    buf_puts(out, "HTTP/1.1 200 OK\r\n");
    if (strcmp(path, "/download") == 0) {
        buf_puts(out, "Content-Type: application/octet-stream\r\n");
        buf_printf(out, "Content-Length: %d\r\n\r\n", DOWNLOAD);
        end->left = DOWNLOAD;
    } else if (strcmp(path, "/ticks") == 0) {
        buf_puts(out, "Content-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
        end->timer = timer_new(uv_default_loop(), tick, end);
        timer_start(end->timer, 100);
    } else if (strcmp(path, "/hold") == 0) {
        buf_puts(out, "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n");
    } else {
        buf_printf(out, "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", BODY,
                   body);
    }
    http_begin(&end->http, HTTP_REQUEST);
}

static void serve(void *data)
{
    struct end *end = data;
    struct err err;
    AUTO_BUF struct buf piece = {0};
    enum handshake shaken = stream_handshake(end->stream, &err);
    enum http_step step = shaken == HANDSHAKE_DONE ? STEP_BODY : STEP_WAIT;
    while (step > STEP_WAIT && step <= STEP_END)
        if ((step = http_read(&end->http, end->stream, &piece)) == STEP_END)
            answer(end);
    for (; end->left > 0 && stream_has_room(end->stream); end->left -= BODY)
        buf_add(&end->stream->out, body, BODY);
    if (shaken == HANDSHAKE_FAILED || step > STEP_END)
        drop(end);
    else
        stream_settle(end->stream);
}

static void on_client(void *data, int events)
{
    (void)events;
    struct end *end = xcalloc(1, sizeof *end);
    end->stream = stream_new(uv_default_loop(), accept(*(int *)data, NULL, NULL), serve, end);
    SSL *ssl = SSL_new(context);
    SSL_set_accept_state(ssl);
    stream_start_tls(end->stream, ssl);
    http_begin(&end->http, HTTP_REQUEST);
    stream_settle(end->stream);
}

static void request(struct end *end)
{
    buf_printf(&end->stream->out,
               "POST /%s HTTP/1.1\r\nHost: " HOST "\r\nx-api-key: %s\r\n"
               "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
               mode, stand_in, BODY, body);
    http_begin(&end->http, HTTP_RESPONSE);
    end->stage = READING;
}

static void secure(struct end *end)
{
    SSL *ssl = SSL_new(context);
    SSL_set_tlsext_host_name(ssl, HOST);
    SSL_set_connect_state(ssl);
    stream_start_tls(end->stream, ssl);
    end->stage = HANDSHAKE;
}

static void converse(void *data);

static void open_client(void)
{
    struct end *end = xcalloc(1, sizeof *end);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    end->stream = stream_new(uv_default_loop(), fd, converse, end);
    if (address.sin_port == htons(443)) {
        secure(end);
        stream_handshake(end->stream, &(struct err){0});
    } else {
        buf_puts(&end->stream->out, "CONNECT " HOST ":443 HTTP/1.1\r\nHost: " HOST ":443\r\n\r\n");
        http_begin(&end->http, HTTP_RESPONSE);
        end->http.bodiless = true;
    }
    stream_settle(end->stream);
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void take_piece(struct buf *piece)
{
    if (mode_is("hold") && piece->len > 0) {
        if (++count < connections)
            open_client();
        else if (puts("held") < 0 || fflush(stdout) != 0)
            exit(1);
    }
    for (char *at = buf_str(piece); mode_is("ticks") && (at = strstr(at, "data: "));) {
        delays[count++] = uv_hrtime() - strtoull(at + 6, &at, 10);
        if (count < TICKS)
            continue;
        qsort(delays, TICKS, sizeof *delays, compare);
        printf("%" PRIu64 " %" PRIu64 "\n", delays[TICKS / 2], delays[TICKS * 99 / 100]);
        exit(0);
    }
    piece->len = 0;
}

/* False if the connection has been replaced. */
static bool take_end(struct end *end)
{
    double seconds = (double)(uv_hrtime() - began) / 1e9;
    count++;
    if (seconds > SECONDS || mode_is("download")) {
        printf("%f %" PRIu64 "\n", (double)count / seconds, count);
        exit(0);
    }
    if (mode_is("requests")) {
        request(end);
        return true;
    }
    drop(end);
    open_client();
    return false;
}

static void converse(void *data)
{
    static struct buf piece;
    struct end *end = data;
    for (;;) {
        struct err err;
        if (end->stage == HANDSHAKE) {
            enum handshake shaken = stream_handshake(end->stream, &err);
            if (shaken == HANDSHAKE_FAILED)
                errx(1, "%s", err.text);
            if (shaken == HANDSHAKE_WAITING)
                break;
            request(end);
        }
        enum http_step step = http_read(&end->http, end->stream, &piece);
        if (step == STEP_WAIT)
            break;
        if (step > STEP_END || end->http.status != 200)
            errx(1, "a request failed, with status %d", end->http.status);
        take_piece(&piece);
        if (end->stage == TUNNEL)
            secure(end);
        else if (step == STEP_END && !take_end(end))
            return;
    }
    stream_settle(end->stream);
}

int main(int argc, char **argv)
{
    static int listener;
    if (argc < 5 || (strcmp(argv[1], "serve") != 0 && argc < 7))
        errx(2, "bench.py runs this");
    mode = argv[1];
    inet_pton(AF_INET, argv[2], &address.sin_addr);
    context = SSL_CTX_new(TLS_method());
    SSL_CTX_set_read_ahead(context, 1);
    static const char words[] = "Please fix the test that fails in src/main.c, and say why. ";
    for (size_t i = 0; i < BODY; i++)
        body[i] = i == 0 || i == BODY - 1 ? '"' : words[i % (sizeof words - 1)];
    if (mode_is("serve")) {
        address.sin_port = htons(443);
        listener = socket(AF_INET, SOCK_STREAM, 0);
        if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
            listen(listener, SOMAXCONN) < 0 ||
            !SSL_CTX_use_certificate_chain_file(context, argv[3]) ||
            !SSL_CTX_use_PrivateKey_file(context, argv[4], SSL_FILETYPE_PEM))
            err(1, "cannot serve");
        watch_want(watch_new(uv_default_loop(), listener, on_client, &listener), UV_READABLE);
    } else {
        address.sin_port = htons(strtoul(argv[3], NULL, 10));
        SSL_CTX_load_verify_file(context, argv[4]);
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        connections = strtoul(argv[5], NULL, 10);
        stand_in = argv[6];
        began = uv_hrtime();
        for (uint64_t i = 0; i < (mode_is("hold") ? 1 : connections); i++)
            open_client();
    }
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
