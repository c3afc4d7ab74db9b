/* One connection: a request and its reply, or a WebSocket. */
#pragma once

#include "backend/base/js.h"
#include "backend/web/web.h"

enum peer_phase {
    PEER_HEAD,
    PEER_BODY,
    PEER_WAITING, /* for the server, or for a child */
    PEER_SOCKET,
    PEER_CLOSING
};

struct peer {
    struct peer *next;
    struct web *web;
    struct stream *stream;
    enum peer_phase phase;
    struct timer *deadline, *wake;

    /* The request. */
    struct http http;
    struct buf body;
    size_t body_max;
    char *path;        /* without the query */
    const char *query; /* still encoded; "" for none */
    enum access access;
    const struct route *route;
    char *name;           /* of the session in the path */
    json_object *message; /* the body, if it is JSON */

    /* What works on it. All of it goes with the peer. */
    struct buf headers; /* for the reply */
    struct link *link;
    struct child *child;
    struct timer *patience;
    size_t unanswered;
    struct channel *channel;
    struct feed *feed;
};

/* Owns `fd`. */
void peer_accept(struct web *web, int fd);
void peer_free(struct peer *peer);

/* None of these frees the peer at once. */
void peer_reply(struct peer *peer, int status, const char *type, const void *body, size_t len);
/* `body` stays the caller's. */
void peer_reply_json(struct peer *peer, int status, json_object *body);
/* Replies {"error": TEXT}, and returns false. */
bool peer_refuse(struct peer *peer, int status, const char *format, ...) PRINTF(3, 4);
/* Sends what has been written to the stream, and then ends the connection. */
void peer_close(struct peer *peer);
/* Ends it if its sign-in has been revoked, or has expired, since it was let in. */
void peer_review(struct peer *peer);
/* Sends what has been written to the stream. */
void peer_wake(struct peer *peer);

/* The decoded value, or NULL. The caller frees it. */
char *peer_query(const struct peer *peer, const char *name);
