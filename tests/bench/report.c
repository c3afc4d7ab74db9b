#include "tests/bench/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/bench.h"

enum {
    LABEL_WIDTH = 30,
    COLUMN_WIDTH = 9
};

void for_each_peer(unsigned set, int rounds, void (*run)(struct scene *scene, void *context),
                   void *context)
{
    for (int turn = 0; turn < rounds * PEERS; turn++) {
        if (!peer_in(turn % PEERS, set))
            continue;
        run(scene_new(turn % PEERS), context);
        scene_close_all();
    }
}

void figure_add(struct figure *figure, enum peer_id peer, double sample)
{
    buf_add(&figure->samples[peer], &sample, sizeof sample);
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double figure_quantile(struct figure *figure, enum peer_id peer, double fraction)
{
    double *samples = (double *)(void *)figure->samples[peer].data;
    size_t count = figure->samples[peer].len / sizeof *samples;
    if (!count)
        return NAN;
    qsort(samples, count, sizeof *samples, compare);
    return samples[(size_t)lround(fraction * (double)(count - 1))];
}

double figure_median(struct figure *figure, enum peer_id peer)
{
    return figure_quantile(figure, peer, 0.5);
}

void figure_free(struct figure *figure)
{
    for (enum peer_id peer = 0; peer < PEERS; peer++)
        buf_free(&figure->samples[peer]);
}

void report_heading(const char *title)
{
    printf("\n%s\n%*s", title, LABEL_WIDTH, "");
    for (enum peer_id peer = 0; peer < PEERS; peer++)
        printf("%*s", COLUMN_WIDTH, peers[peer].name);
    putchar('\n');
}

void report_row(const char *label, struct figure *figure, double fraction)
{
    printf("  %-*s", LABEL_WIDTH - 2, label);
    for (enum peer_id peer = 0; peer < PEERS; peer++) {
        double value = figure_quantile(figure, peer, fraction);
        if (isnan(value))
            printf("%*s", COLUMN_WIDTH, "-");
        else
            printf("%*.*f", COLUMN_WIDTH,
                   value == floor(value) ? 0
                   : value < 1           ? 3
                   : value < 100         ? 2
                                         : 1,
                   value);
    }
}

void report_verdict(bool reached)
{
    puts(reached ? ": reached" : ": MISSED");
    bench.missed += !reached;
}

void report_target(double value, const char *unit, enum bound bound, double limit)
{
    if (isnan(value)) {
        puts("  not judged");
        return;
    }
    printf("  %.2f%s, at %s %.3g", value, unit, bound == AT_MOST ? "most" : "least", limit);
    report_verdict(bound == AT_MOST ? value <= limit : value >= limit);
}

void report_against_tmux(const char *label, struct figure *figure, double limit)
{
    report_row(label, figure, 0.5);
    report_target(figure_median(figure, ABX) / figure_median(figure, TMUX), "x tmux", AT_MOST,
                  limit);
    figure_free(figure);
}
