/* Tells what documentation puts in a secret's place from a secret. */
#pragma once

#include "backend/egress/inspect/shapes.h"

/* For text that has this shape. */
bool examples_match(const struct shape *shape, const char *text, size_t len);
