/* Runs abx-tui and other multiplexers on the same work, as the terminal of each in turn. */
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/load.h"
#include "tests/bench/scene.h"

struct bench bench = {.rounds = 5};

static const struct {
    const char *name;
    void (*run)(void);
} measures[] = {
    {"throughput", measure_throughput},
    {"echo", measure_echo},
    {"flood", measure_flood},
    {"memory", measure_memory},
    {"attach", measure_attach},
    {"bytes", measure_bytes},
    {"idle", measure_idle},
    {"scaling", measure_scaling},
    {"slow", measure_slow},
    {"sandbox", measure_sandbox},
};

double bench_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void bench_die(const char *format, ...)
{
    static bool dying;
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    if (!dying) {
        dying = true;
        scene_close_all();
    }
    if (bench.scratch)
        file_remove_tree(bench.scratch);
    exit(1);
}

static noreturn void usage(void)
{
    fputs("usage: driver [--rounds N] [--peers NAME,...] ABX-TUI [MEASURE...]\nmeasures:", stderr);
    for (size_t i = 0; i < COUNT(measures); i++)
        fprintf(stderr, " %s", measures[i].name);
    fputc('\n', stderr);
    exit(2);
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"rounds", required_argument, NULL, 'r'}, {"peers", required_argument, NULL, 'p'}, {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'r')
            bench.rounds = (int)strtol(optarg, NULL, 10);
        else if (option == 'p')
            bench.only = optarg;
        else
            usage();
    }
    if (optind == argc || bench.rounds < 1 || !(bench.program = realpath(argv[optind++], NULL)))
        usage();
}

/* A bit for each measure. */
static unsigned read_measures(char **names)
{
    unsigned chosen = *names ? 0 : ~0u;
    for (; *names; names++) {
        size_t i = 0;
        while (i < COUNT(measures) && strcmp(*names, measures[i].name) != 0)
            i++;
        if (i == COUNT(measures))
            usage();
        chosen |= 1u << i;
    }
    return chosen;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], LOAD_FLAG) == 0)
        return load_main(argv + 2);
    read_options(argc, argv);
    unsigned chosen = read_measures(argv + optind);
    const char *recordings = getenv("ABX_RECORDINGS");
    bench.recordings = recordings && *recordings ? recordings : NULL;
    bench.self = realpath("/proc/self/exe", NULL);
    /* Short, because socket paths under it are limited to about 100 bytes. */
    static char scratch[] = "/tmp/abx-bench-XXXXXX";
    bench.scratch = mkdtemp(scratch);
    if (!bench.self || !bench.scratch)
        bench_die("cannot make a scratch folder in /tmp");
    /* Servers that detach stay our descendants, so they can be measured and ended. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    terminal_catch_interrupts();

    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("One %dx%d terminal, medians of %d interleaved rounds, %ld processors.\n", BENCH_COLS,
           BENCH_ROWS, bench.rounds, sysconf(_SC_NPROCESSORS_ONLN));
    peers_find();
    for (size_t i = 0; i < COUNT(measures); i++)
        if (chosen >> i & 1)
            measures[i].run();
    printf("\nTargets missed: %d\n", bench.missed);
    file_remove_tree(bench.scratch);
    return 0;
}
