/* The user's clipboard, and their editor. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* By OSC 52, which crosses SSH, and also by the desktop's own tool where there is one. */
void clipboard_copy(struct cockpit *cockpit, const char *text, size_t len);
/* Sends the image on the desktop's clipboard to the session. */
void clipboard_paste_image(struct cockpit *cockpit, const struct entry *entry);
/* Opens the session's history in $VISUAL or $EDITOR, in a tab of its own. */
void clipboard_edit_history(struct cockpit *cockpit, const struct entry *entry);
