/* The view that a cockpit last had, kept for the next one. The server does not look inside it. */
#pragma once

#include <uv.h>

#include "backend/base/js.h"
#include "backend/base/paths.h"

struct layout_store *layout_store_new(uv_loop_t *loop, const struct paths *paths);
/* Writes what is not yet written, and waits until the scribe has finished all its work. */
void layout_store_free(struct layout_store *store);
/* Borrowed; NULL when there is none. */
json_object *layout_store_get(const struct layout_store *store);
void layout_store_set(struct layout_store *store, json_object *layout);
