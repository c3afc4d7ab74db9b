#pragma once

#include "tui/cockpit/cockpit.h"

/* Merges what has changed of the panes and the chrome into the frame, and paints it. */
void render(struct cockpit *cockpit);
