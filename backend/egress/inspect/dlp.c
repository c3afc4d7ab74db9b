#include "backend/egress/inspect/dlp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/strv.h"
#include "backend/config/digest.h"
#include "backend/egress/inspect/checksum.h"
#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/inspect/redact.h"

enum {
    SECRET_MIN = 8, /* a shorter key, such as a local server's "none", is an everyday word */
};

struct dlp {
    struct finder *finder;
    struct secret_map *map;
    uint64_t bodies;
};

struct tally {
    struct dlp *dlp;
    struct dlp_result *result;
    struct buf found; /* a `struct secret *` for each place */
    bool map_full;
};

struct dlp *dlp_new(bool personal_data)
{
    struct dlp *dlp = xcalloc(1, sizeof *dlp);
    dlp->finder = finder_new(personal_data);
    dlp->map = secret_map_new(NULL);
    return dlp;
}

void dlp_free(struct dlp *dlp)
{
    if (!dlp)
        return;
    finder_free(dlp->finder);
    secret_map_free(dlp->map);
    free(dlp);
}

void dlp_add_secret(struct dlp *dlp, const char *variable, const char *value)
{
    if (strlen(value) >= SECRET_MIN)
        finder_add_outside(dlp->finder, variable, value);
}

void dlp_add_key_inside(struct dlp *dlp, const char *variable, const char *value)
{
    if (strlen(value) >= SECRET_MIN)
        finder_add_secret(dlp->finder, variable, value);
}

static void remember_from(struct dlp *dlp, size_t first)
{
    for (size_t i = first; i < secret_map_count(dlp->map); i++) {
        const struct secret *secret = secret_map_at(dlp->map, i);
        if (secret->origin == SECRET_FOUND)
            finder_remember(dlp->finder, secret->kind, secret->value.data, secret->value.len);
    }
}

void dlp_load(struct dlp *dlp, json_object *stored)
{
    secret_map_free(dlp->map);
    dlp->map = secret_map_new(stored);
    js_each(item, js_get(stored, "secrets")) {
        AUTO_BUF struct buf value = {0}, keys = {0};
        if (!secret_map_read_hex(item, "value", &value))
            continue;
        /* It may have become one of the session's keys since it was stored. */
        finder_begin(dlp->finder, value.len);
        finder_known(dlp->finder, value.data, value.len, &keys);
        if (keys.len == 0)
            secret_map_put(dlp->map, js_str(item, "kind", "secret"), &value, SECRET_FOUND);
    }
    remember_from(dlp, 0);
}

const struct secret_map *dlp_map(const struct dlp *dlp)
{
    return dlp->map;
}

void dlp_add_stand_in(struct dlp *dlp, const char *stand_in)
{
    finder_add_stand_in(dlp->finder, stand_in);
}

void dlp_fingerprint(const struct secret *secret, const char *salt, struct buf *out)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, salt);
    escape_undo(secret->value.data, secret->value.len, ESCAPE_BACKSLASH, &input);
    AUTO_FREE char *digest = digest_of(&input);
    buf_puts(out, digest);
}

static void replace(void *context, const struct hit *hit, const struct buf *value, struct buf *out)
{
    struct tally *tally = context;
    enum secret_origin origin = hit->outside ? SECRET_KEY_OUTSIDE
                                : hit->known ? SECRET_KEY_INSIDE
                                             : SECRET_FOUND;
    struct secret *secret = secret_map_put(tally->dlp->map, hit->kind, value, origin);
    tally->map_full |= !secret;
    if (!secret)
        return;
    buf_puts(out, secret->placeholder);
    if (!hit->uncounted)
        buf_add(&tally->found, &secret, sizeof(struct secret *));
}

static void add_kind(struct strv *kinds, const char *kind, char list[DLP_DETAIL_SIZE])
{
    size_t len = strlen(list);
    if (strv_has(kinds, kind))
        return;
    strv_add(kinds, kind);
    snprintf(list + len, DLP_DETAIL_SIZE - len, "%s%s", len ? ", " : "", kind);
}

