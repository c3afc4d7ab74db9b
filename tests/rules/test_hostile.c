/* The server's end of a connection, against an abx-init that means harm. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/watch.h"
#include "backend/proto/wire.h"
#include "backend/server/process.h"
#include "tests/unit/check.h"

enum {
    HANG_S = 60,
    UNKNOWN_REPORT = 255
};

struct stage {
    struct process *process;
    int init, listener;
};

/* A socket whose last close waits for an hour, since its data is never read. */
static int lingering(int listener)
{
    static const char bytes[4096];
    struct sockaddr_in address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){65536}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger));
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    while (send(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    return fd;
}

/* The first bytes of a report, or all five, with `count` such sockets. */
static void report(const struct stage *stage, uint8_t type, size_t len, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    int fds[SOCK_FDS_MAX];
    for (size_t i = 0; i < count; i++)
        fds[i] = lingering(stage->listener);
    wire_write(&frame, type, NULL, 0);
    assert_int_equal(sock_send(stage->init, frame.data, len, fds, count), len);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
}

static void on_started(void *context, int fds[3])
{
    (void)context;
    fail_msg("the socket %d was taken for a terminal", fds[0]);
}

static void on_lost(void *context)
{
    struct stage *stage = context;
    process_close(stage->process);
    stage->process = NULL;
}

static int set_up(void **state)
{
    static const struct process_events events = {.started = on_started, .lost = on_lost};
    static struct stage stage;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int ends[2];
    *state = &stage;
    stage.listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(stage.listener, SOL_SOCKET, SO_RCVBUF, &(int){1024}, sizeof(int));
    if (bind(stage.listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(stage.listener, 16) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return -1;
    stage.init = ends[1];
    stage.process = process_open(uv_default_loop(), ends[0], false, &events, &stage);
    alarm(HANG_S);
    return 0;
}

static void expect_to_be_dropped(struct stage *stage)
{
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_null(stage->process);
    fd_close(&stage->init);
    fd_close(&stage->listener);
}

TEST(sockets_in_place_of_a_terminal_hold_nothing_up)
{
    report(*state, INIT_STARTED, WIRE_HEADER, 2);
    expect_to_be_dropped(*state);
}

TEST(nor_do_sockets_that_nobody_takes_or_reads)
{
    report(*state, UNKNOWN_REPORT, WIRE_HEADER, 1);
    report(*state, UNKNOWN_REPORT, WIRE_HEADER, 1);
    expect_to_be_dropped(*state);
}

TEST(descriptors_are_taken_only_once)
{
    report(*state, INIT_STARTED, 1, SOCK_FDS_MAX);
    report(*state, INIT_STARTED, 1, 1);
    expect_to_be_dropped(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(sockets_in_place_of_a_terminal_hold_nothing_up, set_up),
        cmocka_unit_test_setup(nor_do_sockets_that_nobody_takes_or_reads, set_up),
        cmocka_unit_test_setup(descriptors_are_taken_only_once, set_up),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    loop_finish(uv_default_loop());
    return failed;
}
