/* The outer terminal's colours and cell size, as a message. */
#pragma once

#include "backend/base/js.h"
#include "vt/style.h"

/* What a pane has until some terminal tells its own: light on black, with xterm's palette. */
void colors_assume(struct vt_outer *colors);
void colors_write(const struct vt_outer *colors, json_object *message);
void colors_read(json_object *message, struct vt_outer *colors);
