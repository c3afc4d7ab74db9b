#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

/* What surrounds the panes: their titles and dividers, or a welcome when there are none. */
void stage_draw(struct cockpit *cockpit, struct pen pen);
