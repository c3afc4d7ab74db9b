/* Asking podman about our containers, without waiting. */
#pragma once

#include "backend/base/child.h"
#include "backend/base/js.h"
#include "backend/base/paths.h"

typedef void container_done(void *context, const struct child_result *result);

/* Kills and removes it. One that is not there is a success. */
struct child *container_remove(uv_loop_t *loop, const struct paths *paths, const char *container,
                               container_done *done, void *context);
/* The output is podman's JSON, for this set of folders only. */
struct child *container_list(uv_loop_t *loop, const struct paths *paths, container_done *done,
                             void *context);
/* The session that an entry of that list belongs to, or 0. */
uint32_t container_session(json_object *entry);
