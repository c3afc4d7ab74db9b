/* This machine's side of a command that runs on another: its streams, signals and questions. */
#pragma once

#include "tui/cli/command.h"

struct far_run {
    struct strv words;
    const char *dir;      /* there; NULL for the home folder */
    struct buf input;     /* if it is not empty, in place of standard input */
    struct strv forwards; /* as the user typed them, for the session that it starts */
    bool may_show;        /* it is a command that can open the cockpit */
};

void far_run_free(struct far_run *run);
/* On `cli->link`. Sets the exit code. */
bool far_run(struct cli *cli, const struct far_run *run, struct err *err);
/* Opens one port here, and says how that went. Sets the exit code. */
bool far_run_forward(struct cli *cli, uint32_t session, const char *forward);
