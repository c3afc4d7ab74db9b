/* What happens to sessions, told to cockpits and to "events" at a bounded rate. */
#pragma once

#include <stddef.h>

struct server;
struct session;

/* For a pane's events. `session` is a struct session. */
void notice_bell(void *session);
void notice_notify(void *session, const char *title, const char *body);
void notice_clipboard(void *session, const char *bytes, size_t len);

void notice_denied(struct session *session, const char *rule, const char *command_line);
void notice_removed(struct session *session);
/* Tells of each change of state since the last call, and runs the user's command for it. */
void notices_settle(struct server *server);
