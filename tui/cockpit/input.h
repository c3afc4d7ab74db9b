/* Routes the keyboard to a dialog, an action or a pane. `cockpit` is a struct cockpit. */
#pragma once

#include <stddef.h>

#include "vt/input/event.h"

void input_key(void *cockpit, const struct vt_key *key);
/* Takes keys that had to wait, as vt_key_write wrote them. */
void input_replay(void *cockpit, const struct buf *keys);
void input_focus(void *cockpit, bool focused);
void input_paste(void *cockpit, const char *text, size_t len);
