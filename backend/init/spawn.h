/* Starting one process, on a pty or on three pipes. */
#pragma once

#include <sys/types.h>

#include "backend/base/err.h"
#include "backend/init/blocker.h"
#include "backend/proto/init.h"

struct spawned {
    pid_t pid;  /* also its process group */
    int fds[3]; /* the pty master, its ring and the slave; or stdin, stdout and stderr */
};

/* Returns once the program runs. `request->env` is its whole environment. */
bool spawn_process(const struct init_spawn *request, struct blocker *blocker, struct spawned *out,
                   struct err *err);
void spawned_close(struct spawned *spawned);
