/* The outer terminal's colours and cell size, as a message. */
#pragma once

#include "backend/base/js.h"
#include "vt/style.h"

void colors_write(const struct vt_outer *colors, json_object *message);
void colors_read(json_object *message, struct vt_outer *colors);
