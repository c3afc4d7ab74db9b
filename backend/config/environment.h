#pragma once

#include "backend/config/plan.h"

/* Fills the plan's variables, and its record of where each key came from. */
bool environment_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
                      struct err *err);
/* All of ours but what describes our terminal: for a program of the user's own, in a pane. */
void environment_of_user(struct strv *env);
