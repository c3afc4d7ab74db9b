/* The folders of audited runs. A run lasts as long as its log is locked. */
#pragma once

#include "backend/base/js.h"

#define RUN_LOG "flows.jsonl"
#define RUN_HAR "flows.har"
#define RUN_HAR_PART "flows.har.part"
#define RUN_DIAGNOSTICS "proxy.log"

enum {
    RUN_LOG_VERSION = 1
};

struct run {
    char *path;
    int folder, log, diagnostics;
};

/* Makes a private folder in `directory`, with its log begun. Close it whatever the result. */
bool run_create(const char *directory, const char *session, struct run *run, struct err *err);
void run_close(struct run *run);

/*
 * Removes the finished runs that are past a limit (0 is none), and starts a process that writes
 * the HAR of those that crashed.
 */
void runs_tidy(const char *directory, int64_t max_runs, int64_t max_age_seconds);
