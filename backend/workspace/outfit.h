/* A workspace's part in planning a launch. It writes nothing: the server has the checkout made. */
#pragma once

#include "backend/config/plan.h"

/* Before the mounts: picks the workspace, and appends the set-up command to `script`. */
bool outfit_choose(const struct paths *paths, const struct wish *wish, struct plan *plan,
                   struct buf *script, struct err *err);
/* After them: puts the checkout in the project's place. */
bool outfit_mount(const struct paths *paths, struct plan *plan, struct err *err);
