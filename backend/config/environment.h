#pragma once

#include "backend/config/agent.h"
#include "backend/config/spec.h"

/* Fills `env` with the variables of a session that is launched from the environment `outside`. */
void environment_make(const struct spec *spec, const struct agent *agent,
                      const char *const *outside, struct strv *env);
