#include "backend/config/lists.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/outside.h"
#include "backend/config/reach.h"
#include "backend/rules/rule.h"

#define AT(field) offsetof(struct spec, field)

static char *read_host_rule(const char *text, struct err *err)
{
    char rule[HOST_NAME_SIZE];
    if (host_parse_rule(text, rule))
        return xstrdup(rule);
    fail_usage(err, "\"%s\" is not a host name such as example.com or *.example.com%s", text,
               strchr(text, '/') || strchr(text, ':') ? "; leave out the scheme, port and path"
                                                      : "");
    return NULL;
}

static char *read_route(const char *text, struct err *err)
{
    struct route route;
    return reach_parse_route(text, &route, err) ? reach_route_text(&route) : NULL;
}

static char *read_forward(const char *text, struct err *err)
{
    unsigned port, host_port;
    if (!reach_parse_forward(text, &port, &host_port, err))
        return NULL;
    return host_port ? xasprintf("%u:%u", host_port, port) : xasprintf("%u", port);
}

static char *read_variable(const char *text, struct err *err)
{
    return variable_check_name(text, err) ? xstrdup(text) : NULL;
}

/* The error never quotes it: a key is easily typed in place of the host. */
static char *read_secret(const char *text, struct err *err)
{
    size_t len = variable_name_len(text);
    struct host host;
    char rule[HOST_NAME_SIZE];
    const char *given = text + len + (text[len] == '=');
    if (len > 0 && text[len] == '=' && host_parse_rule(given, rule))
        return xasprintf("%.*s=%s", (int)len, text, rule);
    if (len > 0 && text[len] == '=' && host_parse(given, strlen(given), &host))
        return xasprintf("%.*s=%s", (int)len, text, host.name);
    fail_usage(err, "give a variable's name and the host that its value is for, as in "
                    "GITHUB_TOKEN=api.github.com");
    return NULL;
}

static char *read_block_rule(const char *text, struct err *err)
{
    return rule_check(text, err) ? xstrdup(text) : NULL;
}

/* clang-format off */
const struct spec_list spec_lists[] = {
    {"allow", AT(allow), read_host_rule, "allow", "HOST",
     "let it reach this host; *.example.com is every name below", "reach"},
    {"deny", AT(deny), read_host_rule, "deny", "HOST",
     "refuse this host, whatever allows it", NULL},
    {"routes", AT(routes), read_route, "route", "HOST=ADDRESS:PORT",
     "send what is meant for HOST to this local service", "route"},
    {"forwards", AT(forwards), read_forward, "forward", "[HOST_PORT:]PORT",
     "offer this port of the sandbox on the host's loopback", "forward the port"},
    {"secrets", AT(secrets), read_secret, "secret", "VARIABLE=HOST",
     "give it a stand-in, which the proxy replaces for that host", "use your secret"},
    {"allowed_keys", AT(allowed_keys), read_variable, "allow-key", "VARIABLE",
     "let the real value of this key into the sandbox", "pass in your key"},
    {"copy", AT(copy), NULL, "copy", "PATTERN",
     "copy these ignored files into the checkout", "copy into a checkout"},
    {"fixed_deny", AT(fixed_deny), .read = read_host_rule},
    {"model_hosts", AT(model_hosts), .read = NULL},
    {"startup_hosts", AT(startup_hosts), .read = read_host_rule},
    {"signed_in_hosts", AT(signed_in_hosts), .read = NULL},
    {"git_hosts", AT(git_hosts), .read = read_host_rule},
    {"redact_headers", AT(redact_headers), .read = NULL},
    {"redact_query", AT(redact_query), .read = NULL},
    {"asks", AT(asks), .read = read_block_rule},
    {"fixed_rules", AT(fixed_rules), .read = read_block_rule},
    {"ceilings", AT(ceilings), .read = NULL},
    {"protected_branches", AT(protected_branches), .read = NULL},
    {"clauses", AT(clauses), .read = NULL},
    {"keys", AT(keys), .read = NULL},
    {"warnings", AT(warnings), .read = NULL},
    {0},
};
/* clang-format on */

const struct spec_list *list_find(const char *name)
{
    for (const struct spec_list *list = spec_lists; list->key; list++)
        if (strcmp(list->key, name) == 0 || (list->flag && strcmp(list->flag, name) == 0))
            return list;
    return NULL;
}

struct strv *list_of(const struct spec *spec, const struct spec_list *list)
{
    return (struct strv *)((const char *)spec + list->offset);
}

bool list_add(struct spec *spec, const char *name, const char *text, struct err *err)
{
    const struct spec_list *list = list_find(name);
    if (!list)
        return fail_usage(err, "there is no such list");
    struct strv *items = list_of(spec, list);
    AUTO_FREE char *copy = xstrdup(text);
    AUTO_FREE char *item = list->read ? list->read(text_trim(copy), err) : xstrdup(text);
    if (!item)
        return false;
    if (strv_has(items, item))
        return true;
    if (items->len == LIST_ITEMS_MAX)
        return fail_usage(err, "more than %d entries", LIST_ITEMS_MAX);
    strv_add(items, item);
    return true;
}

bool list_add_all(struct spec *spec, const char *name, const struct strv *items, struct err *err)
{
    for (size_t i = 0; i < items->len; i++)
        if (!list_add(spec, name, items->items[i], err))
            return false;
    return true;
}

bool lists_from_json(json_object *object, struct spec *spec, struct err *err)
{
    for (const struct spec_list *list = spec_lists; list->key; list++) {
        json_object *items = js_get(object, list->key);
        js_each(item, items)
            if (!list_add(spec, list->key, item ? json_object_get_string(item) : "", err))
                return fail_wrap(err, "%s", list->key);
    }
    return true;
}
