#include "backend/web/gate.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/web/revoked.h"

#define BEARER "Bearer "

static const char *host_of(const char *origin)
{
    return strstr(origin, "://") + strlen("://");
}

static void cut_suffix(char *text, const char *suffix)
{
    size_t len = strlen(text), cut = strlen(suffix);
    if (len > cut && strcmp(text + len - cut, suffix) == 0)
        text[len - cut] = '\0';
}

/* Into the form that a browser sends. */
static bool read_origin(struct gate *gate, const char *given, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(given);
    char *origin = gate->origin = xstrdup(text_trim(copy));
    for (char *c = origin; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    bool secure = text_starts(origin, "https://");
    cut_suffix(origin, "/");
    cut_suffix(origin, secure ? ":443" : ":80");
    const char *host = secure || text_starts(origin, "http://") ? host_of(origin) : "";
    return (*host && !host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-:[]")]) ||
           fail_usage(err, "--origin: \"%s\" is not an origin such as https://box.example.com",
                      given);
}

bool gate_init(struct gate *gate, const char *host, unsigned port, const char *origin,
               const char *state_folder, struct err *err)
{
    enum {
        IMPLIED_PORT = 80
    };
    const char *const names[] = {host, "localhost"};
    for (size_t i = 0; i < COUNT(names); i++) {
        strv_addf(&gate->hosts, "%s:%u", names[i], port);
        if (port == IMPLIED_PORT)
            strv_add(&gate->hosts, names[i]);
    }
    snprintf(gate->cookie_name, sizeof gate->cookie_name, "abx_web_%u", port);
    gate->revoked = xasprintf("%s/" REVOKED_FOLDER, state_folder);
    return !*origin || read_origin(gate, origin, err);
}

void gate_free(struct gate *gate)
{
    strv_free(&gate->hosts);
    free(gate->origin);
    free(gate->revoked);
}

static bool is_proxied(const struct gate *gate, const char *host)
{
    return gate->origin && strcasecmp(host, host_of(gate->origin)) == 0;
}

bool gate_check_source(const struct gate *gate, const struct http *http, struct err *err)
{
    const char *host = http_count(http, "host") == 1 ? http_get(http, "host") : "";
    const char *origin = http_get(http, "origin");
    bool direct = false;
    for (size_t i = 0; i < gate->hosts.len; i++)
        direct |= strcasecmp(host, gate->hosts.items[i]) == 0;
    if (!direct && !is_proxied(gate, host))
        return fail(err, "the Host is not %s; for another name, start with --origin",
                    gate->hosts.items[0]);
    /* A reverse proxy may have put our own name in the Host. */
    bool own = !origin || (gate->origin && strcmp(origin, gate->origin) == 0) ||
               (direct && text_starts(origin, "http://") && strcasecmp(host_of(origin), host) == 0);
    return (own && http_count(http, "origin") <= 1) || fail(err, "the Origin is another site's");
}

bool gate_is_foreign(const struct http *http)
{
    const char *site = http_get(http, "sec-fetch-site");
    return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
}

static void split_fields(const struct http *http, const char *name, const char *separator,
                         struct strv *items)
{
    for (size_t i = 0; i < http->field_count; i++) {
        if (strcasecmp(http->fields[i].name, name) != 0)
            continue;
        AUTO_FREE char *copy = xstrdup(http->fields[i].value);
        for (char *rest = copy, *item; (item = strsep(&rest, separator));)
            strv_add(items, text_trim(item));
    }
}

static bool has_key(const struct http *http, const struct pass *pass)
{
    AUTO_STRV struct strv keys = {0};
    split_fields(http, GATE_HEADER, ",", &keys);
    split_fields(http, "sec-websocket-protocol", ",", &keys);
    bool found = false;
    for (size_t i = 0; i < keys.len; i++)
        found |= token_equal(pass->key, keys.items[i]);
    return found;
}

static enum access find_pass(const struct gate *gate, const struct http *http, struct pass *found)
{
    enum {
        TRIES_MAX = 16
    };
    /* Another port may have set a cookie of the same name. */
    AUTO_STRV struct strv cookies = {0};
    AUTO_FREE char *prefix = xasprintf("%s=", gate->cookie_name);
    enum access access = ACCESS_NONE;
    split_fields(http, "cookie", ";", &cookies);
    for (size_t i = 0, tries = 0; i < cookies.len && tries < TRIES_MAX; i++) {
        struct pass pass;
        if (!text_starts(cookies.items[i], prefix))
            continue;
        tries++;
        if (!token_redeem(&gate->token, cookies.items[i] + strlen(prefix), &pass) ||
            revoked_has(gate->revoked, &pass))
            continue;
        *found = pass;
        if (has_key(http, &pass))
            return ACCESS_FULL;
        access = ACCESS_COOKIE;
    }
    return access;
}

enum access gate_access(const struct gate *gate, const struct http *http)
{
    const char *bearer = http_get(http, "authorization");
    if (bearer && strncasecmp(bearer, BEARER, strlen(BEARER)) == 0)
        return token_matches(&gate->token, bearer + strlen(BEARER)) ? ACCESS_FULL : ACCESS_NONE;
    struct pass pass;
    return find_pass(gate, http, &pass);
}

bool gate_sign_in(const struct gate *gate, const struct http *http, struct pass *pass,
                  struct err *err)
{
    if (find_pass(gate, http, pass) == ACCESS_NONE)
        token_issue(&gate->token, pass);
    return !revoked_has(gate->revoked, pass) ||
           fail_errno(err, "cannot look for sign-outs in %s", gate->revoked);
}

bool gate_sign_out(const struct gate *gate, const struct http *http, struct err *err)
{
    struct pass pass;
    return find_pass(gate, http, &pass) != ACCESS_FULL || revoked_add(gate->revoked, &pass, err);
}

void gate_set_cookie(const struct gate *gate, const struct http *http, const struct pass *pass,
                     struct buf *headers)
{
    const char *origin = http_get(http, "origin");
    bool secure =
        gate->origin && text_starts(gate->origin, "https://") &&
        (is_proxied(gate, http_get(http, "host")) || (origin && strcmp(origin, gate->origin) == 0));
    buf_printf(headers, "Set-Cookie: %s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s\r\n",
               gate->cookie_name, pass ? pass->cookie : "", pass ? TOKEN_PASS_S : 0,
               secure ? "; Secure" : "");
}
