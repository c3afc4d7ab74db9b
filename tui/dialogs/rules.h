/* The dialogs of block rules, besides the page on which they are edited. */
#pragma once

#include "tui/dialogs/dialog.h"

void dialog_open_denials(struct cockpit *cockpit, const struct entry *entry);
/* For the server's event "password". */
void dialog_open_password(struct cockpit *cockpit, json_object *event);
