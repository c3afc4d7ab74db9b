/* Select Graphic Rendition, in both directions. */
#pragma once

#include "vt/buf.h"
#include "vt/gate.h"
#include "vt/style.h"

void vt_sgr(struct vt *vt, const struct vt_csi *csi);
/* Appends the parameters that give this style from any other, such as "0;1;31". */
void vt_sgr_describe(const struct vt_style *style, struct buf *out);
