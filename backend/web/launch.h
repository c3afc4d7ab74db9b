/* From the fields of a request to a running session, by the way that every launch takes. It blocks.
 */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

/* The session's name, which the caller frees; or NULL, and the HTTP `status` that fits. */
char *launch_run(const struct paths *paths, const struct strv *roots, json_object *fields,
                 int *status, struct err *err);
