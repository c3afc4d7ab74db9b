/* Serves a sandbox's requests for signatures on a socket of its own. A tag becomes a question. */
#pragma once

#include "backend/base/js.h"

struct session;

/* Keeps the signing settings of a launch or restart request, for the next start. */
void signing_prepare(struct session *session, json_object *request);
/* If there are such settings: listens, and adds the socket's mount to the spec. */
bool signing_start(struct session *session, struct err *err);
/* The same for a sandbox that an earlier server started. A failure is logged. */
void signing_adopt(struct session *session);
/* Closes the socket and drops the requests, if there are any. */
void signing_stop(struct session *session);
