/* The "network" key: a mode, or agbx's policy and audit, which are checked but not yet applied. */
#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "backend/base/text.h"
#include "backend/config/conf_reader.h"
#include "backend/config/outside.h"
#include "backend/config/value.h"

#define DIGITS "0123456789"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_" DIGITS

enum {
    HOST_MAX = 253,
    LABEL_MAX = 63
};

static bool is_host_rule(const char *rule)
{
    struct in_addr address;
    if (strlen(rule) > HOST_MAX || inet_aton(rule, &address))
        return false;
    rule += text_starts(rule, "*.") ? 2 : 0;
    do {
        size_t len = strspn(rule, LABEL_CHARACTERS);
        if (len == 0 || len > LABEL_MAX || (rule[len] && rule[len] != '.'))
            return false;
        rule += len + (rule[len] == '.');
    } while (*rule);
    return true;
}

static bool read_denied(struct conf_reader *r, json_object *value)
{
    const char *rule = conf_text(r, value, "a rule");
    return rule &&
           (is_host_rule(rule) ||
            yaml_fail(r->path, value, r->err,
                      "\"%s\" is not a host name such as example.com or *.example.com", rule));
}

static bool grant(struct conf_reader *r, json_object *at, const char *what, const char *object)
{
    AUTO_FREE char *words = xasprintf("%s %s", what, object);
    return conf_add(r, at, CONF_GRANT, NULL, words);
}

static bool read_allowed(struct conf_reader *r, json_object *value)
{
    return read_denied(r, value) && grant(r, value, "reach", json_object_get_string(value));
}

static bool read_rules(struct conf_reader *r, json_object *mapping)
{
    return conf_read_each(r, js_get(mapping, "allow"), read_allowed) &&
           conf_read_each(r, js_get(mapping, "deny"), read_denied);
}

static bool read_policy(struct conf_reader *r, json_object *policy)
{
    static const char *const keys[] = {"default", "allow", "deny", NULL};
    if (!yaml_check_keys(r->path, policy, keys, r->err))
        return false;
    json_object *fallback = js_get(policy, "default");
    const char *action = js_str(policy, "default", "");
    bool allows = strcasecmp(action, "allow") == 0;
    if (!allows && strcasecmp(action, "deny") != 0)
        return yaml_fail(r->path, fallback ? fallback : policy, r->err,
                         "a policy needs \"default: allow\" or \"default: deny\"");
    r->has_policy = true;
    return (!allows || grant(r, fallback, "reach", "every host that is not denied")) &&
           read_rules(r, policy) && conf_add(r, policy, CONF_UNSUPPORTED, "network.policy", NULL);
}

/* As Go writes them: 168h, 1h30m. */
static bool is_duration(const char *text)
{
    static const char *const units[] = {"ns", "us", "µs", "ms", "s", "m", "h"};
    if (strcmp(text, "0") == 0)
        return true;
    while (*text) {
        size_t digits = strspn(text, DIGITS "."), unit = 0;
        while (unit < COUNT(units) && !text_starts(text + digits, units[unit]))
            unit++;
        if (digits == 0 || unit == COUNT(units))
            return false;
        text += digits + strlen(units[unit]);
    }
    return true;
}

static bool read_retention(struct conf_reader *r, json_object *retention)
{
    static const char *const keys[] = {"max_runs", "max_age", NULL};
    static const struct value_type runs_type = {VALUE_COUNT, 0, INT32_MAX, NULL};
    AUTO_FREE char *runs = NULL, *age = NULL;
    int64_t count;
    if (!yaml_check_keys(r->path, retention, keys, r->err) ||
        !yaml_text(r->path, retention, "max_runs", &runs, r->err) ||
        !yaml_text(r->path, retention, "max_age", &age, r->err))
        return false;
    if (runs && *runs && !value_parse(&runs_type, runs, &count, r->err))
        return conf_blame(r, js_get(retention, "max_runs"));
    return !age || is_duration(age) ||
           yaml_fail(r->path, js_get(retention, "max_age"), r->err,
                     "\"%s\" is not a duration such as 168h or 1h30m", age);
}

static bool read_audit(struct conf_reader *r, json_object *audit)
{
    static const char *const keys[] = {"log_directory", "retention", "redact", NULL};
    static const char *const redact_keys[] = {"headers", "query_parameters", NULL};
    json_object *redact = js_get(audit, "redact"), *folder = js_get(audit, "log_directory");
    AUTO_STRV struct strv names = {0};
    if (!yaml_check_keys(r->path, audit, keys, r->err) ||
        !yaml_check_keys(r->path, redact, redact_keys, r->err) ||
        !yaml_list(r->path, redact, "headers", &names, r->err) ||
        !yaml_list(r->path, redact, "query_parameters", &names, r->err) ||
        !read_retention(r, js_get(audit, "retention")))
        return false;
    if (!folder)
        return yaml_fail(r->path, audit, r->err, "the audit has no \"log_directory\"");
    const char *text = conf_text(r, folder, "log_directory");
    if (!text)
        return false;
    AUTO_FREE char *path = variable_expand(text, r->context->variables, r->err);
    return (path || conf_blame(r, folder)) && grant(r, folder, "log the traffic in", path) &&
           conf_add(r, audit, CONF_UNSUPPORTED, "network.audit", NULL);
}

bool conf_read_network(struct conf_reader *r, json_object *value)
{
    static const char *const shared_keys[] = {"mode", "policy", "audit", NULL};
    static const char *const provider_keys[] = {"mode", "allow", "deny", NULL};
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
           (yaml_is_empty(policy) || read_policy(r, policy)) &&
           (yaml_is_empty(audit) || read_audit(r, audit));
}
