/* The folders of a sandbox that the user and the files ask for. */
#pragma once

#include "backend/config/plan.h"

bool mounts_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct err *err);
/* Whether anything is mounted under CONF_MOUNT_ROOT. */
bool mounts_has_extra(const struct spec *spec);
