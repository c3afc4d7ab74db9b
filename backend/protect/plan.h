/*
 * The part of protection that podman does: all that the host runs starts out read-only, and the
 * filter is mounted over that. It is the spec's "shield":
 *
 *   mounts        [{source, target}]  read-only, over or in place of the spec's own
 *   project_file  the settings that the launch was planned from, or null
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"
#include "backend/protect/scan.h"

/* In the session's folder "protect": abx-protect is running, or has something left to do. */
#define PROTECT_OPEN_FILE "open"

/* Looks at the spec's writable mounts. It changes nothing on the disk. */
void protect_scan(const struct paths *paths, const struct spec *spec, const char *project_file,
                  struct scan *scan);
/* Sets the spec's shield from that. */
bool protect_plan(const struct paths *paths, struct spec *spec, const char *project_file,
                  struct err *err);
/* Just before podman runs: a build can take minutes, in which a link may have come. */
bool protect_check_plan(const struct spec *spec, struct err *err);
