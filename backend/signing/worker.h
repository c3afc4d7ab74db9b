/* "abx-tui server sign": the child that checks and signs one request, so the server never waits. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

/* A descriptor for the child's standard input, or -1. `workspace` is an id, or NULL. */
int signing_worker_input(json_object *settings, const char *workspace, const char *scratch,
                         const struct buf *payload);
/* Reads that input, and prints the signature. */
bool signing_worker_run(const struct paths *paths, struct err *err);
