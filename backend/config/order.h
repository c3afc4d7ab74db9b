/*
 * A wish in a form that lasts: JSON with absolute paths. The server keeps it with the session, so
 * that any client can edit it and plan the session again, with the keys read anew.
 */
#pragma once

#include "backend/config/plan.h"

/* `wish` must have been planned, as `plan`. */
json_object *order_of(const struct paths *paths, const struct wish *wish, const struct plan *plan);
/* The wish borrows from `order`. Its purpose is left alone. */
void order_wish(json_object *order, struct wish *wish);
/* NAME=PATH[:ro]. The caller frees it. */
char *order_dir(const char *name, const char *path, bool read_only);

/*
 * The request that carries out a plan, with the agent's status rules and its arguments for a first
 * prompt and for its conversation. `earlier` is the "inspect" reply of a session that it restarts,
 * or NULL. The result is NULL on failure.
 */
json_object *order_request(const struct paths *paths, const struct wish *wish, struct plan *plan,
                           json_object *earlier, struct err *err);
/* Appends the keys that the session of this "inspect" reply had, and that are not to be had now. */
void order_missing_keys(const struct paths *paths, json_object *earlier, struct strv *names);
/* Appends the folders of recent launches, the latest first. */
void order_recent_folders(const struct paths *paths, struct strv *folders);
