/* Changing the limits of a running sandbox, through "podman update". */
#pragma once

#include "backend/sandbox/facts.h"
#include "backend/server/session.h"

/* Adds to a session's protections which of its limits can change while it runs. */
void adjust_describe(json_object *protections);
/* `changes` maps cpus, memory or pids to text. WAIT_ADJUSTED tells how it went. */
bool adjust_start(struct session *session, json_object *changes, json_object *wish,
                  struct err *err);
/* NULL is allowed. */
void adjust_abandon(struct adjustment *adjustment);
