/* The server's end of abx-protect, which keeps a sandbox from planting what the host later runs. */
#pragma once

#include "backend/server/session.h"

/* Whether a launch of this session needs one. */
bool protection_is_needed(const struct session *session);
/*
 * Starts one for a sandbox that is about to come up, in place of any earlier. `ready` is called
 * once, never from in here, with NULL when the command may start.
 */
void protection_start(struct session *session, void (*ready)(void *context, const char *why),
                      void *context);
/* For a session of an earlier server, running or not: reconnects, or starts another. */
void protection_adopt(struct session *session);
/* Whether it has yet to say how things stand, after either. */
bool protection_is_connecting(const struct session *session);
/* Has it look at all that has happened, so that a script may rely on mounts and questions. */
uint64_t protection_catch_up(struct session *session);
/* `ticket` is what that returned. */
bool protection_has_caught_up(const struct session *session, uint64_t ticket);
/* Once the sandbox has gone: has it take a last look. True when it has. Its questions stay. */
bool protection_finish(struct session *session);
/* Whether an answer is still being carried out. Those who wait for WAIT_HELD hear how it went. */
bool protection_is_answering(const struct session *session);
/* Leaves the process running while its sandbox does. */
void protection_free(struct session *session);
