#include "backend/web/route.h"

#include <string.h>

#include "backend/base/text.h"
#include "backend/web/api.h"
#include "backend/web/assets.h"

#define API "/api/"
#define BOM "\xef\xbb\xbf"

enum {
    REQUESTS_PER_S = 100,
    REQUESTS_BURST = 300,
    GUESSES_PER_S = 1,
    GUESSES_BURST = 10,
    LOGIN_MAX = 1 << 10
};

struct route {
    const char *method;
    const char *path; /* "*" is a session's name */
    enum access needs;
    enum {
        TAKES_NOTHING,
        TAKES_JSON,
        TAKES_IMAGE,
        TAKES_SOCKET
    } takes;
    void (*serve)(struct peer *peer);
};

/* The right token is never held up by others' guesses, and is too long to be found by them. */
static bool may_guess(struct peer *peer)
{
    struct web *web = peer->web;
    return rate_allows(&web->guesses, uv_now(web->loop), GUESSES_PER_S, GUESSES_BURST) ||
           peer_refuse(peer, 429, "too many wrong tokens; wait a moment");
}

/* For a request with the right token. On failure it has been refused. */
static bool give_pass(struct peer *peer, struct pass *pass)
{
    const struct gate *gate = &peer->web->gate;
    struct err err;
    if (!gate_sign_in(gate, &peer->http, pass, &err))
        return peer_refuse(peer, 409, "%s", err.text);
    gate_set_cookie(gate, &peer->http, pass, &peer->headers);
    return true;
}

static void serve_page(struct peer *peer)
{
    struct pass pass;
    AUTO_FREE char *token = peer_query(peer, "t");
    if (!token) {
        assets_serve(peer, "/index.html", 200);
    } else if (!token_matches(&peer->web->gate.token, token)) {
        if (may_guess(peer))
            assets_serve(peer, "/index.html", 401);
    } else if (give_pass(peer, &pass)) {
        buf_printf(&peer->headers, "Location: /#key=%s\r\n", pass.key);
        peer_reply(peer, 303, "text/plain", "", 0);
    }
}

static void serve_asset(struct peer *peer)
{
    assets_serve(peer, peer->path, 200);
}

static void serve_login(struct peer *peer)
{
    struct pass pass;
    if (!token_matches(&peer->web->gate.token, js_str(peer->message, "token", ""))) {
        if (may_guess(peer))
            peer_refuse(peer, 401, "that is not the token");
    } else if (give_pass(peer, &pass)) {
        AUTO_JS json_object *body = js_new("key", pass.key);
        peer_reply_json(peer, 200, body);
    }
}

static void serve_logout(struct peer *peer)
{
    struct err err;
    AUTO_JS json_object *body = json_object_new_object();
    gate_set_cookie(&peer->web->gate, &peer->http, NULL, &peer->headers);
    if (!gate_sign_out(&peer->web->gate, &peer->http, &err)) {
        peer_refuse(peer, 409,
                    "%s; a copy of this sign-in still works, until you delete " TOKEN_FILE
                    " and restart \"abx-tui web\"",
                    err.text);
        return;
    }
    for (struct peer *other = peer->web->peers; other; other = other->next)
        if (other != peer)
            peer_review(other);
    peer_reply_json(peer, 200, body);
}

static const struct route routes[] = {
    {"GET", "/", ACCESS_NONE, TAKES_NOTHING, serve_page},
    {"POST", API "login", ACCESS_NONE, TAKES_JSON, serve_login},
    {"POST", API "logout", ACCESS_NONE, TAKES_NOTHING, serve_logout},
    {"GET", API "options", ACCESS_FULL, TAKES_NOTHING, api_options},
    {"GET", API "dirs", ACCESS_FULL, TAKES_NOTHING, api_dirs},
    {"GET", API "live", ACCESS_FULL, TAKES_SOCKET, api_live},
    {"GET", API "sessions", ACCESS_COOKIE, TAKES_NOTHING, api_list},
    {"POST", API "sessions", ACCESS_FULL, TAKES_JSON, api_start},
    {"GET", API "sessions/*", ACCESS_FULL, TAKES_NOTHING, api_get},
    {"DELETE", API "sessions/*", ACCESS_FULL, TAKES_NOTHING, api_stop},
    {"POST", API "sessions/*/answer", ACCESS_FULL, TAKES_JSON, api_answer},
    {"POST", API "sessions/*/image", ACCESS_FULL, TAKES_IMAGE, api_image},
    {"GET", API "sessions/*/terminal", ACCESS_FULL, TAKES_SOCKET, api_terminal},
};
static const struct route asset_route = {"GET", NULL, ACCESS_NONE, TAKES_NOTHING, serve_asset};

