/* The VT420's operations on rectangles, which libvterm lacks. */
#pragma once

#include "vt/gate.h"

/* DECCRA, DECFRA, DECERA or DECSERA, by the final byte: 'v', 'x', 'z' or '{'. */
void vt_rect_csi(struct vt *vt, const struct vt_csi *csi, char final);
