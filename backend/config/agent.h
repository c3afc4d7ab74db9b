/* An agent is data: NAME/agent.yaml, under the user's agents/ folder or the shipped images/. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

/* Lends its image and environment to "run", and its command to a bare "exec". */
#define AGENT_PLAIN "shell"

struct agent {
    char *description;
    char *image; /* NULL for the one made from busybox */
    struct strv command;
    struct strv host_variables; /* patterns for what it inherits when it runs unsandboxed */
};

/* Appends the names of all agents, sorted. */
void agent_names(const struct paths *paths, struct strv *names);
/* Free it whatever the result. */
bool agent_load(const struct paths *paths, const char *name, struct agent *agent, struct err *err);
void agent_free(struct agent *agent);
