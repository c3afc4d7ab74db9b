/* The user's say over where a running sandbox goes: the proxy's questions, and edits of the rules.
 */
#pragma once

#include "backend/server/session.h"

/* Mirrors the proxy's list of questions in the session's own. NULL drops them. */
void consent_follow(struct session *session, json_object *questions);
/* Asks, once for each project, whether to allow its package managers. */
void consent_offer_presets(struct session *session);

/*
 * Carries out a "network" request: "allow", "deny", "forget" and "presets" (lists), "always",
 * "policy", "forward" and "unforward". With none of these it only fetches the hosts.
 * `waits` tells whether the proxy was asked, and so WAIT_EGRESS will come.
 */
bool consent_edit(struct session *session, json_object *request, bool *waits, struct err *err);
/* Adds the rules in force, and the hosts. */
void consent_describe(const struct session *session, json_object *reply);
/* Takes the proxy's last two lists of forwards, so that a restart has those that it has now. */
void consent_follow_forwards(struct session *session, json_object *before, json_object *now);
