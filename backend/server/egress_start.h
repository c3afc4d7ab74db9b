/* What a proxy and its sandbox are given at the start. `launch` is a request's "proxy". */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

json_object *egress_start_request(const struct paths *paths, const struct spec *spec,
                                  json_object *launch);
/* For one item of the spec's forwards. */
json_object *egress_forward_request(const char *forward);
/* Writes the session's CA, and the bundle of it and the host's roots, into `folder`. */
bool egress_stage_trust(const char *folder, const char *ca, json_object *launch, struct err *err);

/*
 * Stores at `path` what another proxy could be started from, if `launch` holds no secret. Otherwise
 * it leaves no file there.
 */
void egress_store_launch(const char *path, json_object *launch);
/* NULL if there is none. */
json_object *egress_load_launch(const char *path);

/* The proxy's map of placeholders, which is stored as the control protocol has it. */
bool egress_store_redactions(const char *path, json_object *redactions, struct err *err);
/* Adds it to a "start" request, if there is one. */
bool egress_load_redactions(const char *path, json_object *request, struct err *err);
