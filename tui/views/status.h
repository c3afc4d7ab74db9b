#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

/* The bottom row: the keys after the prefix, or a notice, or where the user is. */
void status_draw(const struct cockpit *cockpit, struct pen pen);
