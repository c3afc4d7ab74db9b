#include "tests/bench/load.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/work.h"

enum {
    CHUNK = 32 << 10,
    FILE_MAX = 256 << 20
};

static int report_fd;
static volatile uint64_t sent;
static volatile sig_atomic_t interrupted;

/* Async-signal-safe: it only reads the clock and writes. */
static void report(void)
{
    fd_write_all(report_fd, &(struct load_report){bench_now(), sent}, sizeof(struct load_report));
}

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
    report();
}

static void await_byte(char wanted)
{
    for (char byte = 0; byte != wanted;)
        if (read(STDIN_FILENO, &byte, 1) != 1)
            exit(0);
}

/* Answers to the queries in a recording must not pile up. */
static void put(const char *bytes, size_t len)
{
    for (size_t at = 0; at < len && !interrupted; at += CHUNK) {
        char answers[4096];
        if (!fd_write_all(STDOUT_FILENO, bytes + at, zmin(CHUNK, len - at)))
            exit(0);
        sent += zmin(CHUNK, len - at);
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0 &&
            read(STDIN_FILENO, answers, sizeof answers) <= 0)
            exit(0);
    }
}

static void read_file(const char *path, struct buf *bytes)
{
    struct err err;
    bytes->len = 0;
    if (!file_read(path, FILE_MAX, bytes, &err))
        exit(1);
}

/* From wherever a recording was cut off. */
static void put_mark(int number)
{
    dprintf(STDOUT_FILENO, "\033[?2026l\033[m\0337\033[r\0338\r\n" LOAD_MARK "\033[K", number);
}

static void get_ready(void)
{
    dprintf(STDOUT_FILENO, LOAD_READY);
    report();
}

static void run_echo(char **files)
{
    (void)files;
    get_ready();
    for (int count = 1;; count++) {
        await_byte('g');
        dprintf(STDOUT_FILENO, "\r" LOAD_MARK, count);
    }
}

static void run_cat(char **files)
{
    AUTO_BUF struct buf bytes = {0};
    for (int i = 0; files[i]; i++) {
        read_file(files[i], &bytes);
        if (i == 0)
            get_ready();
        else
            report();
        await_byte('g');
        put(bytes.data, bytes.len);
        put_mark(i + 1);
    }
}

/* The answer to a cursor query shows that the multiplexer has parsed all that came before. */
static void run_fill(char **files)
{
    AUTO_BUF struct buf bytes = {0};
    read_file(files[0], &bytes);
    put(bytes.data, bytes.len);
    dprintf(STDOUT_FILENO, LOAD_MARK "\033[6n", 1);
    await_byte('R');
    report();
}

static void repeat_file(const char *path)
{
    AUTO_BUF struct buf bytes = {0};
    read_file(path, &bytes);
    while (!interrupted)
        put(bytes.data, bytes.len);
}

static void run_flood(char **files)
{
    report();
    repeat_file(files[0]);
}

static void run_stream(char **files)
{
    get_ready();
    await_byte('g');
    repeat_file(files[0]);
}

static void put_in_time(void *context, double gap, const char *bytes, size_t len)
{
    (void)context;
    usleep((useconds_t)(1e6 * (gap < WORK_GAP_MAX ? gap : WORK_GAP_MAX)));
    put(bytes, len);
}

static void run_replay(char **files)
{
    get_ready();
    await_byte('g');
    if (!work_play(files[0], put_in_time, NULL))
        exit(1);
    put_mark(1);
}

int load_main(char **args)
{
    static const struct {
        const char *name;
        void (*run)(char **files);
    } kinds[] = {{"echo", run_echo},   {"cat", run_cat},       {"fill", run_fill},
                 {"flood", run_flood}, {"stream", run_stream}, {"replay", run_replay}};
    struct termios modes;
    if (!args[0] || !args[1] || tcgetattr(STDIN_FILENO, &modes) != 0)
        return 2;
    cfmakeraw(&modes);
    modes.c_lflag |= ISIG | NOFLSH;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    report_fd = open(args[1], O_WRONLY);
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(args[0], kinds[i].name) == 0)
            kinds[i].run(args + 2);
    for (;;)
        await_byte('\n');
}
