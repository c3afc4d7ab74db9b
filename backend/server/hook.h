/* The user's command for changes of state: "on_state" in config.yaml. */
#pragma once

#include "backend/base/js.h"
#include "backend/server/server.h"

struct hooks *hooks_new(struct server *server);
void hooks_free(struct hooks *hooks);
/* Runs it for this "state" event, after those before it. */
void hooks_run(struct hooks *hooks, json_object *event);
