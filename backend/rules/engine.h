/* Whether the BPF engine is to be had here, and how abx-guard is run. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

#define ENGINE_SYSTEM_GUARD "/usr/local/libexec/abx-tui/abx-guard"
#define ENGINE_PROMPT "[abx-tui wants the password]"

/* NULL, or why this build has no abx-guard. */
const char *engine_left_out(void);
/* The abx-guard that came with this program. The caller frees it. */
char *engine_own_guard(const struct paths *paths);
/* What can be told without root. Passing is no promise that the kernel takes the program. */
bool engine_check_kernel(struct err *err);
/*
 * Appends the command: for anyone but root, sudo and a guard that only root can change. With
 * `password`, sudo prints ENGINE_PROMPT and reads one from its input; without, it never asks.
 */
bool engine_command(const struct paths *paths, bool password, struct strv *argv, struct err *err);
/* The variables to run it with, which keep sudo's messages in English. */
void engine_environment(struct strv *env);
/* Whether this is what sudo says when it was not allowed to ask. */
bool engine_wants_password(const char *said);
/* Both checks. */
bool engine_is_plausible(const struct paths *paths, struct err *err);
