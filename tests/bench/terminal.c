#include "tests/bench/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

enum {
    TERMINALS_MAX = 64,
    TAIL = 64,
    PACKET = 1000,
    PATIENCE_S = 90,
    HANG_UP_MS = 2000
};

static struct terminal *terminals;
static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    interrupted = number;
}

void terminal_catch_interrupts(void)
{
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    signal(SIGHUP, on_interrupt);
}

/* What does not fit is lost, as it would be by a terminal that nobody reads. */
static void on_reply(void *context, const char *bytes, size_t len)
{
    struct terminal *terminal = context;
    if (write(terminal->fd, bytes, len) < 0 && errno != EAGAIN)
        terminal->ended = true;
}

static struct vt *new_screen(struct terminal *terminal)
{
    static const struct vt_events events = {.reply = on_reply};
    struct vt_outer looks = {VT_RGB(0xe0e0e0), VT_RGB(0x101010), VT_RGB(0xe0e0e0), {0}, 10, 20};
    for (size_t i = 0; i < COUNT(looks.palette); i++)
        looks.palette[i] = VT_RGB(i * 0x111111);
    struct vt *vt = vt_new(BENCH_COLS, BENCH_ROWS, 0);
    vt_set_outer(vt, &looks);
    vt_set_events(vt, &events, terminal);
    return vt;
}

struct terminal *terminal_open(const struct strv *argv, const struct strv *env, const char *folder,
                               bool bare)
{
    struct terminal *terminal = xcalloc(1, sizeof *terminal);
    terminal->vt = bare ? NULL : new_screen(terminal);
    terminal->started = bench_now();
    terminal->pid =
        forkpty(&terminal->fd, NULL, NULL, &(struct winsize){BENCH_ROWS, BENCH_COLS, 0, 0});
    if (terminal->pid < 0)
        bench_die("cannot open a pty: %s", strerror(errno));
    if (terminal->pid == 0) {
        if (chdir(folder) == 0)
            execvpe(argv->items[0], argv->items, env->items);
        _exit(127);
    }
    fcntl(terminal->fd, F_SETFD, FD_CLOEXEC);
    fcntl(terminal->fd, F_SETFL, O_NONBLOCK);
    terminal->next = terminals;
    terminals = terminal;
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    struct terminal **link = &terminals;
    while (*link != terminal)
        link = &(*link)->next;
    *link = terminal->next;
    close(terminal->fd);
    for (int ms = 0; ms < HANG_UP_MS && waitpid(terminal->pid, NULL, WNOHANG) == 0; ms++)
        usleep(1000);
    if (terminal->vt)
        vt_free(terminal->vt);
    buf_free(&terminal->tail);
    free(terminal);
}

double terminal_type(struct terminal *terminal, const char *keys)
{
    double now = bench_now();
    on_reply(terminal, keys, strlen(keys));
    return now;
}

static void take_output(struct terminal *terminal)
{
    static char bytes[64 << 10];
    ssize_t len = read(terminal->fd, bytes, terminal->rate > 0 ? PACKET : sizeof bytes);
    if (len <= 0) {
        terminal->ended = len == 0 || errno == EIO;
        return;
    }
    terminal->last_read = bench_now();
    terminal->bytes += len;
    if (terminal->vt) {
        vt_write(terminal->vt, bytes, len);
        return;
    }
    buf_drop(&terminal->tail, terminal->tail.len - zmin(terminal->tail.len, TAIL));
    buf_add(&terminal->tail, bytes + len - zmin(len, TAIL), zmin(len, TAIL));
}

/* One poll, until `end` at the latest. True when `fd`, which may be -1, can be read. */
static bool serve(double end, int fd)
{
    struct pollfd fds[TERMINALS_MAX + 1] = {{fd, POLLIN, 0}};
    struct terminal *served[TERMINALS_MAX + 1];
    double now = bench_now();
    int count = 1;
    for (struct terminal *t = terminals; t && count <= TERMINALS_MAX; t = t->next) {
        double due = t->rate > 0 ? t->last_read + PACKET / t->rate : now;
        if (due > now) {
            end = due < end ? due : end;
        } else if (t->rate >= 0 && !t->ended) {
            served[count] = t;
            fds[count++] = (struct pollfd){t->fd, POLLIN, 0};
        }
    }
    poll(fds, count, imax(0, (int)((end - now) * 1000) + 1));
    if (interrupted)
        bench_die("interrupted");
    for (int i = 1; i < count; i++)
        if (fds[i].revents)
            take_output(served[i]);
    return fds[0].revents != 0;
}

void terminals_run(double seconds)
{
    for (double end = bench_now() + seconds; bench_now() < end;)
        serve(end, -1);
}

static noreturn void give_up(struct terminal *terminal, const char *what)
{
    struct buf screen = {0};
    if (terminal && terminal->vt)
        vt_capture(terminal->vt, 0, BENCH_ROWS, 0, &screen);
    bench_die("%s did not come. The terminal shows:\n%s", what, buf_str(&screen));
}

void terminals_await_fd(int fd)
{
    for (double end = bench_now() + PATIENCE_S; !serve(end, fd);)
        if (bench_now() > end)
            give_up(terminals, "A pane's report");
}

static bool shows(struct terminal *terminal, const char *text, uint64_t *searched)
{
    static struct buf row;
    if (!terminal->vt)
        return strstr(buf_str(&terminal->tail), text);
    for (int i = 0; i < BENCH_ROWS && !vt_modes(terminal->vt)->synchronized; i++) {
        int y = (terminal->marked_row + i) % BENCH_ROWS;
        /* Searching every row after every read would slow whoever writes the most. */
        uint64_t stamp = vt_row_stamp(terminal->vt, y);
        if (stamp == searched[y])
            continue;
        searched[y] = stamp;
        row.len = 0;
        vt_capture(terminal->vt, y, y + 1, 0, &row);
        if (strstr(buf_str(&row), text)) {
            terminal->marked_row = y;
            return true;
        }
    }
    return false;
}

double terminal_await(struct terminal *terminal, const char *text)
{
    uint64_t searched[BENCH_ROWS] = {0};
    for (double end = bench_now() + PATIENCE_S; !shows(terminal, text, searched);) {
        if (terminal->ended || bench_now() > end)
            give_up(terminal, text);
        serve(end, -1);
    }
    return terminal->last_read;
}
