/* Input as a pane asked for it. Each appends to `out`: nothing, if the pane wants no such event. */
#pragma once

#include "vt/buf.h"
#include "vt/input/event.h"
#include "vt/modes.h"

void vt_encode_key(const struct vt_modes *modes, const struct vt_key *key, struct buf *out);
void vt_encode_mouse(const struct vt_modes *modes, const struct vt_mouse *mouse, struct buf *out);
void vt_encode_focus(const struct vt_modes *modes, bool focused, struct buf *out);
/* One whole paste. No content can end its own bracket. */
void vt_encode_paste(const struct vt_modes *modes, const char *text, size_t len, struct buf *out);
