#pragma once

#include "backend/config/plan.h"

/* Fills the plan's variables, and its record of where each key came from. */
bool environment_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
                      struct err *err);
