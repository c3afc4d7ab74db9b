/* Modes, the alternate screen, keyboard protocols and resets. */
#pragma once

#include <stdbool.h>

#include "vt/gate.h"

/* Numbered as in DECRPM. */
enum vt_mode_state {
    VT_MODE_UNKNOWN,
    VT_MODE_SET,
    VT_MODE_RESET,
    VT_MODE_ALWAYS_SET,
    VT_MODE_ALWAYS_RESET,
};

/* False when the sequence, named by VT_CSI, has nothing to do with modes. */
bool vt_mode_csi(struct vt *vt, const struct vt_csi *csi, int name);
enum vt_mode_state vt_mode_state(struct vt *vt, bool private, int number);

/* Also homes the cursor. */
void vt_mode_reset_margins(struct vt *vt);
void vt_mode_hard_reset(struct vt *vt);
