/* The cockpit's side of its talk with the server. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* Fills the roster, and gives the reply that holds the last layout. NULL on failure. */
json_object *remote_watch(struct cockpit *cockpit, struct err *err);
void remote_send_colors(struct cockpit *cockpit);
/* Takes over a "launch" or "exec" request, and opens the session when the server has made it. */
void remote_start(struct cockpit *cockpit, json_object *request, enum opening where);
void remote_stop(struct cockpit *cockpit, uint32_t session);
/* Takes over `request`. A failure is shown in a dialog. */
void remote_ask(struct cockpit *cockpit, json_object *request);

void remote_key(struct cockpit *cockpit, uint32_t session, const struct vt_key *key);
void remote_input(struct cockpit *cockpit, enum proto_type type, uint32_t session,
                  const void *bytes, size_t len);
