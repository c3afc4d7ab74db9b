/* What the processes that we started use. The loads in the panes are not counted. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    USAGE_PROCESSES_MAX = 1024
};

struct usage {
    int count;
    struct {
        pid_t pid;
        long switches; /* of all its threads; each wake-up is at least one */
    } processes[USAGE_PROCESSES_MAX];
    double mebibytes; /* PSS */
    bool estimated;   /* a process hid its PSS, so its RSS, which is no less, stands in */
};

void usage_take(struct usage *usage);
/* The wake-ups since `before`: of all processes, and of the one with the most. */
void usage_wake_ups(const struct usage *before, long *total, long *most);
void usage_end_descendants(void);
