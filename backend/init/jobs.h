/* The processes that abx-init was asked to start, and the connections that control them. */
#pragma once

#include <poll.h>

#include "backend/init/bridge.h"
#include "backend/init/line.h"
#include "backend/init/relief.h"
#include "backend/init/spawn.h"

enum {
    JOBS_MAX = 256
};

/* A connection that has yet to ask for anything, a process whose server is away, or both. */
struct job {
    struct job *next;
    int socket;
    struct buf in;
    uint32_t tag;
    struct spawned process; /* pid 0: none */
    struct relief relief;
    bool first, pipes, stopped, exited;
    bool bridges;  /* the proxy's connection */
    bool protects; /* abx-protect's connection */
    bool released; /* nobody will ask for it again */
    uint8_t exit_code;
};

struct jobs {
    struct job *list;
    size_t count;
    struct job *first;
    char *cwd; /* the first process's, like `env` and `umask` */
    struct strv env;
    unsigned umask;
    struct blocker blocker;
    struct bridge bridge;
    struct line line;
    unsigned landlock;
    bool quitting;
};

void jobs_accept(struct jobs *jobs, int listener);
void job_serve(struct jobs *jobs, struct job *job);
/* For when relief_fd is readable. */
void job_read_pty(struct job *job);
/* For SIGIO. */
void jobs_stirred(struct jobs *jobs, int64_t now_ms);
/* Passes on what waitpid told. */
void jobs_reaped(struct jobs *jobs, pid_t pid, int status);
/* Does what is due. Returns the milliseconds until more is, or -1. */
int jobs_tick(struct jobs *jobs, int64_t now_ms);
/* For SIGALRM, which comes when they have had their time to end. */
void jobs_kill_released(struct jobs *jobs);
/* Frees the jobs that are over. */
void jobs_sweep(struct jobs *jobs);
