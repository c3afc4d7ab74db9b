/* The keys here are made up, and are put together from parts so that no scanner reports them. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "backend/base/js.h"
#include "backend/base/watch.h"
#include "backend/egress/inspect/classifier.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/egress/inspect/escape.h"
#include "tests/fuzz/redact.h"
#include "tests/unit/check.h"

#define R20 "aB3dE5gH7jK9mN1pQ3sT"
#define R36 R20 "u5Wx7Yz9Ab1Cd3Ef"
#define LINE R36 "/" R20 "+q8Zr2L"
#define GITHUB "ghp_" R36
#define OWN "n0t/like+any\"key\\"
#define STAND_IN "sk-ant-api03-standin" R20
#define BEGIN         \
    "-----BEGIN RSA " \
    "PRIVATE KEY-----"
#define FINISH      \
    "-----END RSA " \
    "PRIVATE KEY-----"

static struct dlp *dlp;
static struct dlp_result result;
static bool finds_personal;

static void start(bool personal)
{
    dlp_free(dlp);
    finds_personal = personal;
    dlp = dlp_new(personal);
    dlp_add_secret(dlp, "MY_KEY", OWN);
    dlp_add_secret(dlp, "LOCAL_KEY", "none");
    dlp_add_stand_in(dlp, STAND_IN);
}

static enum dlp_outcome inspect_body(struct dlp_body body)
{
    dlp_result_free(&result);
    dlp_inspect(dlp, &body, &result);
    return result.outcome;
}

/* What would be sent. */
static const char *inspect(const char *text)
{
    enum dlp_outcome outcome = inspect_body((struct dlp_body){.bytes = text, .len = strlen(text)});
    assert_int_not_equal(outcome, DLP_OPAQUE);
    return outcome == DLP_CLEAN ? text : buf_str(&result.text);
}

static char *wrap(const char *text)
{
    AUTO_JS json_object *object = js_new("content", text);
    return xstrdup(json_object_to_json_string(object));
}

static char *unwrap(const char *text)
{
    AUTO_JS json_object *object = js_parse(text, strlen(text));
    assert_non_null(object);
    return xstrdup(js_str(object, "content", ""));
}

/* As text, in JSON, and in JSON inside JSON: the secret goes, and all else stays. */
static void expect_found(const char *before, const char *secret, const char *after,
                         const char *kind)
{
    AUTO_FREE char *text = xasprintf("%s%s%s", before, secret, after);
    start(finds_personal);
    AUTO_FREE char *plain = xstrdup(inspect(text));
    if (result.count != 1 || strcmp(result.detail, kind) != 0)
        fail_msg("%s: %u of \"%s\" in %s", kind, result.count, result.detail, text);
    AUTO_FREE char *head = xasprintf("%s[REDACTED:%s", before, kind);
    assert_memory_equal(plain, head, strlen(head));
    assert_string_equal(strchr(plain + strlen(head), ']') + 1, after);
    assert_string_equal(inspect(plain), plain);

    AUTO_FREE char *once = wrap(text);
    AUTO_JS json_object *call = js_new("arguments", once);
    AUTO_FREE char *from_once = unwrap(inspect(once));
    const char *sent = inspect(js_text(call, false));
    AUTO_JS json_object *sent_call = js_parse(sent, strlen(sent));
    AUTO_FREE char *from_twice = unwrap(js_str(sent_call, "arguments", ""));
    assert_string_equal(from_once, plain);
    assert_string_equal(from_twice, plain);
}

