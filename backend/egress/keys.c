#include "backend/egress/keys.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/url.h"
#include "vt/base64.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    STAND_IN_MIN = 8,
    KEY_MAX = 16384,
    /* Room beside a stand-in for a scheme or a user's name, but not for a second key. */
    BESIDE_MAX = 31,
    KEY_LIKE_MIN = 20,
    BASE64_KEY_MIN = 12,
};

enum place {
    PLACE_NONE,
    PLACE_POSSIBLE, /* a stand-in is swapped, and anything else is let be */
    PLACE_CERTAIN,  /* anything else is foreign */
};

static void add_spelling(struct key *key, struct buf *spelling)
{
    if (!strv_has(&key->spellings, buf_str(spelling)))
        strv_add(&key->spellings, spelling->data);
    spelling->len = 0;
}

/* As it is, in a URL, in JSON with its slashes escaped, and at each offset inside base64. */
static void spell(struct key *key)
{
    AUTO_BUF struct buf spelling = {0};
    size_t len = strlen(key->value);
    strv_add(&key->spellings, key->value);
    url_encode(key->value, &spelling);
    add_spelling(key, &spelling);
    for (const char *at = key->value; *at; at++)
        buf_printf(&spelling, "%s%c", strchr("/\"\\", *at) ? "\\" : "", *at);
    add_spelling(key, &spelling);
    for (size_t skip = 0; skip < 3 && len >= BASE64_KEY_MIN; skip++) {
        escape_base64(key->value + skip, (len - skip) / 3 * 3, &spelling);
        add_spelling(key, &spelling);
    }
}

static bool read_key(json_object *json, struct key *key, struct err *err)
{
    *key = (struct key){.variable = xstrdup(js_str(json, "variable", "")),
                        .stand_in = xstrdup(js_str(json, "stand_in", "")),
                        .value = xstrdup(js_str(json, "value", ""))};
    const char *text = js_str(json, "host", "");
    struct host address;
    if (host_parse(text, strlen(text), &address))
        memcpy(key->host, address.name, sizeof key->host);
    else if (!host_parse_rule(text, key->host))
        return fail(err, "the host of %s, \"%s\", is not a host name", key->variable, text);
    if (strlen(key->stand_in) < STAND_IN_MIN)
        return fail(err, "the stand-in for %s is too short", key->variable);
    if (!*key->value || strlen(key->value) > KEY_MAX || !text_is_clean(key->value))
        return fail(err, "%s must be one line of at most %d bytes, to go in a header",
                    key->variable, KEY_MAX);
    spell(key);
    return true;
}

bool keys_read(json_object *list, struct keys *keys, struct err *err)
{
    *keys = (struct keys){.items = xcalloc(js_len(list) + 1, sizeof *keys->items)};
    js_each(item, list)
        if (!read_key(item, &keys->items[keys->len++], err))
            return false;
    return true;
}

void keys_free(struct keys *keys)
{
    for (struct key *key = keys->items; key && key < keys->items + keys->len; key++) {
        free(key->variable);
        free(key->stand_in);
        free(key->value);
        strv_free(&key->spellings);
    }
    free(keys->items);
    *keys = (struct keys){0};
}

const struct key *keys_find(const struct keys *keys, const char *host)
{
    for (size_t i = 0; i < keys->len; i++)
        if (host_matches(keys->items[i].host, host))
            return &keys->items[i];
    return NULL;
}

void swap_begin(struct swap *swap, const struct keys *keys, const char *host)
{
    *swap = (struct swap){.keys = keys, .host = host};
    for (size_t i = 0; i < keys->len; i++)
        if (host_matches(keys->items[i].host, host))
            strv_append(&swap->secrets, &keys->items[i].spellings);
}

void swap_free(struct swap *swap)
{
    strv_free(&swap->secrets);
}

static bool has_any(const char *name, const char *const *words, bool at_end)
{
    size_t len = strlen(name);
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (at_end ? len >= size && strcmp(name + len - size, *words) == 0 : !!strstr(name, *words))
            return true;
    }
    return false;
}

/* By the name of a header or a query parameter. */
static enum place place_of(const char *name)
{
    static const char *const hints[] = {"key", "token", "auth", "secret", "passw", "cred", NULL};
    static const char *const others[] = {"idempoten", "websocket", "csrf",   "xsrf",   "page",
                                         "next",      "continu",   "author", "cursor", NULL};
    static const char *const endings[] = {
        "apikey",      "accesskey",    "subscriptionkey", "authkey",   "apitoken",  "authtoken",
        "accesstoken", "privatetoken", "vaulttoken",      "apisecret", "secretkey", NULL};
    static const char *const wholes[] = {"xkey", "xtoken", "xauth", "xsecret"};
    /* Servers differ in which case and punctuation they ignore, so all is ignored here. */
    char plain[64];
    size_t len = 0;
    for (; *name && len + 1 < sizeof plain; name++)
        if ((*name | 0x20) >= 'a' && (*name | 0x20) <= 'z')
            plain[len++] = (char)(*name | 0x20);
    plain[len] = '\0';
    for (size_t i = 0; i < COUNT(wholes); i++)
        if (strcmp(plain, wholes[i]) == 0)
            return PLACE_CERTAIN;
    if (strstr(plain, "authorization") || has_any(plain, endings, true))
        return PLACE_CERTAIN;
    return has_any(plain, hints, false) && !has_any(plain, others, false) ? PLACE_POSSIBLE
                                                                          : PLACE_NONE;
}

