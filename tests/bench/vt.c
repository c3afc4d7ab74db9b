/* The emulator alone: throughput while history is pushed, memory, resizing and hostile output. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "vt/term.h"

enum {
    COLS = 170,
    ROWS = 48,
    HISTORY = 10000,
    WRITE_SIZE = 4096,
    STREAM_BYTES = 8 << 20,
    ROUNDS = 9,
};

static unsigned pick(unsigned below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % below;
}

static void add_letters(struct buf *out, unsigned count)
{
    while (count--)
        buf_u8(out, '!' + pick(94));
}

static void plain_line(struct buf *out)
{
    add_letters(out, 40 + pick(80));
    buf_puts(out, "\r\n");
}

static void sgr_line(struct buf *out)
{
    for (int word = 0; word < 16; word++) {
        if (pick(2))
            buf_printf(out, "\033[38;2;%u;%u;%um", pick(256), pick(256), pick(256));
        else
            buf_printf(out, "\033[%u;38;5;%u;4%um", pick(5), pick(256), pick(8));
        add_letters(out, 1 + pick(8));
    }
    buf_puts(out, "\033[0m\r\n");
}

static void cjk_line(struct buf *out)
{
    static const char *const others[] = {" ",      "abc ",     "😀",           "🚀",
                                         "❤️", "👍🏽", "👩‍💻", "🇯🇵"};
    for (int i = 0; i < 50; i++) {
        unsigned code = 0x4e00 + pick(3000);
        if (pick(8))
            buf_printf(out, "%c%c%c", 0xe0 | code >> 12, 0x80 | (code >> 6 & 63),
                       0x80 | (code & 63));
        else
            buf_puts(out, others[pick(COUNT(others))]);
    }
    buf_puts(out, "\r\n");
}

/* A few rows repainted in place, as the agents do. */
static void agent_frame(struct buf *out)
{
    buf_puts(out, "\033[?2026h\033[?25l");
    for (int row = 0; row < 6; row++) {
        buf_printf(out, "\033[%u;%uH\033[38;2;%u;153;153m\033[48;2;10;10;10m⏺ ", 1 + pick(ROWS),
                   1 + pick(8), pick(256));
        for (unsigned words = pick(10); words; words--) {
            add_letters(out, 2 + pick(8));
            buf_printf(out, pick(3) ? " " : "\033[1C");
        }
        buf_puts(out, "────────\033[0m\033[K");
    }
    buf_printf(out, "\033[%dH\r\n\033[?25h\033[?2026l", ROWS);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void report_throughput(const char *name, const struct buf *stream)
{
    struct vt *vt = vt_new(COLS, ROWS, HISTORY);
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_seconds();
        for (size_t at = 0; at < stream->len; at += WRITE_SIZE)
            vt_write(vt, stream->data + at, zmin(WRITE_SIZE, stream->len - at));
        double took = cpu_seconds() - start;
        best = took < best ? took : best;
    }
    printf("%-8s %6.0f MB/s\n", name, (double)stream->len / best / 1e6);
    vt_free(vt);
}

static void report_generated(const char *name, void (*add)(struct buf *out))
{
    AUTO_BUF struct buf stream = {0};
    while (stream.len < STREAM_BYTES)
        add(&stream);
    report_throughput(name, &stream);
}

static void report_file(const char *path)
{
    AUTO_BUF struct buf stream = {0};
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    for (size_t len = 1; len; stream.len += len)
        len = fread(buf_room(&stream, WRITE_SIZE), 1, WRITE_SIZE, file);
    fclose(file);
    report_throughput(path, &stream);
}

static struct vt *filled_with_noise(int lines)
{
    struct vt *vt = vt_new(COLS, ROWS, lines);
    AUTO_BUF struct buf line = {0};
    for (int i = 0; i < lines + ROWS; i++, line.len = 0) {
        add_letters(&line, 80);
        buf_puts(&line, "\r\n");
        vt_write(vt, line.data, line.len);
    }
    vt_trim(vt);
    return vt;
}