TEST(finds_each_shape)
{
    static const char *const keys[][2] = {
        {"sk-ant-api03-" R36 "-_" R20, "anthropic-key"},
        {"sk-proj-" R36 "_" R20, "openai-key"},
        {"sk-" R36, "api-key"},
        {"xai-" R36 R20, "api-key"},
        {"AKIA"
         "QRSTUV234567WXYZ",
         "aws-key"},
        {"AIza" R36, "google-key"},
        {"ya29." R36, "google-token"},
        {GITHUB, "github-token"},
        {"github_pat_" R20 "11_" R36, "github-token"},
        {"glpat-" R20, "gitlab-token"},
        {"xoxb-"
         "1234567890-" R20,
         "slack-token"},
        {"sk_live_" R36, "stripe-key"},
        {"npm_" R36, "npm-token"},
        {"pypi-AgE" R36 R20, "pypi-token"},
        {"hf_" R36, "huggingface-token"},
        {"dckr_pat_" R36, "docker-token"},
        {"dop_v1_"
         "0123456789abcdef0123456789abcdef"
         "0123456789abcdef0123456789abcdef",
         "digitalocean-token"},
        {"SG." R20 "ab." R36 "1234567", "sendgrid-key"},
        {"hvs." R36, "vault-token"},
        {"eyJ" R20 ".eyJ" R36 "." R20, "jwt"},
        {"AGE-SECRET-KEY-1"
         "0123456789ABCDEFGHJK0123456789ABCDEFGHJK"
         "0123456789ABCDEFGH",
         "private-key"},
        {BEGIN "\n" LINE "\n" LINE "\nAb==\n" FINISH, "private-key"},
        {BEGIN "\n" LINE "\n" LINE, "private-key"},
    };
    start(false);
    for (size_t i = 0; i < COUNT(keys); i++) {
        expect_found("é\n", keys[i][0], "\n\"rest\"", keys[i][1]);
        expect_found("-TOKEN=\"", keys[i][0], "\"", keys[i][1]);
        expect_found("\033[01;31m", keys[i][0], "\033[m", keys[i][1]);
    }
    expect_found("a", OWN, " b", "MY_KEY");
    expect_found("https://hooks.slack.com/services/", "T0123456/B0123456/" R20, "",
                 "slack-webhook");
    expect_found("aws_secret_access_key = ", R36 "/+x1", "\n", "secret");
    expect_found("const apiKey: '", "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "';", "secret");
    expect_found("-H 'Authorization: Bearer ", R36, "'", "bearer-token");
    expect_found("Authorization: Basic ", "dXNlcjpodW50ZXIy", "\n", "password");
    expect_found("postgres://app:", "hunter2!", "@db/main", "password");
    expect_found("TOKEN=", "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48c6218b36c1d19D4a2e9Eb0cE", "",
                 "secret");
    expect_found("EXCHANGE_SECRET=", R36, "", "secret");
    expect_found("exchangeToken=", R36, "", "secret");
    expect_found("DB_PASSWORD=", "example2000", "\n", "password");
    expect_found("DB_PASSWORD=", "hunter2hunter", "\n", "password");
}

TEST(a_key_with_line_numbers_or_marks_is_redacted_by_the_line)
{
    /* "@" is a line of the key. */
    static const char *const forms[] = {
        "     1→" BEGIN "\n     2→@\n     3→@\n     4→@\n     5→" FINISH,
        "1000\t" BEGIN "\n1001\t@\n1002\t@\n1003\t@\n1004\t" FINISH,
        "+" BEGIN "\n+@\n+@\n+@\n+" FINISH, "key: |\n  " BEGIN "\n  @\n  @\n  @\n  " FINISH,
        BEGIN "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n@\r\n@\r\n@\r\n" FINISH};
    static const char *const lines[] = {LINE, "+x" LINE, "Ab=="};
    start(false);
    for (size_t i = 0; i < COUNT(forms); i++) {
        AUTO_BUF struct buf text = {0}, expected = {0};
        const char *const *line = lines;
        for (const char *c = forms[i]; *c; c++)
            buf_printf(&text, "%.*s", *c == '@' ? 99 : 1, *c == '@' ? *line++ : c);
        const char *sent = inspect(buf_str(&text));
        assert_int_equal(result.count, 1);
        assert_int_equal(result.fresh, i == 0);
        assert_int_equal(secret_map_count(dlp_map(dlp)), COUNT(lines));
        size_t next = 0;
        for (const char *c = forms[i]; *c; c++)
            if (*c == '@')
                buf_puts(&expected, secret_map_at(dlp_map(dlp), next++)->placeholder);
            else
                buf_u8(&expected, *c);
        assert_string_equal(sent, buf_str(&expected));
    }
}

TEST(finds_what_is_spelled_otherwise)
{
    start(false);
    assert_string_equal(inspect("[\"\\u006e0t\\/like+any\\\"key\\\\\"]"),
                        "[\"[REDACTED:MY_KEY]\"]");
    assert_string_equal(inspect("C:\\" OWN), "C:[REDACTED:MY_KEY]");
    assert_string_equal(inspect("?k=n0t%2Flike%2Bany%22key%5C&"), "?k=[REDACTED:MY_KEY]&");
    assert_null(strstr(inspect("[\"\\u0067hp\\u005f" R36 "\"]"), R36));
    assert_null(strstr(inspect("{\"" GITHUB "\":1}"), R36));
    assert_null(strstr(inspect("{\"client_secret\" : \"" R36 "\"}"), R36));
    assert_null(strstr(inspect("{\"data\":\"" GITHUB "\"}"), R36));
    assert_null(strstr(inspect("{\"signature\":\"by " GITHUB "\"}"), R36));
    assert_null(strstr(inspect("{\"thinking\":\"" GITHUB "\"}"), R36));
    assert_null(strstr(inspect("[not JSON] " GITHUB), R36));
    assert_null(strstr(inspect("{\"cut\":\"" GITHUB), R36));
    for (int skip = 0; skip < 3; skip++) {
        AUTO_BUF struct buf encoded = {0};
        const char *pair = &"user:" OWN[skip];
        escape_base64(pair, strlen(pair), &encoded);
        assert_non_null(strstr(inspect(buf_str(&encoded)), "[REDACTED:MY_KEY]"));
    }
    const char *form = "a=1&b=%67hp%5F" R36 "&c=2";
    inspect_body((struct dlp_body){"application/x-www-form-urlencoded", NULL, form, strlen(form)});
    assert_memory_equal(buf_str(&result.text), "a=1&b=[REDACTED:github-token:", 29);
    assert_string_equal(strchr(result.text.data, ']'), "]&c=2");
}

TEST(leaves_the_rest_alone)
{
    static const char *const harmless[] = {
        "",
        "x-api-key: " STAND_IN ", or API_KEY=" STAND_IN ".",
        "there are none",
        "token = getOAuth2AccessTokenFromCache(user); secret: process.env.AUTH0_CLIENT_SECRET",
        "const token = lexer.nextToken2WithoutSpace; api_key = settings.openai_api_key_v2",
        "password: ${DB_PASSWORD}, DB_PASSWORD=$PASSWORD1234, secret: /run/secrets/db1/password",
        "if (line == \"" BEGIN "\") return parsePrivateKeyFromPemText(rest, \"" FINISH "\");",
        "<div class=\"sk-fading-circle-container-large\"> task-" R36 " ASIA_PACIFIC_NORTHEAST_1",
        "postgres://user:password@localhost https://host:8080/@scope redis://:%s@host",
        "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c, integrity: sha512-" LINE,
        "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "AKIA"
        "IOSFODNN7EXAMPLE, aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "ghp_"
        "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx sk-ant-"
        "api03-your-api-key-goes-here",
        "PASSWORD=your_password_123 https://user:REDACTED@host access_token=2YotnFZFEjr1zCsicMWpAA",
        "Version=4.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089",
        "token = \"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48\"",
        "{\"sellToken\":\"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48\"}",
        "{\"ClientRequestToken\":\"a8ca07e4-61ec-4399-99f4-19853801bcd5\"}",
        "arn:aws:secretsmanager:us-west-2:123456789012:secret:MyTestDatabaseSecret-a1b2c3",
        BEGIN "\n...\nKh9NV...\n...\n" FINISH,
        "bob@example.com 4111 1111 1111 1111",
        "{\"nextPageToken\":\"" R36 "\",\"max_tokens\":1234567890123456789}",
        "{\"type\":\"thinking\",\"thinking\":\"say " GITHUB "\",\"signature\":\"Eq/" GITHUB "==\"}",
        "{\"encrypted_content\":\"gAAAA-sk-ant-" R36 "\"}",
        "{\"url\":\"data:image/png;base64,iVBOR\\/" GITHUB "=\"}",
        "{\"data\":\"" LINE LINE LINE LINE "/" GITHUB "\"}",
        "in a file: " LINE LINE "/AKIA"
        "QRSTUV234567WXYZ/" LINE,
    };
    start(false);
    for (size_t i = 0; i < COUNT(harmless); i++)
        assert_string_equal(inspect(harmless[i]), harmless[i]);
}

TEST(finds_personal_data_by_choice)
{
    static const char *const data[][2] = {{"bob.b+x@mail.example.com", "email"},
                                          {"4111 1111 1111 1111", "card-number"},
                                          {"378282246310005", "card-number"},
                                          {"078-05-1120", "ssn"},
                                          {"DE89 3704 0044 0532 0130 00", "iban"},
                                          {"+44 20 7946 0958", "phone"},
                                          {"(202) 555-0143", "phone"}};
    const char *harmless = "git@github.com:a/b icon@2x.png left-pad@1.3.0 4111111111111112 "
                           "0.4111111111111111 2026-12-25 1766672366000 DE88370400440532013000";
    start(true);
    for (size_t i = 0; i < COUNT(data); i++)
        expect_found("to\n", data[i][0], ".", data[i][1]);
    assert_string_equal(inspect(harmless), harmless);
    const char *number = inspect("{\"n\":4111111111111111}");
    assert_memory_equal(number, "{\"n\":\"[REDACTED:card-number:", 28);
    assert_string_equal(strchr(number, ']'), "]\"}");
}

TEST(a_secret_keeps_its_placeholder_and_is_fresh_once)
{
    start(false);
    AUTO_FREE char *first = xstrdup(inspect(GITHUB));
    assert_int_equal(result.fresh, 1);
    const char *both = inspect(GITHUB " " GITHUB "x");
    AUTO_JS json_object *stored = secret_map_json(dlp_map(dlp));
    assert_int_equal(result.count, 2);
    assert_int_equal(result.fresh, 1);
    assert_ptr_equal(strstr(both, first), both);
    assert_null(strstr(both + 1, first));
    start(false);
    assert_string_not_equal(inspect(GITHUB), first);
    start(false);
    dlp_load(dlp, stored);
    assert_string_equal(inspect(GITHUB), first);
}

TEST(a_value_is_found_again_without_its_context)
{
    start(false);
    assert_null(
        strstr(inspect("[\"is tr0ub4dor-horse9\",\"PASSWORD=tr0ub4dor-horse9\"]"), "horse"));
    assert_null(strstr(inspect("mysql -ptr0ub4dor-horse9"), "horse"));
    inspect("a://b:assistant@c a://b:word@c");
    const char *sent =
        inspect("{\"role\":\"assistant\",\"text\":\"a word\",\"content\":\"assistant\"}");
    assert_non_null(strstr(sent, "\"assistant\",\"text\":\"a word\",\"content\":\"[REDACTED"));
    const char *thinking = "{\"thinking\":\"tr0ub4dor-horse9\",\"signature\":\"Eq==\"}";
    assert_string_equal(inspect(thinking), thinking);
}

TEST(a_body_that_overfills_the_map_is_refused_and_leaves_room)
{
    AUTO_BUF struct buf body = {0};
    for (int i = 0; i <= SECRET_MAP_COUNT_MAX; i++)
        buf_printf(&body, "PASSWORD=hunter-%05d\n", i);
    start(false);
    assert_int_equal(inspect_body((struct dlp_body){NULL, NULL, body.data, body.len}), DLP_OPAQUE);
    assert_non_null(strstr(result.detail, "for one session"));
    assert_null(strstr(inspect(GITHUB), R36));
}

/* Appends. `bits` is as for deflateInit2, or 0 for zstd. */
static void squeeze(int bits, const char *text, size_t len, struct buf *out)
{
    size_t room = len + 1024;
    char *to = buf_room(out, room);
    if (bits == 0) {
        out->len += ZSTD_compress(to, room, text, len, 1);
        return;
    }
    z_stream stream = {
        .next_in = (Bytef *)text, .avail_in = len, .next_out = (Bytef *)to, .avail_out = room};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, bits, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->len += stream.total_out;
    deflateEnd(&stream);
}

TEST(looks_inside_compressed_bodies)
{
    static const struct {
        const char *name;
        int bits;
    } codings[] = {{"gzip", 31}, {" GZip ", 31}, {"deflate", 15}, {"deflate", -15}, {"zstd", 0}};
    AUTO_FREE char *filler = xasprintf("%*s", 3 * 16384, "end ");
    start(false);
    for (size_t i = 0; i < COUNT(codings); i++) {
        AUTO_BUF struct buf packed = {0};
        squeeze(codings[i].bits, filler, strlen(filler), &packed);
        struct dlp_body body = {NULL, codings[i].name, packed.data, packed.len};
        assert_int_equal(inspect_body(body), DLP_CLEAN);
        assert_string_equal(buf_str(&result.text), filler);
        /* In a second member. */
        squeeze(codings[i].bits, OWN, strlen(OWN), &packed);
        body = (struct dlp_body){NULL, codings[i].name, packed.data, packed.len};
        assert_int_equal(inspect_body(body), DLP_FOUND);
        assert_string_equal(buf_str(&result.text) + strlen(filler), "[REDACTED:MY_KEY]");
        body.len--;
        assert_int_equal(inspect_body(body), DLP_OPAQUE);
        buf_puts(&packed, "\xff more");
        body = (struct dlp_body){NULL, codings[i].name, packed.data, packed.len};
        assert_int_equal(inspect_body(body), DLP_OPAQUE);
    }
    /* One stored block of 17 bytes, then the last, empty one. */
    static const char brotli[] = "\x00\x01\x10" OWN "\x03";
    assert_int_equal(inspect_body((struct dlp_body){NULL, "br", brotli, sizeof brotli - 1}),
                     DLP_FOUND);
}

TEST(what_cannot_be_inspected_is_not_clean)
{
    AUTO_BUF struct buf packed = {0};
    AUTO_FREE char *huge = xmalloc(DLP_BODY_MAX + 1);
    memset(huge, ' ', DLP_BODY_MAX + 1);
    squeeze(0, huge, DLP_BODY_MAX + 1, &packed);
    AUTO_BUF struct buf crowded = {0};
    for (int i = 0; i <= 100000; i++)
        buf_puts(&crowded, OWN " ");
    const struct {
        struct dlp_body body;
        const char *why;
    } cases[] = {{{NULL, NULL, huge, DLP_BODY_MAX + 1}, "64 MiB"},
                 {{NULL, "zstd", packed.data, packed.len}, "64 MiB"},
                 {{NULL, NULL, packed.data, packed.len}, "binary"},
                 {{"text/plain; charset=utf-16", NULL, "h\0i\0", 4}, "binary"},
                 {{NULL, NULL, crowded.data, crowded.len}, "too many"},
                 {{NULL, "gzip", "plain", 5}, "damaged"},
                 {{NULL, "gzip, zstd", "plain", 5}, "Content-Encoding"}};
    start(false);
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(inspect_body(cases[i].body), DLP_OPAQUE);
        assert_non_null(strstr(result.detail, cases[i].why));
        assert_int_equal(result.text.len, 0);
    }
}

