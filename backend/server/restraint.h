/* What abx-init enforces besides block rules: commands that ask first, and where writes may go. */
#pragma once

#include "backend/server/session.h"

/* Puts a held command to the user. False when abx-init claims more than it can hold. */
bool restraint_ask(struct session *session, uint32_t id, const char *rule,
                   const char *command_line);
/* Appends what Landlock is to leave writable in the sandbox. */
void restraint_list_writable(const struct spec *spec, struct strv *paths);
/* Adds "landlock" to the session's protections. */
void restraint_describe(struct session *session);
