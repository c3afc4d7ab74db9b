#pragma once

#include "backend/server/client.h"

/* Encodes one input frame as its pane asked, and queues it. A refusal is sent back as an event. */
void input_serve(struct client *client, uint8_t type, struct reader *payload);
