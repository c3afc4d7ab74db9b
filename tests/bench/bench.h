/* What the parts of the end-to-end benchmark share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdnoreturn.h>

#include "vt/mem.h"

enum {
    BENCH_COLS = 200,
    BENCH_ROWS = 50,
    BENCH_HISTORY = 10000
};

struct bench {
    char *self;    /* this program, which is also what runs in the panes */
    char *program; /* abx-tui */
    char *scratch;
    const char *recordings; /* NULL when there are none */
    const char *only;       /* names of peers, or NULL for all */
    int rounds;
    int missed; /* targets */
};

extern struct bench bench;

/* Seconds on the monotonic clock, which all processes share. */
double bench_now(void);
/* Reports why the run cannot go on, and ends it and all that it started. */
noreturn void bench_die(const char *format, ...) PRINTF(1, 2);

void measure_throughput(void);
void measure_echo(void);
void measure_flood(void);
void measure_slow(void);
void measure_memory(void);
void measure_attach(void);
void measure_bytes(void);
void measure_idle(void);
void measure_scaling(void);
void measure_sandbox(void);
