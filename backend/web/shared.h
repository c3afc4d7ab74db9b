/* What the browser may know of the server's sessions. */
#pragma once

#include "backend/base/js.h"

/* A new array of those that are shared, with every mention of the others removed from them. */
json_object *shared_sessions(json_object *sessions);
/* These borrow from the array, and give NULL for none. */
json_object *shared_by_name(json_object *sessions, const char *name);
json_object *shared_by_id(json_object *sessions, uint32_t id);
