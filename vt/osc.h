/* Operating System Commands: titles, links, notifications, status and the clipboard. */
#pragma once

#include <stdbool.h>

#include "vt/term.h"

enum {
    VT_STATUS_MAX = 4096,
    VT_NOTICE_MAX = 1024, /* of a notification's body; its title is limited like the window's */
};

/* `text` is cut up in place. A reply ends with the request's `terminator`. */
void vt_osc(struct vt *vt, char *text, const char *terminator);
/* What a program wrapped for tmux to pass on. Only the clipboard and notifications get through. */
void vt_osc_passthrough(struct vt *vt, char *text);
void vt_osc_stack_title(struct vt *vt, bool push);