TEST(any_mixture_keeps_the_properties)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): keys are put together from parts. */
    static const char *const pieces[] = {"own-canary-key",
                                         GITHUB,
                                         "sk-",
                                         R20,
                                         BEGIN,
                                         FINISH,
                                         LINE,
                                         "\\",
                                         "\"",
                                         "\n",
                                         " ",
                                         "n",
                                         "u006f",
                                         "%6f",
                                         "é",
                                         "😀",
                                         "token=",
                                         "://a:",
                                         "@example.com",
                                         "4111111111111111",
                                         "\\ud83d",
                                         "{",
                                         "}",
                                         ":",
                                         ",",
                                         "?key=",
                                         "/",
                                         "\"usage\":{\"input_tokens\":1}"};
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    for (uint64_t seed = 1; seed <= 3000; seed++) {
        uint64_t draws = seed;
        AUTO_BUF struct buf text = {0};
        for (uint32_t count = draw_below(&draws, 24); count > 0; count--)
            buf_puts(&text, pieces[draw_below(&draws, COUNT(pieces))]);
        for (uint32_t depth = draw_below(&draws, 4); depth > 0; depth--) {
            AUTO_FREE char *wrapped = wrap(buf_str(&text));
            text.len = 0;
            buf_puts(&text, wrapped);
        }
        AUTO_FREE char *input = xasprintf("%c%s", seed % 2 ? '0' : '@', buf_str(&text));
        LLVMFuzzerTestOneInput((const uint8_t *)input, strlen(input));
    }
}

