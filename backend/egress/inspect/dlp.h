/* Data-loss prevention: finds secrets in a request, and makes a copy without them. No I/O. */
#pragma once

#include "backend/egress/inspect/secret_map.h"

enum {
    DLP_BODY_MAX = 64 << 20, /* as sent, and again once decoded */
    DLP_DETAIL_SIZE = 256,
};

enum dlp_outcome {
    DLP_CLEAN,
    DLP_FOUND,
    DLP_OPAQUE, /* it cannot be inspected, and so must not pass as clean */
};

/* A whole request body, or a whole WebSocket message. */
struct dlp_body {
    const char *type, *encoding; /* Content-Type and Content-Encoding; NULL for none */
    const char *bytes;
    size_t len;
};

struct dlp_result {
    enum dlp_outcome outcome;
    unsigned count;               /* of secrets; one that recurs counts each time */
    unsigned fresh;               /* how many of them no earlier body has had */
    char detail[DLP_DETAIL_SIZE]; /* their kinds, or why it is opaque; never a secret */
    char fresh_kinds[DLP_DETAIL_SIZE];
    bool has_checksum; /* it holds a secret, and a checksum of itself */
    /*
     * The body decoded and redacted, to be sent with no Content-Encoding. It is empty when the
     * body is opaque, or is clean and was not encoded.
     */
    struct buf text;
    struct buf secrets; /* a `const struct secret *` for each different one, which the dlp owns */
};

struct dlp;

struct dlp *dlp_new(bool personal_data);
/* NULL is allowed. */
void dlp_free(struct dlp *dlp);
/* A real key that is held outside, to be found whatever it looks like. Both are copied. */
void dlp_add_secret(struct dlp *dlp, const char *variable, const char *value);
/* The same for a key that the sandbox has too, which may therefore be restored. Add these last. */
void dlp_add_key_inside(struct dlp *dlp, const char *variable, const char *value);
/* Takes over the secrets and placeholders in a secret_map_json. After the keys, before any body. */
void dlp_load(struct dlp *dlp, json_object *stored);
/* Valid until dlp_load or dlp_free. */
const struct secret_map *dlp_map(const struct dlp *dlp);
/* Looks like a key and is none. */
void dlp_add_stand_in(struct dlp *dlp, const char *stand_in);

/* Appends a name for the secret, which is the same in each session that gives the same `salt`. */
void dlp_fingerprint(const struct secret *secret, const char *salt, struct buf *out);

/* Fills all of `result`. Free it whatever the outcome. */
void dlp_inspect(struct dlp *dlp, const struct dlp_body *body, struct dlp_result *result);
void dlp_result_free(struct dlp_result *result);
