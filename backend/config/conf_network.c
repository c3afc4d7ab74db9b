/* The keys that configure the proxy: "network", with agbx's policy and audit, and the secrets. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/text.h"
#include "backend/config/conf_reader.h"
#include "backend/config/lists.h"
#include "backend/config/outside.h"
#include "backend/config/presets.h"

static bool add_entry(struct conf_reader *r, json_object *at, const char *key, const char *text)
{
    const struct spec_list *list = list_find(key);
    AUTO_SPEC struct spec trial = {0};
    if (!list_add(&trial, key, text, r->err))
        return conf_blame(r, at);
    const char *item = list_of(&trial, list)->items[0];
    AUTO_FREE char *words = list->grant ? xasprintf("%s %s", list->grant, item) : NULL;
    return conf_add(r, at, CONF_ENTRY, key, item) &&
           (!words || conf_add(r, at, CONF_GRANT, NULL, words));
}

bool conf_read_entry(struct conf_reader *r, json_object *value, const char *key)
{
    const char *text = conf_text(r, value, key);
    return text && add_entry(r, value, key, text);
}

/* A list, a lone value, or for NAME=VALUE items a mapping. */
static bool read_entries(struct conf_reader *r, json_object *value, const char *key)
{
    if (json_object_is_type(value, json_type_array)) {
        js_each(item, value)
            if (!yaml_is_empty(item) && !read_entries(r, item, key))
                return false;
        return true;
    }
    const char *shape = list_find(key)->placeholder;
    if (!json_object_is_type(value, json_type_object) || !shape || !strchr(shape, '='))
        return yaml_is_empty(value) || conf_read_entry(r, value, key);
    json_object_object_foreach(value, name, right) {
        const char *text = conf_text(r, right, name);
        AUTO_FREE char *joined = text ? xasprintf("%s=%s", name, text) : NULL;
        if (!joined || !add_entry(r, right, key, joined))
            return false;
    }
    return true;
}

bool conf_read_secrets(struct conf_reader *r, json_object *value)
{
    return read_entries(r, value, "secrets");
}

static bool read_preset(struct conf_reader *r, json_object *value)
{
    AUTO_STRV struct strv hosts = {0};
    const char *name = conf_text(r, value, "presets");
    if (!name)
        return false;
    if (!presets_hosts(r->context->paths, name, &hosts, r->err))
        return conf_blame(r, value);
    for (size_t i = 0; i < hosts.len; i++)
        if (!add_entry(r, value, "allow", hosts.items[i]))
            return false;
    return true;
}

static bool read_rules(struct conf_reader *r, json_object *mapping)
{
    return read_entries(r, js_get(mapping, "allow"), "allow") &&
           read_entries(r, js_get(mapping, "deny"), "deny");
}

static bool read_policy(struct conf_reader *r, json_object *policy)
{
    static const char *const keys[] = {"default", "allow", "deny", NULL};
    if (!yaml_check_keys(r->path, policy, keys, r->err))
        return false;
    json_object *fallback = js_get(policy, "default");
    if (yaml_is_empty(fallback))
        return yaml_fail(r->path, policy, r->err,
                         "a policy needs \"default: allow\", \"default: deny\" or "
                         "\"default: ask\"");
    r->has_policy = true;
    return conf_read_setting(r, fallback, "policy") && read_rules(r, policy);
}

