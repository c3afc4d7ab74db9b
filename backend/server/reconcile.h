/* Compares the sessions with podman's containers, in the background. */
#pragma once

#include "backend/server/server.h"

struct reconciler *reconciler_new(struct server *server);
void reconciler_free(struct reconciler *reconciler);
/*
 * A session whose container is gone becomes exited, and a container without a session is removed.
 * It runs at most every few seconds and only when asked, so an idle server sleeps.
 */
void reconcile(struct reconciler *reconciler);
/*
 * podman has failed, so it is asked again, ever less often, until no container is left over.
 * Clients are told `trouble`, unless it is NULL, for that long.
 */
void reconcile_later(struct reconciler *reconciler, const char *trouble);
