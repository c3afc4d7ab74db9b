/* An image that needs no registry: the host's static busybox and a few files. */
#pragma once

#include "backend/sandbox/facts.h"

/* The tag counts changes to what goes in. */
#define BUSYBOX_IMAGE "localhost/abx-tui/busybox:1"

bool busybox_make_image(const struct paths *paths, const struct facts *facts, struct err *err);
