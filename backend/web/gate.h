/* Who a request is from, by its headers alone. */
#pragma once

#include "backend/base/strv.h"
#include "backend/egress/http.h"
#include "backend/web/token.h"

#define GATE_HEADER "X-Abx-Web"
/* A page cannot add a header to a WebSocket, so there its key is a subprotocol, beside this one. */
#define GATE_PROTOCOL "abx-tui.1"

enum access {
    ACCESS_NONE,
    ACCESS_COOKIE, /* without its key: another port of this host may have been sent it */
    ACCESS_FULL
};

struct gate {
    struct token token;
    struct strv hosts; /* HOST:PORT, the bound one first */
    char *origin;      /* that of a tunnel or a reverse proxy, or NULL */
    char *revoked;     /* the folder of revoked.h */
    char cookie_name[32];
};

/* `origin` is as the user typed it, or "". Free it whatever the result. */
bool gate_init(struct gate *gate, const char *host, unsigned port, const char *origin,
               const char *state_folder, struct err *err);
void gate_free(struct gate *gate);

/* Fails if the request is addressed to another name, or comes from another origin's page. */
bool gate_check_source(const struct gate *gate, const struct http *http, struct err *err);
/* Whether a browser says that another origin caused it, which a mere link does too. */
bool gate_is_foreign(const struct http *http);
enum access gate_access(const struct gate *gate, const struct http *http);
/* The pass whose cookie the request has, so that a browser has one to revoke; or else a new one. */
bool gate_sign_in(const struct gate *gate, const struct http *http, struct pass *pass,
                  struct err *err);
/* Revokes the pass that the request has both halves of, if any. */
bool gate_sign_out(const struct gate *gate, const struct http *http, struct err *err);
/* Appends the header that sets the cookie, or for NULL removes it. */
void gate_set_cookie(const struct gate *gate, const struct http *http, const struct pass *pass,
                     struct buf *headers);
