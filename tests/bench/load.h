/* The programs that run in panes: the driver itself, as `driver --load KIND PIPE [FILE...]`. */
#pragma once

#include <stdint.h>

#define LOAD_FLAG "--load"
/* Every kind but "fill" and "flood" starts by showing this, and acts on each key. */
#define LOAD_READY "@ready@"
/* Shown after the Nth key or file, counting from 1. */
#define LOAD_MARK "@mark%04d@"

/* What a load writes to its pipe: once when it is ready or has filled, and on Ctrl+C. */
struct load_report {
    double time;
    uint64_t bytes;
};

int load_main(char **args);
