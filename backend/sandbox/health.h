/* Whether this machine is fit to run sandboxes, and what to do where it is not. */
#pragma once

#include "backend/sandbox/facts.h"

enum health_grade {
    HEALTH_OK,
    HEALTH_WARN, /* sandboxes start, but something is weaker or slower */
    HEALTH_FAIL
};

/* Adds {check, status, detail, remedy} to `findings`. A good grade has no remedy. */
void health_add(json_object *findings, const char *check, enum health_grade grade,
                const char *remedy, const char *format, ...) PRINTF(5, 6);
/* Looks at the host. False when no container can start, and `facts` are then a guess. */
bool health_check_host(const struct paths *paths, struct facts *facts, json_object *findings);
/* Starts a sandbox as a launch would, and tries from inside what it must not allow. */
void health_prove(const struct paths *paths, const struct facts *facts, json_object *findings);
