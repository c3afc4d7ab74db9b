/* A sandbox's mounts, and where a path of the host is inside. These are pure functions. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"
#include "backend/proto/protect.h"

/* Whether the host runs what the sandbox writes there. An agent's state and a workspace are not. */
bool mount_needs_protection(const struct paths *paths, const struct mount *mount);
bool mounts_need_protection(const struct paths *paths, const struct spec *spec);
/* Appends each place at which the sandbox could write `path`. */
void mounts_writable_targets(const struct paths *paths, const struct spec *spec, const char *path,
                             struct strv *targets);
/* Each gives NULL if no mount shows the path. The caller frees it. */
char *mounts_to_sandbox(const struct spec *spec, const char *path);
char *mounts_to_host(const struct spec *spec, const char *target);
