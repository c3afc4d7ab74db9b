/* Routes the terminal's input to a dialog, an action or a pane. `cockpit` is a struct cockpit. */
#pragma once

#include <stddef.h>

#include "vt/input/event.h"

void input_key(void *cockpit, const struct vt_key *key);
void input_mouse(void *cockpit, const struct vt_mouse *mouse);
void input_focus(void *cockpit, bool focused);
void input_paste(void *cockpit, const char *text, size_t len);
