#include "tests/fuzz/redact.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/egress/inspect/restore.h"
#include "backend/egress/inspect/scrub.h"
#include "backend/egress/inspect/tokens.h"

#define CANARY "own-canary-key"
#define SECRET "a \"quoted\"\nsecret\\"
#define must(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static bool is_json(const char *text, size_t len)
{
    AUTO_BUF struct buf copy = {0};
    buf_add(&copy, text, len);
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    AUTO_JS json_object *value = json_tokener_parse_ex(tokener, buf_str(&copy), (int)len + 1);
    bool whole = json_tokener_get_parse_end(tokener) == len;
    json_tokener_free(tokener);
    /* json-c also takes single quotes, NaN, Infinity and capitals in true, false and null. */
    bool in_string = false;
    for (size_t i = 0; i < len && whole; i++) {
        in_string ^= text[i] == '"';
        whole = in_string || !strchr("'NITRUFALS", text[i]);
        i += text[i] == '\\';
    }
    return whole && (json_object_is_type(value, json_type_object) ||
                     json_object_is_type(value, json_type_array));
}

static void check_dlp(const struct dlp_body *body)
{
    struct dlp *dlp = dlp_new(true);
    dlp_add_secret(dlp, "OWN", CANARY);
    dlp_add_stand_in(dlp, "sk-ant-stand-in-0000000000000000");
    struct dlp_result result;
    dlp_inspect(dlp, body, &result);
    must((result.outcome == DLP_FOUND) == (result.count > 0));
    must((result.outcome == DLP_CLEAN) == !*result.detail);
    must(!strstr(result.detail, CANARY) && !strstr(buf_str(&result.text), CANARY));
    if (!body->encoding && result.outcome == DLP_CLEAN)
        must(!memmem(body->bytes, body->len, CANARY, strlen(CANARY)));
    if (!body->encoding && result.outcome == DLP_FOUND && is_json(body->bytes, body->len))
        must(is_json(result.text.data, result.text.len));
    dlp_result_free(&result);
    dlp_free(dlp);
}

/* Feeds `text` in pieces of `step` bytes. */
static void restore(const struct secret_map *map, const struct buf *text, size_t step,
                    struct buf *out)
{
    struct restorer *restorer = restorer_new(map);
    for (size_t at = 0; at < text->len; at += step) {
        AUTO_BUF struct buf piece = {0};
        buf_add(&piece, text->data + at, zmin(step, text->len - at));
        must(restorer_feed(restorer, &piece, at + step >= text->len));
        buf_add(out, buf_str(&piece), piece.len);
    }
    restorer_free(restorer);
}

/* Copies the body with `whole` for each "@", and its halves for "<" and ">". */
static void expand(const struct dlp_body *body, const char *whole, bool halves, struct buf *out)
{
    size_t half = strlen(whole) / 2;
    for (size_t i = 0; i < body->len; i++) {
        char c = body->bytes[i];
        if (c == '@')
            buf_puts(out, whole);
        else if (halves && c == '<')
            buf_add(out, whole, half);
        else if (halves && c == '>')
            buf_puts(out, whole + half);
        else
            buf_u8(out, c);
    }
}

/* However a text is cut into deltas, they add up to it with the secret in place. */
static void check_deltas(const struct secret *secret, const struct secret_map *map,
                         const struct dlp_body *body)
{
    AUTO_BUF struct buf text = {0}, expected = {0}, got = {0};
    struct restore_state state = {.map = map};
    AUTO_JS json_object *events = json_object_new_array();
    expand(body, secret->placeholder, false, &text);
    expand(body, SECRET, false, &expected);
    for (size_t at = 0, len; at < text.len; at += len) {
        len = zmin(text.len - at, 1 + ((uint8_t)text.data[at] + at) % 40);
        json_object *event = js_new("type", "response.output_text.delta");
        js_set(event, "delta", json_object_new_string_len(text.data + at, (int)len));
        restore_event(&state, event, true, events);
        json_object_array_add(events, event);
    }
    restore_flush(&state, events);
    js_each(event, events) {
        json_object *delta = js_get(event, "delta");
        buf_add(&got, json_object_get_string(delta), json_object_get_string_len(delta));
    }
    must(buf_equal(&got, &expected));
}

