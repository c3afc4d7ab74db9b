#include "backend/web/token.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/text.h"

#define BOM "\xef\xbb\xbf"

enum {
    FILE_MAX = 4096,
    NONCE_BYTES = 16
};

static void to_hex(const uint8_t *bytes, size_t len, char *out)
{
    for (size_t i = 0; i < len; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

static void random_hex(size_t len, char *out)
{
    uint8_t bytes[TOKEN_LEN / 2];
    if (uv_random(NULL, NULL, bytes, len, 0, NULL) < 0)
        abort();
    to_hex(bytes, len, out);
}

static char *normalize(char *text)
{
    text = text_trim(text + (text_starts(text, BOM) ? strlen(BOM) : 0));
    for (char *c = text; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    return text;
}

static bool create(const char *path, struct err *err)
{
    char line[TOKEN_LEN + 1];
    AUTO_FREE char *folder = xstrndup(path, path_base(path) - path);
    random_hex(TOKEN_LEN / 2, line);
    line[TOKEN_LEN] = '\n';
    return file_make_dirs(folder, err) && file_replace(path, line, sizeof line, 0600, true, err);
}

bool token_load(const char *path, struct token *token, struct err *err)
{
    struct stat info;
    AUTO_BUF struct buf bytes = {0};
    if ((!file_exists(path) && !create(path, err)) || !file_read(path, FILE_MAX, &bytes, err))
        return false;
    if (stat(path, &info) < 0 || info.st_uid != geteuid() || (info.st_mode & 077))
        return fail(err, "%s is not yours alone; delete it, and a new token is made", path);
    const char *text = normalize(buf_str(&bytes));
    if (strlen(text) != TOKEN_LEN || strspn(text, "0123456789abcdef") != TOKEN_LEN)
        return fail(err,
                    "%s does not hold %d hexadecimal digits; delete it, and a new token is made",
                    path, TOKEN_LEN);
    memcpy(token->text, text, sizeof token->text);
    return true;
}

bool token_equal(const char *secret, const char *given)
{
    return strlen(given) == strlen(secret) && CRYPTO_memcmp(secret, given, strlen(secret)) == 0;
}

bool token_matches(const struct token *token, const char *given)
{
    AUTO_FREE char *copy = xstrdup(given);
    return token_equal(token->text, normalize(copy));
}

static void sign(const struct token *token, const char *purpose, const char *claim,
                 char out[TOKEN_LEN + 1])
{
    uint8_t mac[TOKEN_LEN / 2];
    AUTO_FREE char *text = xasprintf("%s %s", purpose, claim);
    if (!HMAC(EVP_sha256(), token->text, TOKEN_LEN, (const uint8_t *)text, strlen(text), mac, NULL))
        abort();
    to_hex(mac, sizeof mac, out);
}

static void make_pass(const struct token *token, const char *claim, struct pass *pass)
{
    char signature[TOKEN_LEN + 1];
    sign(token, "cookie 1", claim, signature);
    snprintf(pass->cookie, sizeof pass->cookie, "%.60s.%s", claim, signature);
    sign(token, "key 1", claim, pass->key);
}

void token_issue(const struct token *token, struct pass *pass)
{
    char nonce[2 * NONCE_BYTES + 1];
    random_hex(NONCE_BYTES, nonce);
    AUTO_FREE char *claim =
        xasprintf("%" PRId64 "-%s", clock_wall_ms() / 1000 + TOKEN_PASS_S, nonce);
    make_pass(token, claim, pass);
}

bool token_has_expired(const char *claim)
{
    return strtoll(claim, NULL, 10) <= clock_wall_ms() / 1000;
}

bool token_redeem(const struct token *token, const char *cookie, struct pass *pass)
{
    AUTO_FREE char *claim = xstrndup(cookie, strcspn(cookie, "."));
    make_pass(token, claim, pass);
    return token_equal(pass->cookie, cookie) && !token_has_expired(claim);
}
