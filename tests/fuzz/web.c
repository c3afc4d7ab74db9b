/*
 * abx-web in front of a server with a shared session and a private one. The input is a script, as
 * in protocol.h, that plays a member and a stranger, and prints in the shared session.
 */
#include <assert.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/web/peer.h"
#include "tests/fuzz/protocol.h"
#include "tests/fuzz/rig.h"

#define HOST "Host: localhost:1\r\nX-Abx-Web: 1\r\n"
#define UPGRADE                                                                  \
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n" \
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"

enum move {
    MOVE_CONNECT,
    MOVE_REQUEST,
    MOVE_BYTES,
    MOVE_MESSAGE,
    MOVE_OUTPUT,
    MOVES
};

/* Each is its session's folder, and on its screen. */
static const char shared_mark[] = "/q7w3e9r1", private_mark[] = "/z8x2c6v4";

struct visitor {
    int fd;
    struct buf heard;
};

struct site {
    struct server server;
    struct web web;
    int listener;
    struct rig_session shared, private;
    struct visitor stranger, member;
};

static void open_session(struct site *site, uint32_t id, const char *mark, struct rig_session *ends)
{
    struct termios raw;
    AUTO_FREE char *spec =
        xasprintf("{\"name\":\"%s\",\"web\":\"%s\",\"agent\":\"run\",\"dir\":\"%s\","
                  "\"sandbox\":\"off\",\"command\":[\"x\"],\"size\":\"20x5\",\"history\":\"20\"}",
                  id == 1 ? "a" : "b", id == 1 ? "on" : "off", mark);
    rig_open(&site->server, id, spec, ends);
    tcgetattr(ends->slave, &raw);
    cfmakeraw(&raw);
    tcsetattr(ends->slave, TCSANOW, &raw);
    rig_put(ends->init, INIT_STARTED, "", 0, (int[]){ends->master, ends->ring}, 2);
    (void)!write(ends->slave, mark, strlen(mark));
}

static void visit(struct site *site, struct visitor *visitor)
{
    int ends[2];
    fd_close(&visitor->fd);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    peer_accept(&site->web, ends[0]);
    visitor->fd = ends[1];
}

static void write_request(const struct site *site, bool member, uint8_t choice, const char *bytes,
                          size_t len, struct buf *out)
{
    static const char *const lines[] = {"GET /api/sessions/a/terminal",
                                        "GET /api/sessions/b/terminal",
                                        "GET /api/live",
                                        "GET /api/sessions",
                                        "GET /api/sessions/a",
                                        "GET /api/sessions/b",
                                        "POST /api/sessions/a/answer",
                                        "POST /api/sessions/b/answer",
                                        "POST /api/login",
                                        "POST /api/sessions/a/image",
                                        "POST /api/logout",
                                        "DELETE /api/sessions/b"};
    enum {
        SOCKETS = 3,
        AS_TARGET = COUNT(lines),
        AS_HEADERS,
        CHOICES
    };
    choice %= CHOICES;
    buf_puts(out, choice == AS_TARGET ? "GET /" : lines[choice % COUNT(lines)]);
    buf_add(out, bytes, choice == AS_TARGET ? len : 0);
    buf_puts(out, " HTTP/1.1\r\n" HOST);
    if (member)
        buf_printf(out, "Authorization: Bearer %s\r\n", site->web.gate.token.text);
    if (choice < SOCKETS)
        buf_puts(out, UPGRADE "\r\n");
    else if (choice != AS_HEADERS)
        buf_printf(out, "Content-Length: %zu\r\n\r\n", len);
    buf_add(out, bytes, choice < SOCKETS ? 0 : len);
    buf_puts(out, choice == AS_HEADERS ? "\r\n\r\n" : "");
}

static void play(struct site *site, enum move move, uint8_t detail, const char *bytes, size_t len)
{
    bool member = detail & 1;
    struct visitor *visitor = member ? &site->member : &site->stranger;
    AUTO_BUF struct buf out = {0};
    if (move == MOVE_OUTPUT) {
        (void)!write(site->shared.slave, bytes, len);
        return;
    }
    if (move == MOVE_CONNECT || move == MOVE_REQUEST)
        visit(site, visitor);
    if (move == MOVE_MESSAGE) {
        len = zmin(len, 125); /* the most for a short frame; its mask is zeros */
        buf_add(&out, (uint8_t[]){0x81, 0x80 | len, 0, 0, 0, 0}, 6);
    }
    if (move == MOVE_REQUEST)
        write_request(site, member, detail >> 1, bytes, len, &out);
    else
        buf_add(&out, bytes, len);
    sock_send(visitor->fd, out.data, out.len, NULL, 0);
}

static void turn(struct site *site)
{
    enum {
        HOPS = 8 /* from a browser to the server and back, twice */
    };
    for (int i = 0; i < HOPS; i++) {
        for (int fd; (fd = accept4(site->listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
            client_accept(&site->server, fd);
        uv_run(site->web.loop, UV_RUN_NOWAIT);
    }
    rig_drain(site->stranger.fd, &site->stranger.heard);
    rig_drain(site->member.fd, &site->member.heard);
}

/* Not by memmem, from which the fuzzer would learn the mark and send it to be echoed. */
__attribute__((no_sanitize("coverage"))) static bool has_heard(const struct visitor *visitor,
                                                               const char *mark)
{
    size_t matched = 0;
    for (size_t i = 0; i < visitor->heard.len && mark[matched]; i++) {
        char c = visitor->heard.data[i];
        matched = c == mark[matched] ? matched + 1 : c == *mark;
    }
    return !mark[matched];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct paths *paths = rig_paths();
    struct err err;
    struct site site = {.web = {.loop = uv_default_loop(), .paths = paths, .program = paths->self},
                        .listener = sock_listen(paths->socket),
                        .stranger.fd = -1,
                        .member.fd = -1};
    AUTO_FREE char *token_path = xasprintf("%s/" TOKEN_FILE, paths->config);
    if (!token_load(token_path, &site.web.gate.token, &err) ||
        !gate_init(&site.web.gate, "127.0.0.1", 1, "", paths->state, &err))
        abort();
    server_init(&site.server, site.web.loop, paths);
    open_session(&site, 1, shared_mark, &site.shared);
    open_session(&site, 2, private_mark, &site.private);
    turn(&site);
    for (struct reader script = reader_of(data, size); script.left >= 3;) {
        uint8_t move = reader_u8(&script) % MOVES, detail = reader_u8(&script);
        size_t len = reader_u8(&script);
        len = zmin(len, script.left);
        play(&site, move, detail, reader_bytes(&script, len), len);
        turn(&site);
    }
    assert(!has_heard(&site.stranger, shared_mark) && !has_heard(&site.stranger, private_mark));
    assert(!has_heard(&site.member, private_mark));
    assert(read(site.private.slave, &(char){0}, 1) < 0);

    while (site.web.peers)
        peer_free(site.web.peers);
    gate_free(&site.web.gate);
    rig_finish(&site.server);
    rig_close(&site.shared);
    rig_close(&site.private);
    close(site.listener);
    struct visitor *visitors[] = {&site.stranger, &site.member};
    for (size_t i = 0; i < COUNT(visitors); i++) {
        fd_close(&visitors[i]->fd);
        buf_free(&visitors[i]->heard);
    }
    return 0;
}
