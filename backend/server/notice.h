/* What happens to sessions, told to cockpits and to "events" at a bounded rate. */
#pragma once

#include <stddef.h>

struct server;
struct session;

/* For a pane's events. `context` is a struct session. */
void notice_bell(void *context);
void notice_notify(void *context, const char *title, const char *body);
void notice_clipboard(void *context, const char *bytes, size_t len);

/* Also adds it to the session's log. */
void notice_denied(struct session *session, const char *rule, const char *command_line);
/* A request to `host` held secrets that no earlier one did. */
void notice_finding(struct session *session, const char *kinds, const char *host,
                    const char *outcome);
/* A protection has become weaker. */
void notice_warning(struct session *session, const char *text);
void notice_removed(struct session *session);
/* Tells of each change of state since the last call, and runs the user's command for it. */
void notices_settle(struct server *server);
