/* Settling each option, from the weakest source to the strongest. */
#pragma once

#include "backend/config/plan.h"

/* Reads the files into `plan`, whose agent and folder are known, and applies them and the flags. */
bool layers_apply(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err);
/* Once it is known whether there is a sandbox: adds the commands, and names what is left out. */
void layers_finish_devcontainer(struct plan *plan, struct buf *script);
