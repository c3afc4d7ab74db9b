/* The cockpit's side of its talk with the servers. A session's id says which server is meant. */
#pragma once

#include "tui/cockpit/hosts.h"

/* What a server sends unasked. */
void remote_event(struct host *host, const char *name, json_object *message);
void remote_frame(struct host *host, uint8_t type, struct reader *payload);

void remote_send_colors(struct host *host);
/* A request about that session, for its own host. */
json_object *remote_request(const char *op, uint64_t session);
/* As host_send, to the host of the session. */
void remote_send(struct cockpit *cockpit, uint64_t session, json_object *request,
                 link_answer *answer, void *context);
/* The same, but only a failure is of interest, and it is shown. */
void remote_ask(struct cockpit *cockpit, uint64_t session, json_object *request);
/* In a dialog, unless one is open or the host is a far one, which must not take the keyboard. */
void remote_show_failure(struct host *host, const char *title, const char *text);
void remote_stop(struct cockpit *cockpit, uint64_t session);

/* These say so, and return false, when it is dropped. */
bool remote_key(struct cockpit *cockpit, uint64_t session, const struct vt_key *key);
bool remote_input(struct cockpit *cockpit, enum proto_type type, uint64_t session,
                  const void *bytes, size_t len);
