#include "backend/egress/verdict.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

static bool read_rules(json_object *list, struct strv *rules, struct err *err)
{
    if (list && !json_object_is_type(list, json_type_array))
        return fail(err, "rules must be a list");
    js_each(item, list) {
        char rule[HOST_NAME_SIZE];
        const char *text = item ? json_object_get_string(item) : "";
        if (!host_parse_rule(text, rule))
            return fail(err, "\"%s\" is not a host name such as example.com or *.example.com",
                        text);
        strv_add(rules, rule);
    }
    return true;
}

static bool read_host(json_object *object, const char *key, const char *port_key, struct host *host)
{
    const char *text = js_str(object, key, "");
    int64_t port = js_int(object, port_key, 0);
    if (!host_parse(text, strlen(text), host) || port < 0 || port > UINT16_MAX)
        return false;
    host->port = (unsigned)port;
    return true;
}

static bool read_route(json_object *json, struct route *route, struct err *err)
{
    if (read_host(json, "host", "port", &route->host) &&
        read_host(json, "address", "to_port", &route->to) && route->to.port &&
        (!*js_str(json, "as", "") || read_host(json, "as", "to_port", &route->as)))
        return true;
    return fail(err, "a route needs a host, an address and a port: %s", js_text(json, false));
}

static bool read_policy(json_object *json, struct net_policy *policy, struct err *err)
{
    const char *fallback = js_str(json, "default", "");
    if (strcmp(fallback, "allow") == 0)
        policy->fallback = VERDICT_ALLOW;
    else if (strcmp(fallback, "ask") == 0)
        policy->fallback = VERDICT_ASK;
    else if (strcmp(fallback, "deny") != 0)
        return fail(err, "a policy's default must be allow, deny or ask");

    json_object *ceilings = js_get(json, "ceilings"), *routes = js_get(json, "routes");
    if (ceilings && !json_object_is_type(ceilings, json_type_array))
        return fail(err, "ceilings must be a list");
    policy->ceilings = xcalloc(js_len(ceilings) + 1, sizeof *policy->ceilings);
    js_each(list, ceilings)
        if (!read_rules(list, &policy->ceilings[policy->ceiling_count++], err))
            return false;
    policy->routes = xcalloc(js_len(routes) + 1, sizeof *policy->routes);
    js_each(route, routes)
        if (!read_route(route, &policy->routes[policy->route_count++], err))
            return false;
    return read_rules(js_get(json, "allow"), &policy->allow, err) &&
           read_rules(js_get(json, "deny"), &policy->deny, err);
}

bool net_policy_read(json_object *json, struct net_policy *policy, struct err *err)
{
    *policy = (struct net_policy){0};
    if (read_policy(json, policy, err))
        return true;
    net_policy_free(policy);
    return false;
}

void net_policy_free(struct net_policy *policy)
{
    strv_free(&policy->allow);
    strv_free(&policy->deny);
    for (size_t i = 0; i < policy->ceiling_count; i++)
        strv_free(&policy->ceilings[i]);
    free(policy->ceilings);
    free(policy->routes);
    *policy = (struct net_policy){0};
}

static bool is_web_port(unsigned port)
{
    return port == 80 || port == 443;
}

static const struct route *find_route(const struct net_policy *policy, const struct host *host)
{
    for (size_t i = 0; i < policy->route_count; i++) {
        const struct route *route = &policy->routes[i];
        if (strcmp(route->host.name, host->name) == 0 &&
            (route->host.port ? route->host.port == host->port
                              : is_web_port(host->port) || host->port == route->to.port))
            return route;
    }
    return NULL;
}

struct verdict verdict_for_host(const struct net_policy *policy, const struct host *host)
{
    if (host_match_any(&policy->deny, host->name))
        return (struct verdict){VERDICT_DENY, "it is on the deny list", NULL};
    for (size_t i = 0; i < policy->ceiling_count; i++)
        if (!host_match_any(&policy->ceilings[i], host->name))
            return (struct verdict){VERDICT_DENY, "it is outside the allowed destinations", NULL};
    const struct route *route = find_route(policy, host);
    if (route)
        return (struct verdict){VERDICT_ALLOW, "it has a route", route};
    if (!is_web_port(host->port))
        return (struct verdict){VERDICT_DENY, "only ports 80 and 443 are open", NULL};
    if (host->literal)
        return (struct verdict){VERDICT_DENY, "it is an address and not a name", NULL};
    if (host_match_any(&policy->allow, host->name))
        return (struct verdict){VERDICT_ALLOW, "it is on the allow list", NULL};
    return (struct verdict){policy->fallback,
                            policy->fallback == VERDICT_ALLOW ? "the default allows it"
                                                              : "it is not on the allow list",
                            NULL};
}

struct range {
    uint8_t prefix[16];
    unsigned bits;
    const char *kind;
};

static const struct range ranges_4[] = {
    {{0}, 8, "unspecified"},
    {{10}, 8, "private"},
    {{100, 64}, 10, "private"},
    {{127}, 8, "loopback"},
    {{168, 63, 129, 16}, 32, "private"}, /* Azure's host agent, in public space */
    {{169, 254}, 16, "link-local"},
    {{172, 16}, 12, "private"},
    {{192, 0, 0}, 24, "reserved"},
    {{192, 0, 2}, 24, "reserved"},
    {{192, 88, 99}, 24, "reserved"},
    {{192, 168}, 16, "private"},
    {{198, 18}, 15, "reserved"},
    {{198, 51, 100}, 24, "reserved"},
    {{203, 0, 113}, 24, "reserved"},
    {{224}, 4, "multicast"},
    {{240}, 4, "reserved"},
};

/* An IPv4 address follows each of these prefixes. */
static const struct range carriers[] = {
    {{[10] = 0xff, 0xff}, 96, "mapped"},
    {{0, 0x64, 0xff, 0x9b}, 96, "NAT64"},
    {{0x20, 0x02}, 16, "6to4"},
};

static const struct range ranges_6[] = {
    {{0}, 128, "unspecified"},
    {{[15] = 1}, 128, "loopback"},
    {{0xfc}, 7, "private"},
    {{0xfe, 0x80}, 10, "link-local"},
    {{0xff}, 8, "multicast"},
    {{0x20, 0x01}, 23, "reserved"}, /* with Teredo */
    {{0x20, 0x01, 0x0d, 0xb8}, 32, "reserved"},
    {{0x3f, 0xff}, 20, "reserved"},
    {{0x20}, 3, NULL}, /* all that is public */
    {{0}, 0, "reserved"},
};

static const struct range *find_range(const struct range *ranges, size_t count,
                                      const uint8_t *bytes)
{
    for (const struct range *range = ranges; range < ranges + count; range++) {
        unsigned whole = range->bits / 8, rest = range->bits % 8;
        if (memcmp(bytes, range->prefix, whole) == 0 &&
            (rest == 0 || (bytes[whole] ^ range->prefix[whole]) >> (8 - rest) == 0))
            return range;
    }
    return NULL;
}

static const char *kind_of_4(const void *bytes)
{
    const struct range *range = find_range(ranges_4, COUNT(ranges_4), bytes);
    return range ? range->kind : NULL;
}

const char *verdict_for_address(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return kind_of_4(&((const struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family != AF_INET6)
        return "reserved";
    const uint8_t *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
    const struct range *carrier = find_range(carriers, COUNT(carriers), bytes);
    if (carrier)
        return kind_of_4(bytes + carrier->bits / 8);
    return find_range(ranges_6, COUNT(ranges_6), bytes)->kind;
}
