/* The allow-list: what each control character, escape sequence and control sequence does. */
#pragma once

#include <stdint.h>

#include "vt/gate.h"

void vt_control(struct vt *vt, uint8_t byte);
void vt_control_escape(struct vt *vt, uint8_t intermediate, uint8_t final);
void vt_control_csi(struct vt *vt, const struct vt_csi *csi, uint8_t final);

/* Names a control sequence in a switch. */
#define VT_CSI(leader, intermediate, final) ((leader) << 16 | (intermediate) << 8 | (final))
