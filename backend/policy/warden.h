/*
 * Keeps a session's shield up for as long as its sandbox runs. It lives in the server, and reads
 * what a sandbox wrote on another thread. The server is touched whenever that has ended.
 */
#pragma once

#include <stdint.h>

#include "backend/base/err.h"

struct session;
struct warden;

/* Before podman runs: makes the private git directories. */
bool warden_start(struct session *session, struct err *err);
/* For a session of an earlier server: catches up with all that happened in between. */
void warden_resume(struct session *session);
/* Begins to bring both sides up to date, so that a script may rely on what a command has done. */
uint64_t warden_catch_up(struct session *session);
/* `ticket` is what that returned. With 0, whether it has looked at all. */
bool warden_has_caught_up(const struct session *session, uint64_t ticket);
/* It may hold one of git's locks, so the server should not end. */
bool warden_is_busy(const struct session *session);
/* Once the sandbox has gone: takes a last look, and deletes what was staged. True when done. */
bool warden_finish(struct session *session);
/* Only lets go. NULL is allowed. */
void warden_free(struct warden *warden);
