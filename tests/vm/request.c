/*
 * request LINE COMMAND...: asks the abx-guard that COMMAND starts to block "true:", and exits as
 * that does. The line is one that this process makes if LINE is "own", or else from the abx-init
 * there.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"
#include "backend/rules/guard.h"

static void say(int socket, uint8_t type, const struct buf *payload, const int *fds, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, payload->data, payload->len);
    sock_send(socket, frame.data, frame.len, fds, count);
}

/* The descriptor that comes with the next frame, or -1. */
static int hear(int socket)
{
    char frame[64];
    int fds[SOCK_FDS_MAX] = {-1};
    poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, -1);
    sock_receive(socket, frame, sizeof frame, fds, &(size_t){0});
    return fds[0];
}

static int get_line(const char *from)
{
    int ends[2];
    if (strcmp(from, "own") == 0)
        return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? ends[0] : -1;
    int init = sock_connect(from);
    say(init, INIT_LINE, &(struct buf){0}, NULL, 0);
    return init < 0 ? -1 : hear(init);
}

int main(int argc, char **argv)
{
    int ends[2], status = 0;
    int fds[] = {sock_listen("request.sock"), argc > 2 ? get_line(argv[1]) : -1};
    if (fds[0] < 0 || fds[1] < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        perror("request");
        return 125;
    }
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    close(ends[1]);
    AUTO_BUF struct buf rules = {0};
    init_rules_write(&(struct strv){(char *[]){"true:", NULL}, 1}, &rules);
    hear(ends[0]);
    say(ends[0], GUARD_ATTACH, &(struct buf){0}, fds, COUNT(fds));
    say(ends[0], GUARD_RULES, &rules, NULL, 0);
    wait(&status);
    return WEXITSTATUS(status);
}
