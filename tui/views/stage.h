#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/views/draw.h"

/* What surrounds the panes: their titles and dividers, or a welcome when there are none. */
void stage_draw(struct cockpit *cockpit, struct pen pen);
/* Whether it draws over that pane's body, to say why it is stale. */
bool stage_covers(const struct cockpit *cockpit, const struct tile *tile);