/* As Go writes them: 168h, 1h30m. Negative when it is none. */
static double parse_duration(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3},
                 {"s", 1},     {"m", 60},    {"h", 3600}};
    double total = 0;
    if (strcmp(text, "0") == 0)
        return 0;
    while (*text) {
        /* Not strtod, whose decimal point is the locale's. */
        double number = 0, scale = 0;
        size_t digits = 0, unit = 0;
        for (; (*text >= '0' && *text <= '9') || (*text == '.' && scale == 0); text++) {
            number = *text == '.' ? number : number * 10 + (*text - '0');
            scale = *text == '.' ? 1 : scale * 10;
            digits += *text != '.';
        }
        while (unit < COUNT(units) &&
               strncasecmp(text, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        if (digits == 0 || digits > 12 || unit == COUNT(units))
            return -1;
        total += number / (scale > 0 ? scale : 1) * units[unit].seconds;
        text += strlen(units[unit].name);
    }
    return total < 1e12 ? total : -1;
}

static bool read_retention(struct conf_reader *r, json_object *retention)
{
    static const char *const keys[] = {"max_runs", "max_age", NULL};
    json_object *runs = js_get(retention, "max_runs"), *age = js_get(retention, "max_age");
    if (!yaml_check_keys(r->path, retention, keys, r->err) ||
        (!yaml_is_empty(runs) && !conf_read_setting(r, runs, "audit-runs")))
        return false;
    if (yaml_is_empty(age))
        return true;
    const char *text = conf_text(r, age, "max_age");
    if (!text)
        return false;
    double seconds = parse_duration(text);
    if (seconds < 0)
        return yaml_fail(r->path, age, r->err, "\"%s\" is not a duration such as 168h or 1h30m",
                         text);
    AUTO_FREE char *whole = xasprintf("%lld", seconds > 0 && seconds < 1 ? 1 : (long long)seconds);
    return conf_add(r, age, CONF_SETTING, "audit-seconds", whole);
}

static bool read_audit(struct conf_reader *r, json_object *audit)
{
    static const char *const keys[] = {"log_directory", "retention", "redact", NULL};
    static const char *const redact_keys[] = {"headers", "query_parameters", NULL};
    json_object *redact = js_get(audit, "redact"), *folder = js_get(audit, "log_directory");
    if (!yaml_check_keys(r->path, audit, keys, r->err) ||
        !yaml_check_keys(r->path, redact, redact_keys, r->err) ||
        !read_entries(r, js_get(redact, "headers"), "redact_headers") ||
        !read_entries(r, js_get(redact, "query_parameters"), "redact_query") ||
        !read_retention(r, js_get(audit, "retention")))
        return false;
    if (!folder)
        return yaml_fail(r->path, audit, r->err, "the audit has no \"log_directory\"");
    const char *text = conf_text(r, folder, "log_directory");
    if (!text)
        return false;
    AUTO_FREE char *expanded = variable_expand(text, r->context->variables, r->err);
    if (!expanded)
        return conf_blame(r, folder);
    AUTO_FREE char *path = paths_expand(r->context->paths, r->folder, expanded);
    return conf_add(r, folder, CONF_SETTING, "audit", path);
}

bool conf_read_network(struct conf_reader *r, json_object *value)
{
    static const char *const shared_keys[] = {"mode",     "policy",  "audit", "routes",
                                              "forwards", "presets", NULL};
    static const char *const provider_keys[] = {"mode",     "allow",   "deny", "routes",
                                                "forwards", "presets", NULL};
    if (json_object_is_type(value, json_type_string))
        return conf_read_setting(r, value, "network");
    if (!yaml_check_keys(r->path, value, r->agent ? provider_keys : shared_keys, r->err))
        return false;
    json_object *mode = js_get(value, "mode"), *policy = js_get(value, "policy"),
                *audit = js_get(value, "audit");
    if (!r->has_policy && (js_get(value, "allow") || js_get(value, "deny")))
        return yaml_fail(r->path, value, r->err,
                         "a provider's network rules need a network.policy at the top level");
    return (yaml_is_empty(mode) || conf_read_setting(r, mode, "network")) && read_rules(r, value) &&
           read_entries(r, js_get(value, "routes"), "routes") &&
           read_entries(r, js_get(value, "forwards"), "forwards") &&
           conf_read_each(r, js_get(value, "presets"), read_preset) &&
           (yaml_is_empty(policy) || read_policy(r, policy)) &&
           (yaml_is_empty(audit) || read_audit(r, audit));
}
