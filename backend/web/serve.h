/* Listens on the loopback until a signal ends it. */
#pragma once

#include "backend/base/paths.h"

/* The texts are as the user typed them. `program` is abx-web's own path. */
bool serve_run(const struct paths *paths, const char *program, const char *address,
               const char *port, const char *origin, struct err *err);
