/* Stand-in keys: where a request carries credentials, and what becomes of them. */
#pragma once

#include "backend/base/js.h"
#include "backend/egress/host.h"

struct key {
    char host[HOST_NAME_SIZE]; /* a rule, or an address */
    char *variable, *stand_in, *value;
    struct strv spellings; /* in which a host may send the value back */
};

struct keys {
    struct key *items;
    size_t len;
};

/* One request. All zeros but for the first two. */
struct swap {
    const struct keys *keys;
    const char *host;
    const struct key *used; /* the last one that was put in */
    const char *foreign;    /* a static phrase, if a credential of someone else's was seen */
    struct strv secrets;    /* what the reply must not hold */
};

/* Free them whatever the result. */
bool keys_read(json_object *list, struct keys *keys, struct err *err);
void keys_free(struct keys *keys);
/* The first for that host, or NULL. */
const struct key *keys_find(const struct keys *keys, const char *host);

void swap_begin(struct swap *swap, const struct keys *keys, const char *host);
/* Each appends what is to be sent in place of its text. */
void swap_header(struct swap *swap, const char *name, const char *value, struct buf *out);
void swap_path(struct swap *swap, const char *path, struct buf *out);
void swap_free(struct swap *swap);

/* Appends the path's query, less the parameters that carry the request's own credential. */
void keys_strip_query(const char *path, struct buf *out);