/* Appends `text` with the real key in it, if it is a stand-in with at most `beside` bytes more. */
static bool replace(struct swap *swap, const char *text, size_t beside, struct buf *out)
{
    for (size_t i = 0; i < swap->keys->len; i++) {
        const struct key *key = &swap->keys->items[i];
        const char *at = strstr(text, key->stand_in);
        if (!at || !host_matches(key->host, swap->host) ||
            strlen(text) - strlen(key->stand_in) > beside)
            continue;
        buf_add(out, text, at - text);
        buf_puts(out, key->value);
        buf_puts(out, at + strlen(key->stand_in));
        swap->used = key;
        return true;
    }
    return false;
}

static bool replace_basic(struct swap *swap, const char *token, struct buf *out)
{
    AUTO_BUF struct buf real = {0}, encoded = {0};
    AUTO_FREE char *pair = xstrdup(token + strspn(token, " "));
    pair[vt_base64_decode(pair)] = '\0';
    /* An e-mail address as the user's name may be long. */
    size_t beside = strchr(pair, '@') ? HOST_NAME_SIZE : BESIDE_MAX;
    if (!replace(swap, pair, beside, &real))
        return false;
    escape_base64(real.data, real.len, &encoded);
    buf_printf(out, "Basic %s", buf_str(&encoded));
    /* First, since a spelling that is masked inside it would leave its ends. */
    struct strv secrets = {0};
    strv_add(&secrets, encoded.data);
    strv_append(&secrets, &swap->secrets);
    strv_free(&swap->secrets);
    swap->secrets = secrets;
    return true;
}

/* One credential, perhaps after a scheme's name. Of several, the server may take another. */
static bool is_single(const char *value)
{
    size_t scheme = strspn(value, LETTERS "-");
    if (value[scheme] == ' ')
        value += scheme + strspn(value + scheme, " ");
    return !strpbrk(value, ",; \t");
}

void swap_header(struct swap *swap, const char *name, const char *value, struct buf *out)
{
    enum place place = place_of(name);
    size_t beside = BESIDE_MAX;
    /* Where browsers, which cannot set headers on a WebSocket, put a key. */
    if (strcasecmp(name, "sec-websocket-protocol") == 0 && strcasestr(value, "api-key.")) {
        place = PLACE_CERTAIN;
        beside = strcasestr(strcasestr(value, "api-key.") + 1, "api-key.") ? 0 : HOST_NAME_SIZE;
    } else if (place != PLACE_NONE && !is_single(value)) {
        beside = 0;
    }
    if (place != PLACE_NONE &&
        (strncasecmp(value, "basic ", 6) == 0 ? replace_basic(swap, value + 6, out)
                                              : replace(swap, value, beside, out)))
        return;
    if (place == PLACE_CERTAIN && *value && strcasecmp(value, "bearer") != 0)
        swap->foreign = "a header";
    buf_puts(out, value);
}

/* `name` ends in its "=". */
static bool is_bare(const char *name)
{
    return strcasecmp(name, "key=") == 0 || strcasecmp(name, "token=") == 0;
}

static void swap_parameter(struct swap *swap, const char *text, size_t len, struct buf *out)
{
    AUTO_BUF struct buf name = {0}, value = {0}, real = {0};
    const char *equals = memchr(text, '=', len);
    size_t start = equals ? (size_t)(equals + 1 - text) : len;
    url_decode(text, start, &name);
    url_decode(text + start, len - start, &value);
    enum place place = place_of(buf_str(&name));
    if (place != PLACE_NONE && replace(swap, buf_str(&value), 0, &real)) {
        buf_add(out, text, start);
        url_encode(buf_str(&real), out);
        return;
    }
    if ((place == PLACE_CERTAIN && value.len > 0) ||
        (is_bare(name.data) && value.len >= KEY_LIKE_MIN))
        swap->foreign = "the query";
    buf_add(out, text, len);
}

void swap_path(struct swap *swap, const char *path, struct buf *out)
{
    size_t len = strcspn(path, "?");
    buf_add(out, path, len);
    for (path += len; *path; path += len) {
        buf_u8(out, *path++);
        len = strcspn(path, "&;");
        swap_parameter(swap, path, len, out);
    }
}

void keys_strip_query(const char *path, struct buf *out)
{
    size_t len;
    for (path += strcspn(path, "?"); *path++; path += len) {
        len = strcspn(path, "&");
        AUTO_FREE char *name = xstrndup(path, zmin(strcspn(path, "=") + 1, len));
        if (place_of(name) != PLACE_CERTAIN && !is_bare(name))
            buf_printf(out, "%.*s&", (int)len, path);
    }
}
