/* The server's end of a sandbox's proxy, which is a process of its own and outlives the server. */
#pragma once

#include "backend/server/session.h"

struct egress_events {
    /* Once for each start, never from inside it. `why` is NULL when the command may be started. */
    void (*ready)(void *context, const char *why);
};

/* Keeps the private part of a launch request, with the real keys, until egress_forget. */
void egress_prepare(struct session *session, json_object *request);
void egress_forget(struct session *session);
/* Owns `init`, a socket that is connected to abx-init. It replaces an earlier proxy. */
void egress_start(struct session *session, int init, const struct egress_events *events,
                  void *context);
/* Reconnects to the proxy that an earlier server started, if the session has one. */
void egress_adopt(struct session *session);
/* Asks it to complete its records and end. */
void egress_finish(struct session *session);
bool egress_is_running(const struct session *session);
/* Whether the command started only moments ago. */
bool egress_is_young(const struct session *session);
/* Leaves the process running. */
void egress_free(struct session *session);

/* Takes over `request`. Those who wait for WAIT_EGRESS hear once all that were sent are answered.
 */
bool egress_ask(struct session *session, json_object *request, struct err *err);
/* Puts the rules of the session's spec in force. */
bool egress_apply(struct session *session, struct err *err);

/* Adds "network" and "tokens", as "list --json" shows them. */
void egress_describe(const struct session *session, json_object *object);
/* The proxy's question with this id, or NULL. It is borrowed. */
json_object *egress_question(const struct session *session, int64_t id);
/* The hosts as they were last told, or NULL. It is borrowed. */
json_object *egress_hosts(const struct session *session);
