/*
 * The server's side of workspaces: their figures, who overlaps with whom, and a listed session for
 * each one whose own has stopped. All git work is done by children.
 */
#pragma once

#include "backend/server/session.h"

struct desk *desk_new(struct server *server);
void desk_free(struct desk *desk);
/* Once the stored sessions are loaded. */
void desk_load(struct desk *desk);
void desk_settle(struct desk *desk);

/*
 * Whether a stopped session may go now. If not, the server is touched when it may. After a start
 * that `failed`, its workspace goes with it.
 */
bool desk_release(struct session *session, bool failed);
/*
 * Asks for new figures, and is true if WAIT_MEASURED will be answered. For a session that has
 * exited the last ones stand, unless `always`.
 */
bool desk_measure(struct session *session, bool always);
/* Adds "workspace" to what "list" shows. */
void desk_describe(const struct session *session, json_object *object);
/* Whether the session is only there to list the work of one that has stopped. */
bool desk_is_keeper(const struct session *session);
