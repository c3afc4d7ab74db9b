/* The dialogs of block rules, besides the page on which they are edited. */
#pragma once

#include "tui/dialogs/dialog.h"

void dialog_open_denials(struct cockpit *cockpit, const struct entry *entry);
/* For the server's event "password". */
void dialog_open_password(struct host *host, json_object *event);
/* Has the server ask again in a while. */
void dialog_defer_password(struct host *host, json_object *event);
/* For the key: opens the prompt that a far host has waiting. */
void dialog_open_waiting_password(struct cockpit *cockpit);
