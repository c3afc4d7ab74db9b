#include "backend/egress/inspect/scrub.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

#include "backend/base/text.h"
#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/inspect/redact.h"

#define REDACTED "[REDACTED]"

enum {
    CUT_MARGIN = 256
};

/* These carry credentials by definition, such as a sign-in's, which the proxy does not know. */
static const char *const credential_headers[] = {
    "Authorization", "Proxy-Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key",
    "Cookie",        "Set-Cookie"};

/* Appends the text with its secrets replaced. If that cannot be done, all of it is replaced. */
static void add_redacted(const struct scrub *scrub, enum redact_form form, const char *text,
                         size_t len, struct buf *out)
{
    size_t start = out->len;
    if (!redact(&(struct redaction){.finder = scrub->finder, .form = form}, text, len, out)) {
        out->len = start;
        buf_puts(out, REDACTED);
    } else if (out->len == start) {
        buf_add(out, text, len);
    }
}

char *scrub_line(const struct scrub *scrub, const char *text)
{
    AUTO_BUF struct buf redacted = {0};
    struct buf clean = {0};
    add_redacted(scrub, REDACT_TEXT, text, strlen(text), &redacted);
    text_clean(redacted.data, redacted.len, "\t", &clean);
    return buf_take(&clean);
}

static void add_without_parameters(const struct scrub *scrub, const char *url, struct buf *out)
{
    size_t len = strcspn(url, "?");
    buf_add(out, url, len);
    for (const char *at = url + len; *at; at += len) {
        AUTO_BUF struct buf name = {0};
        buf_u8(out, *at++);
        size_t name_len = strcspn(at, "&=");
        len = strcspn(at, "&");
        escape_undo(at, name_len, ESCAPE_PERCENT | ESCAPE_PLUS, &name);
        bool listed = name_len < len && strv_has(&scrub->parameters, buf_str(&name));
        buf_add(out, at, listed ? name_len : len);
        buf_puts(out, listed ? "=" REDACTED : "");
    }
}

char *scrub_url(const struct scrub *scrub, const char *url)
{
    AUTO_BUF struct buf listed = {0};
    AUTO_BUF struct buf redacted = {0};
    struct buf valid = {0};
    add_without_parameters(scrub, url, &listed);
    add_redacted(scrub, REDACT_URL, listed.data, listed.len, &redacted);
    const char *text = buf_str(&redacted), *scheme_end = strstr(text, "://");
    size_t path_at = scheme_end ? scheme_end + 3 + strcspn(scheme_end + 3, "/?") - text : 0;
    for (size_t i = 0; i < redacted.len; i++) {
        bool escape = text[i] == '%' && isxdigit((unsigned char)text[i + 1]) &&
                      isxdigit((unsigned char)text[i + 2]);
        if (escape || (i < path_at && strchr("[]", text[i])))
            buf_u8(&valid, text[i]);
        else
            escape_percent(text + i, 1, "-._~:/?@!$&'()*+,;=", &valid);
    }
    return buf_take(&valid);
}

static bool is_listed(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

char *scrub_header(const struct scrub *scrub, const char *name, const char *value)
{
    if (is_listed(name, credential_headers, COUNT(credential_headers)) ||
        is_listed(name, (const char *const *)scrub->headers.items, scrub->headers.len))
        return xstrdup(REDACTED);
    if (strcasecmp(name, "Location") == 0 || strcasecmp(name, "Referer") == 0)
        return scrub_url(scrub, value);
    return scrub_line(scrub, value);
}

static bool is_utf8(const char *text, size_t len)
{
    for (size_t at = 0; at < len;) {
        utf8proc_int32_t c;
        ssize_t size =
            text[at] & 0x80 ? utf8proc_iterate((const uint8_t *)text + at, len - at, &c) : 1;
        if (size <= 0)
            return false;
        at += size;
    }
    return true;
}

/* Where a body was cut, the first part of a secret would not be recognised. */
static void drop_cut_end(const struct scrub *scrub, struct buf *text)
{
    size_t margin = zmin(text->len, CUT_MARGIN + 6 * finder_longest(scrub->finder));
    const char *newline = margin ? memrchr(text->data + text->len - margin, '\n', margin) : NULL;
    text->len = newline ? (size_t)(newline + 1 - text->data) : text->len - margin;
    text->len -= text_partial_tail(text->data, text->len);
}

void scrub_body(const struct scrub *scrub, const struct scrub_body *body, json_object *record)
{
    AUTO_BUF struct buf decoded = {0};
    AUTO_BUF struct buf text = {0};
    enum decoding state =
        decode_all(body->encoding, body->bytes, body->len, SCRUB_TEXT_MAX, &decoded);
    bool cut = state != DECODE_ENDED || body->len < body->size || body->broken_off;
    js_set_int(record, "size",
               (int64_t)(cut && body->size > decoded.len ? body->size : decoded.len));
    if (state == DECODE_UNKNOWN || state == DECODE_BROKEN) {
        js_set_str(record, "comment", "left out: it cannot be decoded, and so not redacted");
        return;
    }
    bool binary = body->binary || !redact_is_text(decoded.data, decoded.len);
    if (binary && decoded.len > SCRUB_BINARY_MAX) {
        decoded.len = SCRUB_BINARY_MAX;
        cut = true;
    }
    add_redacted(scrub, redact_form_of(body->type), decoded.data, decoded.len, &text);
    if (cut && body->size > 0) {
        drop_cut_end(scrub, &text);
        js_set_str(record, "comment", text.len ? "truncated" : "left out");
    }
    if (binary || !is_utf8(text.data, text.len)) {
        AUTO_BUF struct buf base64 = {0};
        escape_base64(text.data, text.len, &base64);
        js_set_str(record, "text", buf_str(&base64));
        js_set_str(record, "encoding", "base64");
    } else {
        js_set_str(record, "text", buf_str(&text));
    }
}