static void check_restoring(const struct dlp_body *body)
{
    AUTO_BUF struct buf value = {0}, key = {0}, reply = {0}, whole = {0}, split = {0};
    struct secret_map *map = secret_map_new(NULL);
    buf_puts(&value, SECRET);
    buf_puts(&key, CANARY);
    const struct secret *secret = secret_map_put(map, "password", &value, SECRET_FOUND);
    secret_map_put(map, "OWN", &key, SECRET_KEY_OUTSIDE);
    expand(body, secret->placeholder, true, &reply);
    restore(map, &reply, reply.len, &whole);
    restore(map, &reply, 1 + body->len % 7, &split);
    must(buf_equal(&whole, &split));
    /* Unless the reply could spell the key by itself. */
    if (!strpbrk(buf_str(&reply), "\\y") && !memchr(reply.data, 0, reply.len))
        must(!strstr(buf_str(&whole), CANARY));
    /* An object with "done" is one line of several, and may be followed by another. */
    AUTO_JS json_object *root = js_parse(reply.data, reply.len);
    if (root && !js_get(root, "done") && is_json(reply.data, reply.len))
        must(is_json(whole.data, whole.len));
    check_deltas(secret, map, body);
    secret_map_free(map);
}

static void check_audit(const struct dlp_body *body)
{
    static struct scrub scrub;
    if (!scrub.finder) {
        scrub.finder = finder_new(false);
        finder_add_secret(scrub.finder, "OWN", CANARY);
        strv_add(&scrub.parameters, "key");
    }
    AUTO_JS json_object *record = json_object_new_object();
    scrub_body(&scrub,
               &(struct scrub_body){body->type, body->encoding, body->bytes, body->len, body->len,
                                    .broken_off = body->len % 2},
               record);
    AUTO_FREE char *line = xstrndup(body->bytes, body->len);
    AUTO_FREE char *url = scrub_url(&scrub, line);
    AUTO_FREE char *header = scrub_header(&scrub, "X-Other", line);
    must(!strstr(js_str(record, "text", ""), CANARY));
    must(!strstr(url, CANARY) && !strpbrk(url, " \"<>\\\n"));
    must(!strstr(header, CANARY) && !strchr(header, '\n'));
}

static void check_tokens(const struct dlp_body *body)
{
    struct token_total totals[2] = {0};
    size_t splits[] = {0, body->len / 2};
    for (size_t i = 0; i < COUNT(splits); i++) {
        struct tokens *tokens = tokens_new(&totals[i], NULL);
        tokens_feed(tokens, body->bytes, splits[i]);
        tokens_feed(tokens, body->bytes + splits[i], body->len - splits[i]);
        tokens_free(tokens);
    }
    must(totals[0].input >= 0 && totals[0].output >= 0);
    must(totals[0].input == totals[1].input && totals[0].output == totals[1].output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const encodings[16] = {[12] = "gzip", "deflate", "zstd", "br"};
    if (size == 0)
        return 0;
    struct dlp_body body = {data[0] & 16 ? "application/x-www-form-urlencoded" : NULL,
                            encodings[data[0] % COUNT(encodings)], (const char *)data + 1,
                            size - 1};
    /* Each run stays quick. The unit tests have the bodies that swell. */
    AUTO_BUF struct buf decoded = {0};
    if (decode_all(body.encoding, body.bytes, body.len, 1 << 17, &decoded) == DECODE_TOO_LARGE)
        return 0;
    check_dlp(&body);
    check_restoring(&body);
    check_audit(&body);
    check_tokens(&body);
    return 0;
}
