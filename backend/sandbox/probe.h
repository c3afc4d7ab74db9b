/* Finding out what podman can do here. These wait for podman, so the server runs them in a child.
 */
#pragma once

#include "backend/sandbox/facts.h"

/* The stored facts, or else those from starting trial containers, which need no image. */
bool probe_host(const struct paths *paths, struct facts *facts, struct err *err);
/* The stored facts, or else what podman says of itself. This starts no container. */
bool probe_ask(const struct paths *paths, struct facts *facts, struct err *err);
/* The stored facts, or else the best guess that starts nothing. */
void probe_guess(const struct paths *paths, struct facts *facts);
/* Brings the copy of abx-init that sandboxes mount up to date. This one is quick. */
bool probe_copy_init(const struct paths *paths, struct err *err);