static bool matches(const char *pattern, struct peer *peer)
{
    size_t before = strcspn(pattern, "*");
    if (!pattern[before] || strncmp(pattern, peer->path, before) != 0)
        return strcmp(pattern, peer->path) == 0;
    const char *name = peer->path + before;
    size_t len = strcspn(name, "/");
    if (len == 0 || strcmp(name + len, pattern + before + 1) != 0)
        return false;
    if (!peer->name)
        peer->name = xstrndup(name, len);
    return true;
}

static bool is_read(const struct peer *peer)
{
    return strcmp(peer->http.method, "GET") == 0 || strcmp(peer->http.method, "HEAD") == 0;
}

/* Appends the other methods that the path takes. */
static const struct route *find_route(struct peer *peer, struct buf *others)
{
    const char *method = is_read(peer) ? "GET" : peer->http.method;
    for (const struct route *route = routes; route < routes + COUNT(routes); route++) {
        if (!matches(route->path, peer))
            continue;
        if (strcmp(route->method, method) == 0)
            return route;
        buf_printf(others, "%s%s", others->len ? ", " : "", route->method);
    }
    return is_read(peer) && !text_starts(peer->path, API) ? &asset_route : NULL;
}

static bool check_access(struct peer *peer, enum access needs)
{
    if (peer->access >= needs)
        return true;
    if (peer->access == ACCESS_COOKIE)
        return peer_refuse(peer, 401, "the cookie comes without its key; sign in again");
    return (!http_get(&peer->http, "authorization") || may_guess(peer)) &&
           peer_refuse(peer, 401, "sign in, or send the token as \"Authorization: Bearer\"");
}

bool route_admit(struct peer *peer)
{
    struct web *web = peer->web;
    const struct http *http = &peer->http;
    struct err err;
    if (!gate_check_source(&web->gate, http, &err))
        return peer_refuse(peer, 403, "%s", err.text);
    if (text_starts(peer->path, API) && gate_is_foreign(http))
        return peer_refuse(peer, 403, "the request comes from another site");
    if (!is_read(peer) && !http_get(http, GATE_HEADER))
        return peer_refuse(peer, 403, "a change needs the header " GATE_HEADER);

    AUTO_BUF struct buf others = {0};
    const struct route *route = peer->route = find_route(peer, &others);
    peer->access = gate_access(&web->gate, http);
    if (!rate_allows(peer->access == ACCESS_NONE ? &web->strangers : &web->members,
                     uv_now(web->loop), REQUESTS_PER_S, REQUESTS_BURST))
        return peer_refuse(peer, 429, "more than %d requests a second", REQUESTS_PER_S);
    if (!check_access(peer, route ? route->needs : ACCESS_FULL))
        return false;
    if (!route && others.len == 0)
        return peer_refuse(peer, 404, "there is no such path");
    if (!route) {
        http_write_field(&peer->headers, "Allow", buf_str(&others));
        return peer_refuse(peer, 405, "this path takes %s", others.data);
    }
    peer->body_max = route->takes == TAKES_IMAGE   ? WEB_IMAGE_MAX
                     : route->needs == ACCESS_FULL ? WEB_JSON_MAX
                                                   : LOGIN_MAX;
    /* Browsers always send it on these, so its absence means that something has removed it. */
    bool by_cookie = route->needs == ACCESS_FULL && !http_get(http, "authorization");
    return !by_cookie || (is_read(peer) && route->takes != TAKES_SOCKET) ||
           http_get(http, "origin") || peer_refuse(peer, 403, "the request has no Origin");
}

void route_serve(struct peer *peer)
{
    if (peer->route->takes == TAKES_JSON) {
        /* A body may be a file, as an editor saved it. */
        if (text_starts(buf_str(&peer->body), BOM))
            buf_drop(&peer->body, strlen(BOM));
        peer->message = js_parse(buf_str(&peer->body), peer->body.len);
        if (!json_object_is_type(peer->message, json_type_object)) {
            peer_refuse(peer, 400, "the body is not a JSON object");
            return;
        }
    }
    peer->route->serve(peer);
}
