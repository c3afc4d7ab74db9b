/* Wrapping the same text at another width. */
#pragma once

#include "vt/state.h"

/*
 * Gives both screens a new size and moves the cursors with their text. Of history, only the part
 * that could come back on screen is rewrapped; vt_reflow_history does the rest when it is read.
 */
void vt_reflow_screens(struct vt *vt, int cols, int rows);
void vt_reflow_history(struct vt *vt);
