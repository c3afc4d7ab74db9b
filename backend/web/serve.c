#include "backend/web/serve.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/config/value.h"
#include "backend/web/assets.h"
#include "backend/web/peer.h"
#include "backend/web/roots.h"

enum {
    LOOPBACK_NET = 127,
    ACCEPTS_PER_TURN = 16,
    RETRY_MS = 100
};

struct door {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    char host[INET6_ADDRSTRLEN + 2]; /* as in a URL */
    struct web *web;
    struct watch *watch;
    struct timer *retry;
};

static bool read_address(struct door *door, const char *given, int port, struct err *err)
{
    bool bracketed = given[0] == '[' && given[strlen(given) - 1] == ']';
    AUTO_FREE char *bare = xstrndup(given + bracketed, strlen(given) - (bracketed ? 2 : 0));
    const char *text = strcasecmp(bare, "localhost") == 0 ? "127.0.0.1" : bare;
    if (uv_ip4_addr(text, port, &door->address.v4) == 0 &&
        ntohl(door->address.v4.sin_addr.s_addr) >> 24 == LOOPBACK_NET)
        return uv_ip4_name(&door->address.v4, door->host, sizeof door->host) == 0;
    if (uv_ip6_addr(text, port, &door->address.v6) == 0 &&
        IN6_IS_ADDR_LOOPBACK(&door->address.v6.sin6_addr))
        return snprintf(door->host, sizeof door->host, "[::1]") > 0;
    return fail_usage(err,
                      "--bind: \"%s\" is not a loopback address, and there is no TLS here; from "
                      "another machine, use an ssh tunnel, or a reverse proxy with --origin",
                      given);
}

static void on_connection(void *context, int events)
{
    struct door *door = context;
    (void)events;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(watch_fd(door->watch), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
            watch_want(door->watch, 0);
            timer_start(door->retry, RETRY_MS);
        }
        if (fd < 0)
            return;
        peer_accept(door->web, fd);
    }
}

static void on_retry(void *context)
{
    struct door *door = context;
    watch_want(door->watch, UV_READABLE);
}

static bool open_door(struct door *door, struct err *err)
{
    socklen_t len = sizeof door->address;
    unsigned port = ntohs(door->address.v4.sin_port);
    AUTO_CLOSE int fd = socket(door->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &door->address.any, len) < 0 || listen(fd, WEB_CONNECTIONS_MAX) < 0 ||
        getsockname(fd, &door->address.any, &len) < 0)
        return errno == EADDRINUSE
                   ? fail(err, "%s:%u is in use; choose another with --port", door->host, port)
                   : fail_errno(err, "cannot listen on %s:%u", door->host, port);
    door->watch = watch_new(door->web->loop, fd_take(&fd), on_connection, door);
    if (!door->watch)
        return fail(err, "cannot poll the socket");
    door->retry = timer_new(door->web->loop, on_retry, door);
    watch_want(door->watch, UV_READABLE);
    return true;
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
}

/* The token is shown only to a person: a service's output is kept in a log. */
static void announce(const struct web *web, const char *token_path)
{
    struct err missing;
    AUTO_FREE char *path = text_cleaned(token_path);
    if (!assets_check_terminal(web->paths, &missing))
        fprintf(stderr, "abx-tui: %s\n", missing.text);
    printf("Listening on http://%s/\n", web->gate.hosts.items[0]);
    if (isatty(STDOUT_FILENO))
        printf("Sign in at   http://%s/?t=%s\n", web->gate.hosts.items[0], web->gate.token.text);
    printf("The token is in %s\n", path);
    fflush(stdout);
}

static void run_loop(struct web *web, const char *token_path)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    static uv_signal_t signals[COUNT(numbers)];
    for (size_t i = 0; i < COUNT(numbers); i++) {
        uv_signal_init(web->loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, numbers[i]);
    }
    announce(web, token_path);
    uv_run(web->loop, UV_RUN_DEFAULT);
    while (web->peers)
        peer_free(web->peers);
}

bool serve_run(const struct paths *paths, const char *program, const char *address,
               const char *port, const char *origin, struct err *err)
{
    static const struct value_type port_type = {VALUE_COUNT, 0, UINT16_MAX, NULL};
    struct web web = {.loop = uv_default_loop(), .paths = paths, .program = program};
    struct door door = {.web = &web};
    AUTO_FREE char *token_path = xasprintf("%s/" TOKEN_FILE, paths->config);
    AUTO_STRV struct strv roots = {0};
    int64_t number;
    if (!value_parse(&port_type, port, &number, err))
        return fail_wrap(err, "--port");
    bool ok =
        read_address(&door, address, (int)number, err) && roots_load(paths, &roots, err) &&
        token_load(token_path, &web.gate.token, err) && open_door(&door, err) &&
        gate_init(&web.gate, door.host, ntohs(door.address.v4.sin_port), origin, paths->state, err);
    if (ok)
        run_loop(&web, token_path);
    watch_free(door.watch);
    timer_free(door.retry);
    gate_free(&web.gate);
    uv_run(web.loop, UV_RUN_NOWAIT);
    return ok;
}
