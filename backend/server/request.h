#pragma once

#include "backend/server/client.h"

/* Answers one JSON request, now or later. `message` may be anything, or NULL. */
void request_serve(struct client *client, json_object *message);
