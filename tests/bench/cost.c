/* The measures of cost: memory, bytes, wake-ups, and how they grow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/report.h"
#include "tests/bench/usage.h"
#include "tests/bench/work.h"

enum {
    MEMORY_PANES = 10,
    IDLE_PANES = 20,
    RECORDINGS_MAX = 32,
    SLOW_ROUNDS = 3, /* at most, for figures that hardly vary and take long */
    /* In seconds. */
    REST = 1,
    IDLE_REST = 3,
    IDLE_WINDOW = 6,
    TICK = 2,
};

static double mebibytes_at_rest(void)
{
    static bool warned;
    struct usage usage;
    terminals_run(REST);
    usage_take(&usage);
    if (usage.estimated && !warned)
        puts("  Only root can read the PSS of some processes: their RSS is counted.");
    warned |= usage.estimated;
    return usage.mebibytes;
}

struct memory {
    char *file;
    struct figure mebibytes;
};

static void run_memory(struct scene *scene, void *context)
{
    struct memory *memory = context;
    scene_add(scene, MEMORY_PANES, "fill", (char *[]){memory->file, NULL});
    scene_start(scene);
    figure_add(&memory->mebibytes, scene->peer, mebibytes_at_rest());
}

void measure_memory(void)
{
    struct memory memory = {.file = work_lines(BENCH_HISTORY)};
    report_heading("PSS in MiB of all the multiplexer's processes, attached");
    for_each_peer(MULTIPLEXERS, imin(bench.rounds, SLOW_ROUNDS), run_memory, &memory);
    report_against_tmux("10 panes of 10,000 lines", &memory.mebibytes, 1.0 / 3);
    free(memory.file);
}

struct replays {
    struct strv paths;
    struct figure kilobytes[RECORDINGS_MAX], total;
};

/* They run at the same time, each on a terminal of its own: a replay mostly sleeps. */
static void run_replays(struct scene *first, void *context)
{
    struct replays *replays = context;
    struct scene *scenes[RECORDINGS_MAX];
    size_t count = zmin(replays->paths.len, RECORDINGS_MAX), total = 0;
    AUTO_FREE char *mark = xasprintf(LOAD_MARK, 1);
    for (size_t i = 0; i < count; i++) {
        scenes[i] = i ? scene_new(first->peer) : first;
        scene_add(scenes[i], 1, "replay", (char *[]){replays->paths.items[i], NULL});
        scene_start(scenes[i]);
        terminal_await(scenes[i]->terminal, LOAD_READY);
    }
    terminals_run(REST);
    for (size_t i = 0; i < count; i++) {
        scenes[i]->terminal->bytes = 0;
        terminal_type(scenes[i]->terminal, "g");
    }
    for (size_t i = 0; i < count; i++)
        terminal_await(scenes[i]->terminal, mark);
    terminals_run(REST);
    for (size_t i = 0; i < count; i++) {
        figure_add(&replays->kilobytes[i], first->peer, (double)scenes[i]->terminal->bytes / 1000);
        total += scenes[i]->terminal->bytes;
    }
    figure_add(&replays->total, first->peer, (double)total / 1000);
}

void measure_bytes(void)
{
    if (!bench.recordings) {
        puts("\nBytes sent to the terminal are left out: ABX_RECORDINGS is not set");
        return;
    }
    struct replays replays = {0};
    work_recordings(&replays.paths);
    report_heading("kB sent to the terminal for each recording, with pauses cut to 50 ms");
    for_each_peer(MULTIPLEXERS, 1, run_replays, &replays);
    for (size_t i = 0; i < zmin(replays.paths.len, RECORDINGS_MAX); i++) {
        const char *file = path_base(replays.paths.items[i]);
        AUTO_FREE char *name = xstrndup(file, strcspn(file, "."));
        report_against_tmux(name, &replays.kilobytes[i], 1);
    }
    report_against_tmux("all", &replays.total, 1);
    strv_free(&replays.paths);
}

struct idle {
    struct figure attached, busiest, detached;
};