static void report_memory(void)
{
    struct vt *panes[10];
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < COUNT(panes); i++)
        panes[i] = filled_with_noise(HISTORY);
    printf("10 panes of %d random lines: %.2f MiB\n", HISTORY,
           (double)(mallinfo2().uordblks - before) / (1 << 20));
    for (size_t i = 0; i < COUNT(panes); i++)
        vt_free(panes[i]);
}

static void report_resize(void)
{
    struct vt *vt = filled_with_noise(10 * HISTORY);
    double start = cpu_seconds();
    vt_resize(vt, 60, ROWS);
    double resized = cpu_seconds();
    vt_history_rows(vt);
    printf("resize with %d lines: %.2f ms, then %.1f ms when history is first read\n", 10 * HISTORY,
           (resized - start) * 1e3, (cpu_seconds() - resized) * 1e3);
    vt_free(vt);
}

#define NOISE "\033[41m\033#8\033[H\033[2@\033[ A"
#define SIDES "\033[?69h\033[2;169s\033[48;2H"

/*
 * Output that buys the most work for its length: a setting, then something to repeat. Those
 * named "link" run inside a link of 2,000 bytes.
 */
static const struct {
    const char *name, *setup, *unit;
} storms[] = {
    {"LF", "\033[41m", "\n"},
    {"SU", "\033[41m", "\033[99S"},
    {"IL", "\033[41m", "\033[99L"},
    {"ED", "\033[41m", "\033[J"},
    {"DECSED", "\033[1\"q\033[170Gx\033[999b\033[H", "\033[?J"},
    {"RIS", "", "\033c"},
    {"DECSTR", "", "\033[!p"},
    {"DECALN", "", "\033#8\033[99S"},
    {"DECCOLM", "", "\033[?3;3;3;3;3;3;3;3;3;3;3;3;3;3;3;3h"},
    {"screens", "\033[41m", "\033[?1049h\033[?1049l"},
    {"REP", "\033[4h\033[31m中", "\033[999b"},
    {"insert", "\033[4h\033[31m", "é\r"},
    {"tabs", "\033[3g", "\t\r"},
    {"DECIC", NOISE, "\033['}"},
    {"DECFI", NOISE "\033[170G", "\0339"},
    {"sides", NOISE SIDES, "\n"},
    {"marks", "e", "\u0301"},
    {"link", "", "x\n"},
    {"link REP", "x", "\033[999b"},
    {"link SGR", "", "\033[58;5;1mx\033[mx"},
    {"queries", "", "\033P$qm\033\\\033[>q"},
};

static void report_storms(void)
{
    for (size_t i = 0; i < COUNT(storms); i++) {
        struct vt *vt = vt_new(COLS, ROWS, HISTORY);
        AUTO_BUF struct buf bytes = {0};
        if (strncmp(storms[i].name, "link", 4) == 0)
            buf_printf(&bytes, "\033]8;;%02000d\a", 0);
        buf_puts(&bytes, storms[i].setup);
        vt_write(vt, bytes.data, bytes.len);
        bytes.len = 0;
        while (bytes.len < WRITE_SIZE)
            buf_puts(&bytes, storms[i].unit);
        double start = cpu_seconds();
        for (int round = 0; round < ROUNDS; round++)
            vt_write(vt, bytes.data, bytes.len);
        printf("4 KB of %-9s %5.2f ms\n", storms[i].name, (cpu_seconds() - start) * 1e3 / ROUNDS);
        vt_free(vt);
    }
}

/* With arguments, it measures those files of raw output instead. */
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        report_file(argv[i]);
    if (argc > 1)
        return 0;
    report_generated("plain", plain_line);
    report_generated("sgr", sgr_line);
    report_generated("cjk", cjk_line);
    report_generated("agent", agent_frame);
    report_memory();
    report_resize();
    report_storms();
    return 0;
}
