#include "tui/term/tty.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "vt/mem.h"

enum {
    STALL_MS = 100,
    LAST_WRITE_TRIES = 4,
    CRASH_STACK_SIZE = 64 << 10
};

/* Signals that end a process. The loop catches those that ask it to end. */
static const struct {
    int number;
    bool crash; /* worth catching even when something else, such as a sanitizer, already does */
} fatal_signals[] = {
    {SIGSEGV, true},  {SIGBUS, true},   {SIGABRT, true},  {SIGILL, true},   {SIGFPE, true},
    {SIGTRAP, false}, {SIGSYS, false},  {SIGXCPU, false}, {SIGXFSZ, false}, {SIGPIPE, false},
    {SIGALRM, false}, {SIGUSR1, false}, {SIGUSR2, false},
};

struct end {
    int fd;
    int shared_flags; /* -1 unless the open file is the shell's too */
};

static struct {
    struct end in, out;
    pid_t owner; /* a forked child must leave the terminal alone */
    struct termios cooked;
    const char *volatile farewell; /* NULL outside raw mode */
    struct sigaction previous[COUNT(fatal_signals)];
} state;

/*
 * O_NONBLOCK belongs to the open file, and a shell that finds it set fails its reads. So the
 * terminal is opened anew. After su that may be refused, and the flag is then set for each call.
 */
static struct end open_end(int fd, int access)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int flags = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int own = open(path, flags);
    if (own < 0 && tcgetsid(fd) == getsid(0))
        own = open("/dev/tty", flags);
    if (own >= 0)
        return (struct end){own, -1};
    return (struct end){fcntl(fd, F_DUPFD_CLOEXEC, 3), fcntl(fd, F_GETFL)};
}

static void borrow_flags(const struct end *end, int extra)
{
    if (end->shared_flags >= 0)
        fcntl(end->fd, F_SETFL, end->shared_flags | extra);
}

void tty_unshare_flags(void)
{
    borrow_flags(&state.in, 0);
    borrow_flags(&state.out, 0);
}

static ssize_t finish_call(const struct end *end, ssize_t done)
{
    bool again = done < 0 && (errno == EAGAIN || errno == EINTR);
    borrow_flags(end, 0);
    return again ? 0 : done > 0 ? done : -1;
}

ssize_t tty_read(char *bytes, size_t size)
{
    borrow_flags(&state.in, O_NONBLOCK);
    return finish_call(&state.in, read(state.in.fd, bytes, size));
}

ssize_t tty_write(const char *bytes, size_t len)
{
    borrow_flags(&state.out, O_NONBLOCK);
    return finish_call(&state.out, write(state.out.fd, bytes, len));
}

void tty_write_last(const char *bytes, size_t len)
{
    size_t at = 0;
    for (int tries = 0; tries < LAST_WRITE_TRIES; tries++) {
        ssize_t done = tty_write(bytes + at, len - at);
        at += done;
        if (done < 0 || at == len)
            return;
        if (poll(&(struct pollfd){state.out.fd, POLLOUT, 0}, 1, STALL_MS) == 0) {
            tcflush(state.out.fd, TCOFLUSH);
            at = 0;
        }
    }
}

void tty_size(int *cols, int *rows)
{
    struct winsize size = {0};
    ioctl(state.out.fd, TIOCGWINSZ, &size);
    /* A serial line has none. */
    *cols = size.ws_col ? size.ws_col : 80;
    *rows = size.ws_row ? size.ws_row : 24;
}

bool tty_in_background(void)
{
    pid_t foreground = tcgetpgrp(state.in.fd);
    return foreground > 0 && foreground != getpgrp();
}

void tty_enter(const char *farewell)
{
    struct termios raw = state.cooked;
    cfmakeraw(&raw);
    raw.c_cflag = state.cooked.c_cflag;
    state.farewell = farewell;
    tcsetattr(state.in.fd, TCSANOW, &raw);
}

void tty_leave(void)
{
    /* In the background, the modes are the shell's and setting them would stop the process. */
    if (state.farewell && !tty_in_background())
        tcsetattr(state.in.fd, TCSANOW, &state.cooked);
    state.farewell = NULL;
}

/* Async-signal-safe, as is all that it calls. */
static void rescue(void)
{
    const char *farewell = state.farewell;
    if (!farewell || getpid() != state.owner)
        return;
    tty_write_last(farewell, strlen(farewell));
    tty_leave();
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    rescue();
    for (size_t i = 0; i < COUNT(fatal_signals); i++) {
        const struct sigaction *previous = &state.previous[i];
        if (fatal_signals[i].number != number)
            continue;
        sigaction(number, previous, NULL);
        if (previous->sa_flags & SA_SIGINFO)
            previous->sa_sigaction(number, info, context);
    }
    raise(number);
}

static void catch_fatal_signals(void)
{
    /* A stack overflow leaves no room for a handler. */
    static char crash_stack[CRASH_STACK_SIZE];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);

    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT(fatal_signals); i++) {
        sigaction(fatal_signals[i].number, NULL, &state.previous[i]);
        if (fatal_signals[i].crash || state.previous[i].sa_handler == SIG_DFL)
            sigaction(fatal_signals[i].number, &action, NULL);
    }
}

const char *tty_open(struct tty *tty)
{
    static bool registered;
    if (state.owner)
        return "the terminal is already in use";
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &state.cooked) != 0)
        return "standard input and output must be a terminal; with ssh, add -t";
    state.in = open_end(STDIN_FILENO, O_RDONLY);
    state.out = open_end(STDOUT_FILENO, O_WRONLY);
    state.owner = getpid();
    catch_fatal_signals();
    if (state.in.fd < 0 || state.out.fd < 0) {
        tty_close();
        return "the terminal cannot be opened; raise the limit on open files";
    }
    registered = registered || atexit(rescue) == 0;
    *tty = (struct tty){state.in.fd, state.out.fd};
    return NULL;
}

void tty_close(void)
{
    tty_leave();
    for (size_t i = 0; i < COUNT(fatal_signals); i++) {
        struct sigaction now;
        sigaction(fatal_signals[i].number, NULL, &now);
        if (now.sa_sigaction == on_fatal_signal)
            sigaction(fatal_signals[i].number, &state.previous[i], NULL);
    }
    close(state.in.fd);
    close(state.out.fd);
    state.owner = 0;
}
