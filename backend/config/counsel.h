/*
 * What the session form needs from the machine that a session runs on: its agents, folders, files
 * and keys. It is JSON in and out, so that one form serves this machine and those behind ssh.
 *
 * A request is {"op": "counsel", "ask": ..., ...}:
 *   home     gives "home"
 *   opening  takes "earlier", if there is one; gives what a form is first filled with
 *   preview  takes a form, and perhaps a path to "complete"; gives what the form shows
 *   launch   takes a form, "size", "settled" and "keys"; is forwarded, or gives a "question"
 *   save     takes a form and "profile"; gives "path"
 *   shell    takes "session" and "size"; is forwarded
 * A launch fails with "needs_host" if the policy requires a sandbox and there is none.
 * A form is "wish", as order.h has it but with "prompt" and "mounts" ([{path, name, read_only}]),
 * and for a session that exists "earlier", its "inspect" reply.
 */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

/* For a request to another machine: the policy here as it is now, with that of `dir` unless NULL.
 */
bool counsel_add_policy(const struct paths *paths, const char *dir, json_object *request,
                        struct err *err);
/*
 * Gives a reply, which has "error" if it failed. Or it gives NULL and sets `*forward` to a request
 * for this machine's server, whose reply is the answer. That may hold keys. A launch can block.
 */
json_object *counsel_answer(const struct paths *paths, json_object *request, json_object **forward);
