#include "backend/config/reach.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    PORT_MAX = 65535
};

bool reach_parse_route(const char *text, struct route *route, struct err *err)
{
    size_t len = strcspn(text, "=");
    const char *to = text + len + (text[len] == '=');
    *route = (struct route){0};
    return ((host_parse_authority(text, len, 0, &route->host) ||
             host_parse(text, len, &route->host)) &&
            host_parse_authority(to, strlen(to), 0, &route->to)) ||
           fail_usage(err, "\"%s\" is not HOST=ADDRESS:PORT, as in model.test=127.0.0.1:11434",
                      text);
}

char *reach_route_text(const struct route *route)
{
    struct buf text = {0};
    host_write(&route->host, 0, &text);
    buf_u8(&text, '=');
    host_write(&route->to, 0, &text);
    return buf_take(&text);
}

static unsigned read_port(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    unsigned long port = digits <= 5 ? strtoul(*text, NULL, 10) : 0;
    *text += digits;
    return digits > 0 && port <= PORT_MAX ? (unsigned)port : 0;
}

bool reach_parse_forward(const char *text, unsigned *port, unsigned *host_port, struct err *err)
{
    const char *at = text;
    *host_port = 0;
    *port = read_port(&at);
    if (*at == ':' && *port) {
        at++;
        *host_port = *port;
        *port = read_port(&at);
    }
    return (*port && !*at) ||
           fail_usage(err, "\"%s\" is not PORT or HOST_PORT:PORT, each from 1 to %d", text,
                      PORT_MAX);
}

bool reach_parse_url(const char *url, struct host *host, const char **rest)
{
    bool secure = text_starts(url, "https://");
    if (!secure && !text_starts(url, "http://"))
        return false;
    const char *authority = url + strlen("http://") + secure;
    *rest = authority + strcspn(authority, "/?#");
    return host_parse_authority(authority, *rest - authority, secure ? HTTPS_PORT : HTTP_PORT,
                                host);
}

static json_object *describe_route(const struct route *route)
{
    json_object *object = js_new("host", route->host.name);
    js_set_int(object, "port", route->host.port);
    js_set_str(object, "address", route->to.name);
    js_set_int(object, "to_port", route->to.port);
    if (strcmp(route->host.name, REACH_HOST_ALIAS) == 0)
        js_set_str(object, "as", route->to.name);
    return object;
}

static json_object *split_words(const char *text)
{
    json_object *words = json_object_new_array();
    for (size_t len; *(text += strspn(text, " ")); text += len) {
        len = strcspn(text, " ");
        json_object_array_add(words, json_object_new_string_len(text, (int)len));
    }
    return words;
}

json_object *reach_policy(const struct spec *spec)
{
    AUTO_FREE char *fallback = spec_get(spec, "policy");
    json_object *policy = js_new("default", fallback);
    json_object *routes = json_object_new_array(), *ceilings = json_object_new_array();
    js_set_strv(policy, "allow", &spec->allow);
    js_set_strv(policy, "deny", &spec->deny);
    /* The proxy takes the first that fits, and ours are in the order weakest first. */
    for (size_t i = spec->routes.len; i-- > 0;) {
        struct route route;
        struct err checked_before;
        if (reach_parse_route(spec->routes.items[i], &route, &checked_before))
            json_object_array_add(routes, describe_route(&route));
    }
    for (size_t i = 0; i < spec->ceilings.len; i++)
        json_object_array_add(ceilings, split_words(spec->ceilings.items[i]));
    js_set(policy, "routes", routes);
    js_set(policy, "ceilings", ceilings);
    return policy;
}

enum verdict_action reach_verdict(const struct spec *spec, const char *name, const char **why)
{
    AUTO_JS json_object *json = reach_policy(spec);
    CLEANUP(net_policy_free) struct net_policy policy = {0};
    struct host host;
    struct err ignored;
    /* For a pattern, one name below it stands for all. */
    AUTO_FREE char *sample = xstrdup(name);
    *sample = *sample == '*' ? 'x' : *sample;
    *why = "it is not a host name";
    if (!host_parse_authority(sample, strlen(sample), HTTPS_PORT, &host))
        return VERDICT_DENY;
    net_policy_read(json, &policy, &ignored);
    struct verdict verdict = verdict_for_host(&policy, &host);
    *why = verdict.why;
    return verdict.action;
}