static void count_wake_ups(long *total, long *most)
{
    struct usage before;
    terminals_run(IDLE_REST);
    usage_take(&before);
    terminals_run(IDLE_WINDOW);
    usage_wake_ups(&before, total, most);
}

static void run_idle(struct scene *scene, void *context)
{
    struct idle *idle = context;
    long total, most;
    scene_add(scene, IDLE_PANES, "echo", NULL);
    scene_start(scene);
    count_wake_ups(&total, &most);
    figure_add(&idle->attached, scene->peer, (double)total);
    figure_add(&idle->busiest, scene->peer, (double)most);
    scene_detach(scene);
    count_wake_ups(&total, &most);
    figure_add(&idle->detached, scene->peer, (double)total);
}

static void report_wake_ups(const char *label, struct figure *figure, double limit)
{
    report_row(label, figure, 0.5);
    report_target(figure_median(figure, ABX), "", AT_MOST, limit);
    figure_free(figure);
}

void measure_idle(void)
{
    struct idle idle = {0};
    double ticks = (double)IDLE_WINDOW / TICK;
    report_heading("Wake-ups in 6 s with 20 idle sessions");
    for_each_peer(MULTIPLEXERS, 1, run_idle, &idle);
    report_wake_ups("detached", &idle.detached, 0);
    report_wake_ups("attached, busiest process", &idle.busiest, ticks);
    /* A shared tick may wake both the server and the cockpit. */
    report_wake_ups("attached, all processes", &idle.attached, 2 * ticks);
}

enum {
    FILL_TIME,
    QUERY_TIME,
    PSS,
    COSTS
};

struct size {
    int sessions, lines;
    char *file;
    struct figure costs[COSTS];
};

static void run_size(struct scene *scene, void *context)
{
    struct size *size = context;
    scene->history = size->lines;
    scene_add(scene, size->sessions, "fill", (char *[]){size->file, NULL});
    double start = bench_now();
    scene_start(scene);
    figure_add(&size->costs[FILL_TIME], ABX, 1000 * (bench_now() - start));
    figure_add(&size->costs[PSS], ABX, mebibytes_at_rest());
    start = bench_now();
    if (size->sessions > 1)
        SCENE_RUN(scene, NULL, bench.program, "list", "--json");
    else
        SCENE_RUN(scene, NULL, bench.program, "capture", "p0", "--history");
    figure_add(&size->costs[QUERY_TIME], ABX, 1000 * (bench_now() - start));
}

/* The second size is ten times the work of the first. */
static void compare_sizes(const char *title, const char *query, struct size sizes[2])
{
    const char *labels[COSTS] = {"start and fill, ms", query, "PSS, MiB"};
    printf("\n%s\n", title);
    for (int i = 0; i < 2; i++)
        sizes[i].file = work_lines(sizes[i].lines);
    for (int turn = 0; turn < 2 * imin(bench.rounds, SLOW_ROUNDS); turn++)
        for_each_peer(1 << ABX, 1, run_size, &sizes[turn % 2]);
    for (int cost = 0; cost < COSTS; cost++) {
        double small = figure_median(&sizes[0].costs[cost], ABX);
        double large = figure_median(&sizes[1].costs[cost], ABX);
        printf("  %-28s%9.1f%9.1f", labels[cost], small, large);
        report_target(large / small, "x", AT_MOST, 10);
        figure_free(&sizes[0].costs[cost]);
        figure_free(&sizes[1].costs[cost]);
    }
    free(sizes[0].file);
    free(sizes[1].file);
}

void measure_scaling(void)
{
    compare_sizes(
        "abx-tui with 10 and with 100 sessions of 1,000 lines", "list, ms",
        (struct size[]){{.sessions = 10, .lines = 1000}, {.sessions = 100, .lines = 1000}});
    compare_sizes(
        "abx-tui with 10,000 and with 100,000 lines of history", "capture, ms",
        (struct size[]){{.sessions = 1, .lines = 10000}, {.sessions = 1, .lines = 100000}});
}
