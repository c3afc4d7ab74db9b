/* A session's way from starting to gone. */
#pragma once

#include "backend/server/session.h"

struct life *life_new(struct session *session);
/* Leaves the session's processes running. */
void life_free(struct life *life);

/* Takes over `env`. A start that fails removes the session and tells its launcher why. */
void life_start(struct session *session, struct strv *env, unsigned umask);
/*
 * Ends what runs, and starts `spec` in the same pane. It takes over `spec` and `env`. If this start
 * fails, the session stays, as exited.
 */
bool life_restart(struct session *session, struct spec *spec, struct strv *env, unsigned umask,
                  struct err *err);
/* Reconnects to a session that an earlier server left running. */
void life_adopt(struct session *session);
bool life_is_adopting(const struct session *session);

/* For blocking.h and restraint.h. Its connection to abx-init, or NULL; and a new one, or -1. */
struct process *life_process(const struct session *session);
int life_connect(const struct session *session);
struct blocking *life_blocking(const struct session *session);
/* The block rules are ready for the command to start, or with `why` it must not. */
void life_guarded(struct session *session, const char *why);

void life_signal(struct session *session, int number);
/* Continues a suspended program. */
void life_resume(struct session *session);
/* Ends its processes and its container, and leaves it listed as exited for this reason. */
void life_abort(struct session *session, const char *reason);
/* The same, and then removes it. */
void life_stop(struct session *session);
bool life_is_stopped(const struct session *session);

/* Moves each ending session on as far as it can go. Only this frees sessions that are stopped. */
void life_settle(struct server *server);
