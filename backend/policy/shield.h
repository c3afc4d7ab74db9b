/*
 * How a sandbox is kept from planting what the host later runs. The shield is part of the spec:
 *
 *   mounts   [{source | git, target, read_only}]  over, or in place of, the spec's own; "git" is
 *                                                 the number of a private git directory
 *   gits     [{path, id_len, shared: [NAME]}]     the real ones, and the folders mounted from them
 *   watched  [{path, targets: [PATH], existed}]   what is raised if it appears or is replaced
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

/* Looks at the spec's writable mounts, and sets its shield. It changes nothing on the disk. */
bool shield_plan(const struct paths *paths, struct spec *spec, const char *project_file,
                 struct err *err);
/* Where a session's private git directories and their records are. The caller frees these. */
char *shield_folder(const struct paths *paths, uint32_t id);
char *shield_git_folder(const char *folder, size_t number);
/* The file in that folder to which podman writes abx-init's process id. */
#define SHIELD_PID_FILE "pid"
