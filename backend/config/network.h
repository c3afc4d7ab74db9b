/* The part of a plan that concerns the proxy: which hosts, which variables, what it is told. */
#pragma once

#include "backend/config/plan.h"

/* Before the environment is made. */
bool network_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err);
/* The base URL as the command must be given it, or NULL. The caller frees it. */
char *network_base_url(const struct spec *spec);
/* Appends the hosts that the agent's keys are for. */
void network_key_hosts(const struct plan *plan, struct strv *hosts);
/* Once the mounts are known: keeps the audit and the classifier out of the agent's hands. */
bool network_secure_files(const struct paths *paths, struct plan *plan, struct err *err);
