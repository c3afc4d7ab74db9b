/* The panes that one cockpit shows, and the pace at which it is sent their pictures. */
#pragma once

#include "backend/server/client.h"
#include "backend/server/session.h"

struct view *view_new(void);
void view_free(struct view *view);

/* `panes` is an array of {session, cols, rows, fresh}; a fresh one is sent whole. */
void view_show(struct client *client, json_object *panes);
/* Shows nothing, so that other cockpits get its panes. */
void view_leave(struct client *client);
/* The pane takes this cockpit's size and colours, and its next change is sent at once. */
void view_typed(struct client *client, struct session *session);
void view_focus(struct client *client, struct session *session, bool focused);
/* The cockpit has painted the last batch. */
void view_ready(struct client *client);
void view_settle(struct client *client);

/* For every cockpit that shows the session: keeps its picture, which is about to be held. */
void views_keep_picture(struct session *session);
void views_forget(struct session *session);
