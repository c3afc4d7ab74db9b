/* The measures of time: throughput, echo, attaching and slow terminals. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/bench/report.h"
#include "tests/bench/work.h"

enum {
    IDLE_KEYS = 40,
    FLOOD_KEYS = 100,
    ATTACHES = 3,
    FLOOD_LINES = 20000
};

/* In seconds. Starting up, and the questions to the terminal, are over by then. */
#define SETTLE 0.3

static double await_mark(struct scene *scene, int number)
{
    char mark[32];
    snprintf(mark, sizeof mark, LOAD_MARK, number);
    return terminal_await(scene->terminal, mark);
}

/* The seconds from a key to the mark with which the first pane answers. */
static double time_key(struct scene *scene, int number)
{
    double start = terminal_type(scene->terminal, "g");
    return await_mark(scene, number) - start;
}

static void start_and_settle(struct scene *scene)
{
    scene_start(scene);
    terminal_await(scene->terminal, LOAD_READY);
    terminals_run(SETTLE);
}

struct streams {
    struct strv files;
    size_t sizes[WORK_KINDS];
    struct figure rates[WORK_KINDS];
};

static void run_streams(struct scene *scene, void *context)
{
    struct streams *streams = context;
    scene_add(scene, 1, "cat", streams->files.items);
    start_and_settle(scene);
    for (size_t i = 0; i < streams->files.len; i++) {
        if (i > 0) {
            scene_await_report(scene);
            terminals_run(SETTLE / 3);
        }
        double seconds = time_key(scene, (int)i + 1);
        figure_add(&streams->rates[i], scene->peer, (double)streams->sizes[i] / 1e6 / seconds);
    }
}

static void report_rate(const char *label, struct figure *rate)
{
    double ours = figure_median(rate, ABX), best = NAN;
    for (enum peer_id peer = TMUX; peer < BARE; peer++)
        best = fmax(best, figure_median(rate, peer));
    double of_bare = ours / figure_median(rate, BARE);
    report_row(label, rate, 0.5);
    printf("  %.2fx the best peer, at least 3; or %.2fx the pty, at least 0.7", ours / best,
           of_bare);
    report_verdict(ours / best >= 3 || of_bare >= 0.7);
    figure_free(rate);
}

void measure_throughput(void)
{
    static const char *const labels[] = {"plain text", "dense SGR", "CJK with emoji",
                                         "agent output"};
    struct streams streams = {0};
    for (enum work_kind kind = 0; kind < (bench.recordings ? WORK_KINDS : WORK_AGENT); kind++)
        strv_take(&streams.files, work_stream(kind, &streams.sizes[kind]));
    report_heading("Throughput in MB/s: 8 MiB, until the mark after it is on the terminal");
    for_each_peer(EVERY_PEER, bench.rounds, run_streams, &streams);
    for (size_t i = 0; i < streams.files.len; i++)
        report_rate(labels[i], &streams.rates[i]);
    if (!bench.recordings)
        puts("  agent output is left out: ABX_RECORDINGS is not set");
    strv_free(&streams.files);
}

struct timing {
    char *file;
    struct figure milliseconds;
};

static void run_echo(struct scene *scene, void *context)
{
    struct timing *echo = context;
    scene_add(scene, 1, "echo", NULL);
    if (echo->file) {
        scene_add(scene, 1, "flood", (char *[]){echo->file, NULL});
        scene->visible = 2;
    }
    start_and_settle(scene);
    for (int key = 1; key <= (echo->file ? FLOOD_KEYS : IDLE_KEYS); key++) {
        /* Uneven, so that keys do not keep step with anyone's frames. */
        terminals_run((15 + key * 7 % 13) / 1000.0);
        figure_add(&echo->milliseconds, scene->peer, 1000 * time_key(scene, key));
    }
}

void measure_echo(void)
{
    struct timing echo = {0};
    report_heading("Key echo in ms, idle");
    for_each_peer(EVERY_PEER, bench.rounds, run_echo, &echo);
    report_against_tmux("median", &echo.milliseconds, 1.5);
}

