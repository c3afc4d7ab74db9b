/* A login's SSH agent goes with the login, so unsandboxed sessions get a link to the newest. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

#define SSH_AGENT_VARIABLE "SSH_AUTH_SOCK"

/* Points the link at this process's agent, if it has one. */
void ssh_agent_offer(const struct paths *paths);
/* The same, but only if the link leads nowhere: a newer login has come and gone. */
void ssh_agent_mend(const struct paths *paths);
/* Names the link in `env`, unless its path is too long for a socket's. */
void ssh_agent_lend(const struct paths *paths, struct strv *env);