static void on_verdict(void *context, enum classifier_verdict verdict, const char *reason)
{
    buf_printf(context, "%d %s\n", verdict, reason);
}

static void count_lines_until(uv_loop_t *loop, struct buf *said, size_t wanted)
{
    for (size_t lines = 0, at = 0; lines < wanted; at = said->len) {
        uv_run(loop, UV_RUN_ONCE);
        for (; at < said->len; at++)
            lines += said->data[at] == '\n';
    }
}

TEST(the_classifier_decides_and_fails_closed)
{
    static const char *const scripts[] = {
        "echo allow",   "printf ' ASK: %s\\r\\nmore' \"$ABX_HOST\"", "printf 'block \\033[m'",
        "echo allowed", "echo allow; echo broken >&2; exit 3",       "echo allow; sleep 60",
        "echo allow"};
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf said = {0};
    struct err err;
    uv_loop_t loop;
    uv_loop_init(&loop);
    strv_add(&argv, "sh");
    struct classifier *classifier = classifier_start(&loop, &argv, 2, &err);
    classifier_cancel(classifier_ask(classifier, "a.test", "echo ask", 8, on_verdict, &said));
    for (size_t i = 0; i < COUNT(scripts); i++)
        classifier_ask(classifier, "a.test", scripts[i], strlen(scripts[i]), on_verdict, &said);
    count_lines_until(&loop, &said, COUNT(scripts));
    assert_string_equal(buf_str(&said), "0 the classifier says: allow\n"
                                        "1 the classifier says: a.test\n"
                                        "2 the classifier says: ?[m\n"
                                        "2 the classifier did not print allow, ask or block\n"
                                        "2 the classifier failed: broken\n"
                                        "2 the classifier failed: sh did not finish within 2 s\n"
                                        "0 the classifier says: allow\n");
    said.len = 0;
    classifier_ask(classifier, "a.test", "kill $PPID", 10, on_verdict, &said);
    count_lines_until(&loop, &said, 1);
    assert_non_null(strstr(buf_str(&said), "2 the process that runs the classifier has gone"));
    classifier_free(classifier);
    loop_finish(&loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_shape),
        cmocka_unit_test(a_key_with_line_numbers_or_marks_is_redacted_by_the_line),
        cmocka_unit_test(finds_what_is_spelled_otherwise),
        cmocka_unit_test(leaves_the_rest_alone),
        cmocka_unit_test(finds_personal_data_by_choice),
        cmocka_unit_test(a_secret_keeps_its_placeholder_and_is_fresh_once),
        cmocka_unit_test(a_value_is_found_again_without_its_context),
        cmocka_unit_test(a_body_that_overfills_the_map_is_refused_and_leaves_room),
        cmocka_unit_test(looks_inside_compressed_bodies),
        cmocka_unit_test(what_cannot_be_inspected_is_not_clean),
        cmocka_unit_test(any_mixture_keeps_the_properties),
        cmocka_unit_test(the_classifier_decides_and_fails_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
