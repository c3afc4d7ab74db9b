#include "tui/cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/remote/console.h"

enum {
    CHUNK = 65536,
    DRAIN_READS = 64,
    PATIENCE_MS = 1000,
    RECLAIM_TRIES = 10
};

/* Not on libuv: the standard streams may be files, and must stay blocking for their other users. */
struct stream {
    int pipe;
    struct buf held; /* input that the pipe has not taken; or the start of a cut character */
    bool to_terminal;
};

struct relay {
    struct cli *cli;
    uint32_t session;
    int tether;
    struct relay_writer writer;
};

static void feed(struct stream *input)
{
    if (input->held.len == 0) {
        ssize_t n = read(STDIN_FILENO, buf_room(&input->held, CHUNK), CHUNK);
        if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
            fd_close(&input->pipe);
        if (n <= 0)
            return;
        input->held.len = n;
    }
    ssize_t n = write(input->pipe, input->held.data, input->held.len);
    if (n > 0)
        buf_drop(&input->held, n);
    else if (errno != EAGAIN && errno != EINTR)
        fd_close(&input->pipe);
}

/* While this is held, a later server waits for us: backend/server/tether.h. An exec has no folder.
 */
static int tether(const struct cli *cli, uint32_t session)
{
    AUTO_FREE char *folder = xasprintf("%s/sessions/%08x", cli->paths.state, (unsigned)session);
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX) == 0 ? fd_take(&fd) : -1;
}

static bool reclaim(const struct relay *relay, struct err *err)
{
    struct link **link = &relay->cli->link;
    if (relay->tether < 0)
        return link_turn(*link, err);
    for (int tries = 0; tries < RECLAIM_TRIES && !link_alive(*link); tries++) {
        if (!link_reopen(link, err))
            return false;
        AUTO_JS json_object *reply = link_call(*link, link_request("reclaim", relay->session), err);
        if (reply)
            return true;
    }
    return fail_wrap(err, "the server ended, and the next one has no exit code for the command");
}

static void forward_signal(void *context)
{
    struct relay *relay = context;
    struct signalfd_siginfo info;
    if (read(relay->writer.signals, &info, sizeof info) != sizeof info)
        return;
    /* Only a reply shows that the server has not gone while our reader was stalled. */
    for (struct err ignored;;) {
        json_object *request = link_request("signal", relay->session);
        js_set_int(request, "signal", info.ssi_signo);
        AUTO_JS json_object *reply = link_call(relay->cli->link, request, &ignored);
        if (reply || link_alive(relay->cli->link) || !reclaim(relay, &ignored))
            break;
    }
    relay->writer.signalled = true;
}

bool relay_write(struct relay_writer *writer, int fd, const char *bytes, size_t len)
{
    while (len > 0) {
        struct pollfd fds[] = {{fd, POLLOUT, 0}, {writer->signals, POLLIN, 0}};
        if (poll(fds, COUNT(fds), writer->signalled ? PATIENCE_MS : -1) == 0)
            return false;
        if (fds[1].revents)
            writer->take_signal(writer->context);
        ssize_t n = fds[0].revents ? write(fd, bytes, zmin(len, PIPE_BUF)) : 0;
        if (n < 0 && errno != EAGAIN && errno != EINTR) {
            writer->error = errno == EPIPE ? writer->error : errno;
            return false;
        }
        bytes += n > 0 ? n : 0;
        len -= n > 0 ? n : 0;
    }
    return true;
}

static bool pass_on(struct relay *relay, struct stream *output, int fd)
{
    struct buf *held = &output->held;
    ssize_t n = output->pipe < 0 ? 0 : read(output->pipe, buf_room(held, CHUNK), CHUNK);
    if (n <= 0) {
        if (n == 0 || (errno != EAGAIN && errno != EINTR))
            fd_close(&output->pipe);
        return false;
    }
    held->len += n;
    AUTO_BUF struct buf clean = {0};
    size_t len = held->len - (output->to_terminal ? text_partial_tail(held->data, held->len) : 0);
    if (output->to_terminal)
        text_clean(held->data, len, "\n\r\t\b", &clean);
    /* When our reader has gone, closing the pipe gives the command its SIGPIPE. */
    if (!relay_write(&relay->writer, fd, output->to_terminal ? clean.data : held->data,
                     output->to_terminal ? clean.len : len))
        fd_close(&output->pipe);
    buf_drop(held, len);
    return true;
}

int relay_catch_signals(void)
{
    static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction current;
        if (sigaction(forwarded[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaddset(&set, forwarded[i]);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

bool relay_run(struct cli *cli, uint32_t session, int pipes[3], const bool *ended, struct err *err)
{
    AUTO_CLOSE int signals = relay_catch_signals();
    AUTO_CLOSE int lock = tether(cli, session);
    struct relay relay = {
        cli, session, lock, {.signals = signals, .take_signal = forward_signal, .context = &relay}};
    struct stream streams[3];
    for (int fd = 0; fd < 3; fd++) {
        streams[fd] =
            (struct stream){.pipe = fd_take(&pipes[fd]), .to_terminal = console_is_terminal(fd)};
        fcntl(streams[fd].pipe, F_SETFL, O_NONBLOCK);
    }
    /* The keyboard may be a pager's, and a program that finds a pipe would wait for its end. */
    if (streams[0].to_terminal)
        fd_close(&streams[0].pipe);
    else
        console_want_input();
    while (!*ended) {
        if (!link_alive(cli->link)) {
            if (!reclaim(&relay, err))
                break;
            continue;
        }
        bool full = streams[0].held.len > 0 || streams[0].pipe < 0;
        struct pollfd fds[] = {{full ? streams[0].pipe : STDIN_FILENO, full ? POLLOUT : POLLIN, 0},
                               {streams[1].pipe, POLLIN, 0},
                               {streams[2].pipe, POLLIN, 0},
                               {signals, POLLIN, 0},
                               {uv_backend_fd(uv_default_loop()), POLLIN, 0}};
        poll(fds, COUNT(fds), -1);
        if (fds[0].revents)
            feed(&streams[0]);
        for (int fd = 1; fd < 3; fd++)
            if (fds[fd].revents)
                pass_on(&relay, &streams[fd], fd);
        if (fds[3].revents)
            forward_signal(&relay);
        if (fds[4].revents)
            uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    }
    /* Not to the end of file, which a process left in the background can put off for ever. */
    for (int fd = 0; fd < 3; fd++) {
        for (int reads = 0; fd > 0 && reads < DRAIN_READS && pass_on(&relay, &streams[fd], fd);
             reads++)
            continue;
        fd_close(&streams[fd].pipe);
        buf_free(&streams[fd].held);
    }
    errno = relay.writer.error;
    if (errno)
        return fail_errno(err, "cannot write the output");
    return *ended;
}
