/* Keeps a session's shield up for as long as its sandbox runs. It lives in the server. */
#pragma once

#include "backend/base/err.h"

struct session;
struct warden;

/* Before podman runs: makes the private git directories. */
bool warden_start(struct session *session, struct err *err);
/* For a session of an earlier server: catches up with all that happened in between. */
void warden_resume(struct session *session);
/* Waits until both sides are up to date, so that a script may rely on what a command has done. */
void warden_catch_up(struct session *session);
/* Once the sandbox has gone: takes a last look, and deletes what was staged. It may be repeated. */
void warden_finish(struct session *session);
/* Only lets go. NULL is allowed. */
void warden_free(struct warden *warden);
