/*
 * The open questions about protected paths that are on the host already. They are kept in the state
 * folder, so they outlast a session, and an answer counts for every sandbox of the project.
 */
#pragma once

#include "backend/protect/held.h"

/* What a question is about: for a submodule, only its ".git". The caller frees it. */
char *unanswered_path(const struct guard *guard);
/* These set and clear `asking`. With `kept`, the user has agreed to what is there. */
void unanswered_add(const struct held *held, struct guard *guard);
void unanswered_remove(const struct held *held, struct guard *guard, bool kept);
/* Tells the guards what other processes have asked, and what the user has kept. */
void unanswered_load(struct held *held);
