/* What is set aside of a session whose saved state is damaged, or has brought a server down. */
#pragma once

#include "backend/server/session.h"

/* How far the faults that are noted in a folder have gone. */
enum fault_level aside_level(const char *folder);
/* Takes up the session's faults. Returns the cure that is still to be applied, if any. */
enum fault_level aside_load(struct session *session);
/* That cure has been applied. */
void aside_done(struct session *session);
/* It has been restarted, and begins with no faults. */
void aside_pardon(struct session *session);
/* Logs it, and adds it to the session's warnings. */
void aside_tell(struct session *session, const char *text);

/* Lists a session whose record cannot be used, so that it can be stopped. Its files stay. */
void aside_add_stand_in(struct server *server, uint32_t id, const char *why);
bool aside_is_stand_in(const struct session *session);
/* A stand-in's settings are made up, so it refuses every operation that would act on them. */
bool aside_allows(const struct session *session, const char *operation, struct err *err);
/* Has abx-init end and forget the session's processes, with no wait for it. */
void aside_release(const struct session *session);
