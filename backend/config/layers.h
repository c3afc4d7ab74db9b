/* Settling each option, from the weakest source to the strongest. */
#pragma once

#include "backend/config/plan.h"

/* Reads the files into `plan`, whose agent and folder are known, and applies them and the flags. */
bool layers_apply(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err);
