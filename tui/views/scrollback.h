#pragma once

#include "tui/cockpit/copy.h"

/* Draws copy mode in place of its pane, with the selection and matches. Gives its cursor. */
struct vt_cursor scrollback_draw(const struct cockpit *cockpit, struct frame *frame);
