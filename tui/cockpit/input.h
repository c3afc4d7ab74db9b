/* Routes the keyboard to a dialog, an action or a pane. `context` is a struct cockpit. */
#pragma once

#include <stddef.h>

#include "vt/input/event.h"

void input_key(void *context, const struct vt_key *key);
/* Takes keys that had to wait, as vt_key_write wrote them. */
void input_replay(void *context, const struct buf *keys);
void input_focus(void *context, bool focused);
void input_paste(void *context, const char *text, size_t len);
