#include "backend/egress/inspect/dlp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/strv.h"
#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/redact.h"

enum {
    SECRET_MIN = 8, /* a shorter key, such as a local server's "none", is an everyday word */
    SEEN_MAX = 1024,
};

struct dlp {
    struct finder *finder;
    uint64_t seen[SEEN_MAX];
    size_t seen_count;
};

struct tally {
    struct dlp *dlp;
    struct dlp_result *result;
    struct strv kinds;
};

struct dlp *dlp_new(bool personal_data)
{
    struct dlp *dlp = xcalloc(1, sizeof *dlp);
    dlp->finder = finder_new(personal_data);
    return dlp;
}

void dlp_free(struct dlp *dlp)
{
    if (dlp)
        finder_free(dlp->finder);
    free(dlp);
}

void dlp_add_secret(struct dlp *dlp, const char *variable, const char *value)
{
    if (strlen(value) >= SECRET_MIN)
        finder_add_secret(dlp->finder, variable, value);
}

void dlp_add_stand_in(struct dlp *dlp, const char *stand_in)
{
    finder_add_stand_in(dlp->finder, stand_in);
}

/* Once the list is full, whatever is not on it counts as fresh each time. */
static bool is_fresh(struct dlp *dlp, uint64_t id)
{
    for (size_t i = 0; i < dlp->seen_count; i++)
        if (dlp->seen[i] == id)
            return false;
    if (dlp->seen_count < SEEN_MAX)
        dlp->seen[dlp->seen_count++] = id;
    return true;
}

static void on_found(void *context, const char *kind, uint64_t id)
{
    struct tally *tally = context;
    tally->result->count++;
    tally->result->fresh += is_fresh(tally->dlp, id);
    if (!strv_has(&tally->kinds, kind))
        strv_add(&tally->kinds, kind);
}

static void describe(struct dlp_result *result, const struct strv *kinds)
{
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < kinds->len; i++)
        buf_printf(&list, "%s%s", i ? ", " : "", kinds->items[i]);
    snprintf(result->detail, sizeof result->detail, "%s", buf_str(&list));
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
    struct redaction how = {tally->dlp->finder, redact_form_of(body->type), on_found, tally};
    if (!redact(&how, text, len, &tally->result->text))
        return "it has too many secrets, or too much that looks like one";
    if (tally->result->count == 0) {
        tally->result->text = decoded;
        decoded = (struct buf){0};
    }
    return NULL;
}

void dlp_inspect(struct dlp *dlp, const struct dlp_body *body, struct dlp_result *result)
{
    struct tally tally = {.dlp = dlp, .result = result};
    size_t seen_before = dlp->seen_count;
    *result = (struct dlp_result){0};
    const char *why = inspect(&tally, body);
    if (why) {
        buf_free(&result->text);
        *result = (struct dlp_result){.outcome = DLP_OPAQUE};
        snprintf(result->detail, sizeof result->detail, "%s", why);
        dlp->seen_count = seen_before;
    } else if (result->count > 0) {
        result->outcome = DLP_FOUND;
        describe(result, &tally.kinds);
    }
    strv_free(&tally.kinds);
}
