/* What the server says and refuses when a client, or the installation, is of another release. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"
#include "backend/proto/version.h"

/* What to tell a client of this version, or NULL. The caller frees it. */
char *mismatch_advice(const struct version *client);
/* With no protocol in common, only what "list", "stop" and "server" need is served. */
bool mismatch_allows(const struct version *client, const char *operation, struct err *err);
/* Adds a warning to `spec` for the settings in `given` that only a later release knows. */
void mismatch_warn_unknown(json_object *given, struct spec *spec);
/* Whether the programs that a launch needs are still where they were. */
bool mismatch_check_installed(const struct paths *paths, struct err *err);
/* Adds to the "error" of a failed start that an upgrade may be the cause, if there was one. */
void mismatch_explain(const struct paths *paths, json_object *event);
/* Whether another file has taken the place of the running program, or none. */
bool mismatch_is_replaced(const struct paths *paths);
