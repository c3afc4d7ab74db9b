/* The list of sessions at the left. */
#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

void sidebar_draw(const struct cockpit *cockpit, struct pen pen);
/* The session that is listed there, or 0. */
uint32_t sidebar_session_at(const struct cockpit *cockpit, int x, int y);
