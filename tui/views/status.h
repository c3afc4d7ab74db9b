#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

/* The bottom row: the mode, a notice, or where the user is. Gives the cursor if it is typed in. */
struct vt_cursor status_draw(struct cockpit *cockpit, struct pen pen);
/* The keys that can follow the prefix, on a panel above it. Gives the panel's place. */
struct rect status_draw_hints(struct cockpit *cockpit, struct pen pen);
