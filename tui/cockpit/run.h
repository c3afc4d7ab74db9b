#pragma once

#include "backend/client/link.h"

struct cockpit_outcome {
    char message[128];
    uint64_t finished; /* the session that the command started, if its exit ended the cockpit */
    int exit_code;
    int signal_number;  /* that asked us to end */
    json_object *trace; /* optional, as in struct cli; with one, a failed exit ends it too */
};

/*
 * Runs the cockpit on the terminal until it is left. It shows what `request` starts, or else the
 * sessions in `names`, or else the last view. `*link` leads to this machine or another, whose the
 * request is, and any name without HOST: in front. It is replaced if it drops, perhaps by NULL.
 */
bool cockpit_run(uv_loop_t *loop, const struct paths *paths, struct link **link,
                 const struct strv *names, json_object *request, struct cockpit_outcome *outcome,
                 struct err *err);
