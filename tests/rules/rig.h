/* A real abx-init on the host, driven as the server drives it. It never runs as root. */
#pragma once

#include "backend/server/process.h"

/* One connection, and what it has reported. */
struct run {
    struct process *process;
    int fds[3];
    bool started, over;
    int code;
    char *failure;
    struct strv denials; /* each "RULE => COMMAND LINE" */
    size_t lost;         /* the sum of the counts in remarks */
};

struct rig {
    uv_loop_t loop;
    char *folder; /* the current one and first in PATH; holds "probe" */
    pid_t init;
    struct run first;
};

/* Call it in the build folder. `confine`, if any, runs in the process that becomes abx-init. */
void rig_open(struct rig *rig, void (*confine)(void));
void rig_close(struct rig *rig);
/* These make files in the folder: a copy of the probe, a symlink, an executable text. */
void rig_program(struct rig *rig, const char *name, mode_t mode);
void rig_link(struct rig *rig, const char *name, const char *target);
void rig_script(struct rig *rig, const char *name, const char *text);

/* Each waits until it has started or failed. `rules` are separated by commas. */
void rig_start(struct rig *rig, const char *rules, bool pipes, const struct strv *argv);
void rig_start_shell(struct rig *rig, const char *rules, bool pipes, const char *script);
/* Runs a later process to its end, and returns its exit code. Its output goes to `out`, if any. */
int rig_exec(struct rig *rig, const char *script, struct buf *out);
void rig_set_rules(struct rig *rig, const char *rules);
void rig_leave(struct rig *rig);
void rig_adopt(struct rig *rig);

/* Runs the loop once, and fails the test when nothing happens for long. */
void rig_turn(struct rig *rig);
int rig_wait(struct rig *rig, struct run *run);
