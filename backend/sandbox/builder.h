/*
 * Runs "podman build" so that ending us ends it cleanly. Told to stop, podman leaves the RUN step
 * running and its working container behind. It clears both away when a step fails, so a process
 * that outlives us makes the step fail.
 */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

/* As child_run, with the progress on standard output. */
bool builder_run(const struct strv *argv, struct err *err);
