/* A session's block rules: which engine enforces them, and changing them while it runs. */
#pragma once

#include "backend/server/session.h"

struct client;

struct blocking *blocking_new(struct session *session);
void blocking_free(struct blocking *blocking);

/* Before a start: fails if the spec demands an engine that is not to be had. */
bool blocking_plan(struct blocking *blocking, struct err *err);
/* Whether the command must be held back until life_guarded is called. */
bool blocking_is_pending(const struct blocking *blocking);
/* abx-init is up, and the guard that is pending can be started. */
void blocking_attach(struct blocking *blocking);
/* Appends the rules for abx-init's own filter, which are none if the guard alone has them. */
void blocking_filter_rules(const struct blocking *blocking, struct strv *rules);
/* The command runs: since just now, or since before this server. */
void blocking_started(struct blocking *blocking);
/* The session is ending. Denials that are on their way still count. */
void blocking_finish(struct blocking *blocking);

/* Serves "rules". With `*waits`, the answer comes through WAIT_RULES. */
bool blocking_edit(struct session *session, struct client *client, json_object *request,
                   bool *waits, struct err *err);
/* Serves "password". NULL declines. */
bool blocking_take_password(struct session *session, struct client *client, const char *password,
                            struct err *err);
/* The client is busy with another dialog, and is asked again shortly. */
void blocking_ask_later(struct session *session);
