#include "backend/egress/upstream.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/url.h"

static void read_one(json_object *json, const char *key, struct upstream *upstream,
                     struct strv *warnings)
{
    AUTO_FREE char *given = xstrdup(js_str(json, key, ""));
    const char *trimmed = text_trim(given);
    AUTO_FREE char *text = xasprintf("%s%s", strstr(trimmed, "://") ? "" : "http://", trimmed);
    struct url url;
    *upstream = (struct upstream){.set = *trimmed, .usable = url_parse(text, &url)};
    if (upstream->set && !upstream->usable)
        strv_addf(warnings,
                  "%s_proxy is not an http:// or https:// URL, so nothing can go through it", key);
    if (!upstream->usable)
        return;
    upstream->secure = url.secure;
    upstream->host = url.host;
    if (!url.user)
        return;
    AUTO_BUF struct buf user = {0}, token = {0};
    url_decode(url.user, url.user_len, &user);
    if (!strchr(buf_str(&user), ':'))
        buf_u8(&user, ':');
    escape_base64(user.data, user.len, &token);
    upstream->password = xstrdup((char *)memchr(buf_str(&user), ':', user.len) + 1);
    upstream->token = buf_take(&token);
}

void upstreams_read(json_object *json, struct upstreams *upstreams, struct strv *warnings)
{
    *upstreams = (struct upstreams){0};
    read_one(json, "http", &upstreams->http, warnings);
    read_one(json, "https", &upstreams->https, warnings);
    AUTO_FREE char *list = xstrdup(js_str(json, "no_proxy", ""));
    char *rest = list;
    for (char *item; (item = strsep(&rest, ", \t\r\n"));)
        if (*item)
            strv_add(&upstreams->exceptions, item);
}

void upstreams_free(struct upstreams *upstreams)
{
    free(upstreams->http.password);
    free(upstreams->http.token);
    free(upstreams->https.password);
    free(upstreams->https.token);
    strv_free(&upstreams->exceptions);
}

/* As curl reads them: a name stands for its subdomains too, with or without a dot in front. */
static bool is_excepted(const char *item, const struct host *host)
{
    if (strcmp(item, "*") == 0)
        return true;
    item += text_starts(item, "*.") ? 2 : item[0] == '.';
    struct host named;
    if (!host_parse_authority(item, strlen(item), host->port, &named) || named.port != host->port)
        return false;
    AUTO_FREE char *below = xasprintf("*.%s", named.name);
    return host_matches(named.name, host->name) || host_matches(below, host->name);
}

const struct upstream *upstream_for(const struct upstreams *upstreams, const struct host *host,
                                    bool secure)
{
    const struct upstream *upstream = secure ? &upstreams->https : &upstreams->http;
    if (!upstream->set)
        return NULL;
    for (size_t i = 0; i < upstreams->exceptions.len; i++)
        if (is_excepted(upstreams->exceptions.items[i], host))
            return NULL;
    return upstream;
}

void upstream_authorize(const struct upstream *upstream, struct buf *out)
{
    if (upstream->token)
        buf_printf(out, "Proxy-Authorization: Basic %s\r\n", upstream->token);
}
