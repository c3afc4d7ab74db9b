#pragma once

#include "vt/input/event.h"

/* Routes it to a dialog, the chrome, a divider, a selection or a pane. `context` is a struct
 * cockpit. */
void mouse_event(void *context, const struct vt_mouse *mouse);
