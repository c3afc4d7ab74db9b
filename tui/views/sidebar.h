#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

/* The list of sessions at the left, by project. */
void sidebar_draw(struct cockpit *cockpit, struct pen pen);
