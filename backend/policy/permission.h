/* Permission modes, and what the "permissions" section of an agent's file makes of them. */
#pragma once

#include "backend/config/agent.h"
#include "backend/config/spec.h"

bool permission_check_section(const char *path, json_object *section, struct err *err);
const char *permission_name(int64_t mode);
bool permission_has_mode(const struct agent *agent, int64_t mode);

/* Appends the arguments of the spec's mode, and the agent's for a sandbox and for its mounts. */
void permission_arguments(const struct agent *agent, const struct spec *spec, struct strv *argv);
void permission_environment(const struct agent *agent, int64_t mode, struct strv *env);
/* Fails, and names it, if an argument or a variable asks for a mode above `highest`. */
bool permission_check(const struct agent *agent, int64_t highest, const struct strv *args,
                      const struct strv *env, struct err *err);
