#include "tests/fuzz/redact.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/egress/inspect/decode.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/egress/inspect/scrub.h"
#include "backend/egress/inspect/tokens.h"

#define CANARY "own-canary-key"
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
    static struct dlp *dlp;
    if (!dlp) {
        dlp = dlp_new(true);
        dlp_add_secret(dlp, "OWN", CANARY);
        dlp_add_stand_in(dlp, "sk-ant-stand-in-0000000000000000");
    }
    struct dlp_result result;
    dlp_inspect(dlp, body, &result);
    must((result.outcome == DLP_FOUND) == (result.count > 0));
    must((result.outcome == DLP_CLEAN) == !*result.detail);
    must(!strstr(result.detail, CANARY) && !strstr(buf_str(&result.text), CANARY));
    if (!body->encoding && result.outcome == DLP_CLEAN)
        must(!memmem(body->bytes, body->len, CANARY, strlen(CANARY)));
    if (!body->encoding && result.outcome == DLP_FOUND && is_json(body->bytes, body->len))
        must(is_json(result.text.data, result.text.len));
    buf_free(&result.text);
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
    check_audit(&body);
    check_tokens(&body);
    return 0;
}
