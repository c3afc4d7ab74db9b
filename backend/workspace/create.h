#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

/*
 * Makes the checkout that the spec names, unless it is there. `session` is the session's record,
 * which is kept with it. Progress goes to standard output. After a failure, discard what is left.
 */
bool workspace_create(const struct paths *paths, const struct spec *spec, json_object *session,
                      struct err *err);
