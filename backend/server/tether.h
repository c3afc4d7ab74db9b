/*
 * A run on pipes lasts as long as the command that started it, which holds the pipes. That command
 * also holds a lock on the session's folder, by which a later server knows to wait for it.
 */
#pragma once

#include "backend/server/session.h"

/* Whether this piped session would come through the end of the server. */
bool tether_would_last(const struct session *session);
/* Makes `client` the one who hears of its end. */
bool tether_reclaim(struct session *session, struct client *client, struct err *err);
/* Whether its command is alive and has yet to reconnect, so that its exit code must be kept. */
bool tether_is_awaited(const struct session *session);
/* Stops those whose command has gone. */
void tethers_settle(struct server *server);
