/* Shows what abx-protect reports of a session: its questions, its alarms and its warnings. */
#pragma once

#include "backend/server/session.h"

typedef bool held_answerer(struct session *session, uint32_t key, bool apply, struct err *err);

/* Both may be NULL, for a sandbox with nothing to report yet. */
void held_questions_follow(struct session *session, json_object *state, held_answerer *answerer);
/* Adds an alarm to the session's warnings, and notifies the user, unless it is there already. */
bool held_questions_warn(struct session *session, const char *text);