void measure_flood(void)
{
    struct timing echo = {.file = work_lines(FLOOD_LINES)};
    struct figure *times = &echo.milliseconds;
    report_heading("Key echo in ms, beside a visible pane that floods");
    for_each_peer(MULTIPLEXERS, bench.rounds, run_echo, &echo);
    report_row("p99", times, 0.99);
    report_target(figure_quantile(times, ABX, 0.99) / figure_quantile(times, TMUX, 0.99), "x tmux",
                  AT_MOST, 1);
    report_against_tmux("median", times, 1);
    free(echo.file);
}

/* The mark ends the pane's last row, and all of them paint from the top down. */
static void run_attach(struct scene *scene, void *context)
{
    struct timing *attach = context;
    scene_add(scene, 1, "fill", (char *[]){attach->file, NULL});
    scene_start(scene);
    await_mark(scene, 1);
    for (int i = 0; i < ATTACHES; i++) {
        terminals_run(SETTLE / 3);
        scene_detach(scene);
        terminals_run(SETTLE / 3);
        scene_attach(scene);
        double seconds = await_mark(scene, 1) - scene->terminal->started;
        figure_add(&attach->milliseconds, scene->peer, 1000 * seconds);
    }
}

void measure_attach(void)
{
    struct timing attach = {.file = work_lines(BENCH_HISTORY)};
    report_heading("Attach in ms: from the fork until a full pane is on the terminal");
    for_each_peer(MULTIPLEXERS, bench.rounds, run_attach, &attach);
    report_against_tmux("median", &attach.milliseconds, 2);
    free(attach.file);
}

static const struct {
    const char *label;
    double rate;
} links[] = {{"fast", 0}, {"20 kB/s", 20000}, {"stalled", -1}};

struct slow {
    char *file;
    struct figure rates[COUNT(links)], interrupts[COUNT(links)];
};

static void run_slow(struct scene *scene, void *context)
{
    struct slow *slow = context;
    enum peer_id peer = scene->peer;
    for (size_t i = 0; i < COUNT(links); i++) {
        scene = i ? scene_new(peer) : scene;
        scene_add(scene, 1, "stream", (char *[]){slow->file, NULL});
        start_and_settle(scene);
        scene->terminal->rate = links[i].rate;
        double start = terminal_type(scene->terminal, "g");
        terminals_run(1);
        double pressed = terminal_type(scene->terminal, "\003");
        struct load_report report = scene_await_report(scene);
        figure_add(&slow->rates[i], peer, (double)report.bytes / 1e6 / (report.time - start));
        figure_add(&slow->interrupts[i], peer, 1000 * (report.time - pressed));
        scene_close_all();
    }
}

void measure_slow(void)
{
    struct slow slow = {.file = work_lines(FLOOD_LINES)};
    report_heading("A pane that floods for a second, by the speed of the terminal");
    for_each_peer(1 << ABX | 1 << TMUX, bench.rounds, run_slow, &slow);
    double fast = figure_median(&slow.rates[0], ABX);
    for (size_t i = 0; i < COUNT(links); i++) {
        AUTO_FREE char *rate = xasprintf("%s: the pane's MB/s", links[i].label);
        AUTO_FREE char *interrupt = xasprintf("%s: Ctrl+C in ms", links[i].label);
        report_row(rate, &slow.rates[i], 0.5);
        if (i == 0)
            putchar('\n');
        else
            report_target(figure_median(&slow.rates[i], ABX) / fast, "x fast", AT_LEAST, 0.9);
        report_row(interrupt, &slow.interrupts[i], 0.5);
        report_target(figure_median(&slow.interrupts[i], ABX), " ms", AT_MOST, 10);
        figure_free(&slow.rates[i]);
        figure_free(&slow.interrupts[i]);
    }
    free(slow.file);
}
