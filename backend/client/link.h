/* A client's connection to the server, which it starts if need be. */
#pragma once

#include "backend/base/paths.h"
#include "backend/proto/conn.h"
#include "backend/proto/proto.h"

struct link;

/* Each is optional. */
struct link_events {
    void (*event)(void *context, const char *name, json_object *message);
    void (*frame)(void *context, uint8_t type, struct reader *payload);
    /* The server has gone. Requests that were not answered never will be. */
    void (*lost)(void *context);
};

typedef void link_answer(void *context, json_object *reply);

/* Whether a server runs, or one has crashed and left its socket. */
bool link_has_server(const struct paths *paths);
/* `loop` and `paths` must outlive it. */
struct link *link_open(uv_loop_t *loop, const struct paths *paths, struct err *err);
/* The same over a connected socket, which it owns. */
struct link *link_adopt(uv_loop_t *loop, const struct paths *paths, int fd, struct err *err);
/* A socket that is connected to the server, for a caller that speaks for itself. -1 on failure. */
int link_connect(const struct paths *paths, struct err *err);
/* Replaces a lost link to this machine's server. The new one has the same listener. */
bool link_reopen(struct link **link, struct err *err);
/* Safe inside an event. NULL is allowed. */
void link_close(struct link *link);
void link_listen(struct link *link, const struct link_events *events, void *context);
bool link_alive(const struct link *link);
/* Why it is no longer alive, as a clean sentence. */
const char *link_why(const struct link *link);
/* What the server, in its last reply, wanted the user to know. */
const struct strv *link_advice(const struct link *link);
struct conn *link_conn(const struct link *link);

/* These take over `request`. With no `answer`, the server sends no reply. */
void link_send(struct link *link, json_object *request, link_answer *answer, void *context);
/* No answer will be given to `context`, which is about to go. */
void link_forget(struct link *link, const void *context);
/* Turns the loop until the reply comes, and gives it to the caller. NULL for an error. */
json_object *link_call(struct link *link, json_object *request, struct err *err);
/* False, and the reason, if the reply is an error. */
bool link_check(json_object *reply, struct err *err);
/* Turns the loop once. Fails if the server has gone or the time has run out. */
bool link_turn(struct link *link, struct err *err);
/* After this long link_turn fails. */
void link_set_timeout(struct link *link, uint64_t milliseconds);
/* The text that came before the last reply. An `answer` that asked for it must clear it. */
struct buf *link_text(struct link *link);

/* One input frame. */
void link_input(struct link *link, enum proto_type type, uint32_t session, const void *bytes,
                size_t len);
/* A request about the session with this id. */
json_object *link_request(const char *op, uint32_t session);

/* What a link to another machine runs through: backend/remote/dial.h. */
struct link_carrier {
    /* Sees each frame first, and its message if it is JSON. False drops it. */
    bool (*admit)(struct link_carrier *carrier, uint8_t type, struct reader payload,
                  json_object *message);
    /* The stream has ended. It calls link_lose once it knows why. */
    void (*ended)(struct link_carrier *carrier);
    void (*release)(struct link_carrier *carrier);
    /* Whether a message is small enough to be parsed. */
    bool (*fits)(const void *json, size_t len);
    size_t text_max;
};

/* As link_adopt, but it does not greet the server yet. */
struct link *link_carried(uv_loop_t *loop, const struct paths *paths, int fd,
                          struct link_carrier *carrier, struct err *err);
void link_greet(struct link *link);
/* NULL for a link to this machine's server. */
struct link_carrier *link_carrier(const struct link *link);
/* Tells its owner, who may close it, that it is lost. Nothing more is read. */
void link_lose(struct link *link, const char *why);
