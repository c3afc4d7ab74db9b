/* Ends a sandbox of an earlier release that has a private git directory, and has it handed over. */
#pragma once

#include "backend/server/session.h"

/* For a session of an earlier server. Until it is done, "list" has protections.handover.pending. */
void handover_adopt(struct session *session);
/* Ends the sandbox if that is due. Its screen and any exit of its own must have been taken up. */
void handover_end_sandbox(struct session *session);
/* Once the sandbox has gone. True when nothing is left to hand over. */
bool handover_finish(struct session *session);
/* Leaves a handover that is under way to the next server. */
void handover_abandon(const struct session *session);
/* At a restart: repeats the notices that are in the `protections` from before. */
void handover_repeat_notices(struct session *session, json_object *protections);
/* Moves the folder out of the session's, if it is still there. The caller frees the new path. */
char *handover_set_aside(const struct session *session);
