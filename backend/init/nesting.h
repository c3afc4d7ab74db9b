/*
 * A mount point can be renamed from a mount namespace that lacks that mount, which would undo the
 * protection of a project's files. Making one takes a user namespace, and podman allows those.
 */
#pragma once

#include "backend/base/err.h"

/* Keeps this process and all that it starts from making a user namespace, for good. */
bool nesting_forbid(struct err *err);