static void count_found(struct tally *tally)
{
    AUTO_STRV struct strv kinds = {0}, fresh_kinds = {0};
    struct dlp_result *result = tally->result;
    struct secret **found = (struct secret **)(void *)tally->found.data;
    uint64_t body = ++tally->dlp->bodies;
    result->outcome = DLP_FOUND;
    result->count = tally->found.len / sizeof(struct secret *);
    for (size_t i = 0; i < result->count; i++) {
        result->fresh += found[i]->last_body == 0;
        if (found[i]->last_body == 0)
            add_kind(&fresh_kinds, found[i]->kind, result->fresh_kinds);
        if (found[i]->last_body != body)
            buf_add(&result->secrets, &found[i], sizeof(struct secret *));
        found[i]->last_body = body;
        add_kind(&kinds, found[i]->kind, result->detail);
    }
}

/* Gives the reason why it could not be done, or NULL. Then the map is as it was. */
static const char *search(struct tally *tally, const char *type, const char *text, size_t len)
{
    struct dlp *dlp = tally->dlp;
    struct redaction how = {dlp->finder, redact_form_of(type), replace, tally};
    size_t before = secret_map_count(dlp->map);
    tally->found.len = tally->result->text.len = 0;
    if (redact(&how, text, len, &tally->result->text) && !tally->map_full) {
        remember_from(dlp, before);
        return NULL;
    }
    secret_map_truncate(dlp->map, before);
    return tally->map_full ? "it has too many secrets for one session to keep"
                           : "it has too many secrets, or too much that looks like one";
}

/* Gives the reason why it could not be done, or NULL. */
static const char *decode(const struct dlp_body *body, struct buf *out)
{
    static const char too_large[] = "it is larger than 64 MiB";
    static const char *const reasons[] = {
        [DECODE_MORE] = "its compressed data is cut short",
        [DECODE_BROKEN] = "its compressed data is damaged",
        [DECODE_TOO_LARGE] = too_large,
        [DECODE_UNKNOWN] = "its Content-Encoding is not one of gzip, deflate, zstd and br"};
    if (body->len > DLP_BODY_MAX)
        return too_large;
    if (body->len == 0 || decode_is_plain(body->encoding))
        return NULL;
    return reasons[decode_all(body->encoding, body->bytes, body->len, DLP_BODY_MAX, out)];
}

static const char *inspect(struct tally *tally, const struct dlp_body *body)
{
    AUTO_BUF struct buf decoded = {0};
    const char *why = decode(body, &decoded);
    if (why)
        return why;
    bool plain = decode_is_plain(body->encoding);
    const char *text = plain ? body->bytes : decoded.data;
    size_t len = plain ? body->len : decoded.len;
    if (!redact_is_text(text, len))
        return "it is binary data, not text";
    size_t before = secret_map_count(tally->dlp->map);
    why = search(tally, body->type, text, len);
    /* A new secret may also stand elsewhere in this body, without its context. */
    if (!why && secret_map_count(tally->dlp->map) > before)
        why = search(tally, body->type, text, len);
    if (why)
        return why;
    tally->result->has_checksum = tally->found.len > 0 && checksum_is_in(text, len);
    if (tally->found.len == 0) {
        tally->result->text = decoded;
        decoded = (struct buf){0};
    }
    return NULL;
}

void dlp_inspect(struct dlp *dlp, const struct dlp_body *body, struct dlp_result *result)
{
    struct tally tally = {.dlp = dlp, .result = result};
    *result = (struct dlp_result){0};
    const char *why = inspect(&tally, body);
    if (why) {
        buf_free(&result->text);
        *result = (struct dlp_result){.outcome = DLP_OPAQUE};
        snprintf(result->detail, sizeof result->detail, "%s", why);
    } else if (tally.found.len > 0) {
        count_found(&tally);
    }
    buf_free(&tally.found);
}

void dlp_result_free(struct dlp_result *result)
{
    buf_free(&result->text);
    buf_free(&result->secrets);
}
