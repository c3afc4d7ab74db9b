/* abx-egress: the proxy of one sandbox, and the only process that holds its real keys. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/watch.h"
#include "backend/egress/bridge.h"
#include "backend/egress/confine.h"
#include "backend/egress/control.h"

enum {
    CONTROL_FD = 3,
    BRIDGE_FD = 4,
};

static bool is_socket(int fd, bool listening)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &value, &(socklen_t){sizeof value}) == 0 &&
           value == listening;
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    control_finish(handle->data);
}

static void tune(void)
{
    /* libuv gives half of its threads to lookups, and each may wait for seconds. */
    setenv("UV_THREADPOOL_SIZE", "8", 1);
#ifdef M_ARENA_MAX
    /* Buffers come and go with every piece, and large ones are to be given back at once. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
}

int main(void)
{
    confine_early();
    if (!is_socket(CONTROL_FD, true) || !is_socket(BRIDGE_FD, false) || chdir("/") < 0) {
        fputs("abx-egress is started by abx-tui, for a sandbox with --network proxy\n", stderr);
        return 2;
    }
    fd_close_from(BRIDGE_FD + 1);
    tune();
    uv_loop_t loop;
    struct proxy proxy = {.loop = &loop};
    if (uv_loop_init(&loop) < 0 || !(proxy.control = control_open(&proxy, CONTROL_FD)) ||
        !(proxy.bridge = bridge_open(&proxy, BRIDGE_FD, control_finish))) {
        fputs("abx-egress cannot poll its sockets\n", stderr);
        return 1;
    }
    uv_signal_t terminate = {.data = &proxy};
    uv_signal_init(&loop, &terminate);
    uv_signal_start(&terminate, on_signal, SIGTERM);

    uv_run(&loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&terminate, NULL);
    control_close(proxy.control);
    proxy_free(&proxy);
    loop_finish(&loop);
    return proxy.started ? 0 : 1;
}
