#pragma once

#include "backend/sandbox/facts.h"

/*
 * Makes or pulls the image unless it is there, with progress on standard output. It waits for
 * podman, so the server runs it in a child.
 */
bool image_provide(const struct paths *paths, const struct facts *facts, const char *image,
                   struct err *err);
