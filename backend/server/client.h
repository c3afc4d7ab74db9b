/* One connection to the server: a command, or a cockpit. */
#pragma once

#include "backend/proto/conn.h"
#include "backend/proto/version.h"
#include "backend/server/server.h"

struct session;

struct client {
    struct client *next;
    struct server *server;
    struct conn *conn;
    bool greeted;
    struct version version;
    bool warned; /* a cockpit has had the advice that every reply carries */
    uint64_t troubles_told;
    bool watching;    /* is sent the list of sessions, and their notices */
    bool subscribed;  /* is sent only the notices */
    bool shared_only; /* abx-web: it reaches a session only while that is shared */
    bool prompts;     /* can ask for a password, as a cockpit can */
    uint64_t list_version, list_at;
    size_t waiting; /* unanswered requests */
    struct view *view;
    json_object *layout; /* as it last told it */
    struct vt_outer colors;
};

/* Owns the socket `fd`. */
void client_accept(struct server *server, int fd);
/* Tells the reason on the socket `fd`, and closes it. */
void client_turn_away(int fd, const char *why);
/* Takes note of its "hello", and adds ours to `reply`. */
bool client_greet(struct client *client, json_object *hello, json_object *reply, struct err *err);
void client_free(struct client *client);

/* False while it has much left to read; what can be skipped or sent later then is. */
bool client_keeps_up(const struct client *client);
void client_send(struct client *client, json_object *message);
void client_reply(struct client *client, int64_t request, json_object *reply);
/* Takes over `event`, and adds the session to it. `client` may be NULL. */
void client_tell(struct client *client, const struct session *session, json_object *event);
/* Sends a cockpit what it lacks. */
void client_settle(struct client *client);
