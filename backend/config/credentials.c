#include "backend/config/credentials.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/network.h"

/* An agent that asks whether to use a key remembers its last 20 characters, so they never vary. */
#define STAND_IN_TAIL "-abx-tui-stand-in-key"

enum {
    RANDOM_BYTES = 16
};

/* Tools tell kinds of key apart by these, which give nothing away. The longer come first. */
static const char *const prefixes[] = {"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-",
                                       "sk-",           "github_pat_",   "ghp_",    "glpat-"};

static char *make_stand_in(const char *real, struct err *err)
{
    uint8_t random[RANDOM_BYTES];
    struct buf text = {0};
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        fail_errno(err, "cannot make a stand-in key");
        return NULL;
    }
    for (size_t i = 0; i < COUNT(prefixes) && text.len == 0; i++)
        if (text_starts(real, prefixes[i]))
            buf_puts(&text, prefixes[i]);
    buf_puts(&text, "abx");
    for (size_t i = 0; i < sizeof random; i++)
        buf_printf(&text, "%02x", random[i]);
    buf_puts(&text, STAND_IN_TAIL);
    return buf_take(&text);
}

static void hosts_of(const struct spec *spec, const char *name, struct strv *hosts)
{
    size_t len = strlen(name);
    for (size_t i = 0; i < spec->secrets.len; i++)
        if (text_starts(spec->secrets.items[i], name) && spec->secrets.items[i][len] == '=')
            strv_add(hosts, spec->secrets.items[i] + len + 1);
}

static void give(struct plan *plan, const char *name, const char *value)
{
    strv_setenv(&plan->env, name, value);
    strv_setenv(&plan->spec.keys, name, outside_source(&plan->outside, name));
}

/* So that the proxy keeps it out of prompts and the audit. Not all that is let in is a secret. */
static void tell_proxy(struct plan *plan, const char *name, const char *real)
{
    static const char *const keys[] = {"*KEY", "*TOKEN", "*SECRET", "*PASSWORD", NULL};
    bool stored = strcmp(outside_source(&plan->outside, name), OUTSIDE_SECRETS) == 0;
    if (!spec_proxied(&plan->spec) || (!stored && !strv_env_matches(name, keys)))
        return;
    json_object *key = js_new("variable", name);
    js_set_str(key, "value", real);
    json_object_array_add(js_get(plan->proxy, "keys_inside"), key);
}

static bool hold(struct plan *plan, const char *name, const char *real, const struct strv *hosts,
                 struct err *err)
{
    AUTO_FREE char *copy = xstrdup(real), *stand_in = make_stand_in(real, err);
    const char *value = text_trim(copy);
    if (!stand_in)
        return false;
    if (!text_is_clean(value))
        return fail(err, "%s has a line break or a control character, so no header can carry it",
                    name);
    give(plan, name, stand_in);
    for (size_t i = 0; i < hosts->len; i++) {
        AUTO_FREE char *entry = xasprintf("%s=%s", name, hosts->items[i]);
        if (!list_add(&plan->spec, "secrets", entry, err))
            return false;
        if (!spec_proxied(&plan->spec))
            continue;
        json_object *key = js_new("variable", name);
        js_set_str(key, "host", hosts->items[i]);
        js_set_str(key, "stand_in", stand_in);
        js_set_str(key, "value", value);
        json_object_array_add(js_get(plan->proxy, "keys"), key);
    }
    return true;
}

/* NULL when a stand-in will do. With the network off, nothing could use the real one either. */
static const char *why_not_held(const struct spec *spec, const struct strv *hosts)
{
    return !spec_sandboxed(spec)           ? "there is no proxy without a sandbox"
           : spec->network == NETWORK_OPEN ? "there is no proxy on an open network"
           : hosts->len == 0               ? "the proxy cannot stand in for it"
                                           : NULL;
}

static bool provide(struct plan *plan, const char *name, bool is_agents, struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_STRV struct strv hosts = {0};
    const char *real = outside_get(&plan->outside, name);
    if (!real || strv_getenv(&spec->keys, name))
        return true;
    if (strv_has(&spec->allowed_keys, name) || (is_agents && !spec_sandboxed(spec))) {
        give(plan, name, real);
        tell_proxy(plan, name, real);
        return true;
    }
    hosts_of(spec, name, &hosts);
    if (is_agents && hosts.len == 0 && plan->agent.key_hosts.len > 0)
        network_key_hosts(plan, &hosts);
    const char *why = why_not_held(spec, &hosts);
    if (!why)
        return hold(plan, name, real, &hosts, err);
    AUTO_FREE char *warning =
        xasprintf("%s is left out: %s; --allow-key %s lets the real one in", name, why, name);
    if (strv_has(&plan->agent.required, name))
        return fail(err, "%s", warning);
    return list_add(spec, "warnings", warning, err);
}

/* To name a variable in a file's "variables" is to let it in, unless it is declared a secret. */
static bool allow_named_variables(struct plan *plan, struct err *err)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item->kind == CONF_VARIABLE && !strv_getenv(&plan->spec.secrets, item->name) &&
            !list_add(&plan->spec, "allowed_keys", item->name, err))
            return false;
    }
    return true;
}

bool credentials_plan(const struct wish *wish, struct plan *plan, struct err *err)
{
    const struct strv *own = &plan->agent.keys;
    struct spec *spec = &plan->spec;
    js_set(plan->proxy, "keys", json_object_new_array());
    js_set(plan->proxy, "keys_inside", json_object_new_array());
    bool ok = allow_named_variables(plan, err);
    for (size_t i = 0; ok && i < own->len && !wish->no_api_key; i++)
        ok = provide(plan, own->items[i], true, err) || plan_obstacle(wish, plan, err);
    for (size_t i = 0; ok && i < spec->secrets.len; i++) {
        const char *entry = spec->secrets.items[i];
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        if (outside_get(&plan->outside, name))
            ok = provide(plan, name, false, err);
        else
            ok =
                outside_check(&plan->outside, err) &&
                fail(err, "the secret %s has no value; export it, or run \"abx-tui secret set %s\"",
                     name, name);
        ok = ok || plan_obstacle(wish, plan, err);
    }
    for (size_t i = 0; ok && i < spec->allowed_keys.len; i++)
        ok = provide(plan, spec->allowed_keys.items[i], false, err);
    return ok;
}

static void describe_one(const char *name, bool inside, const struct strv *hosts, json_object *list)
{
    json_object *credential = js_new("name", name);
    js_set_bool(credential, "inside", inside);
    js_set_strv(credential, "hosts", hosts);
    json_object_array_add(list, credential);
}

json_object *credentials_describe(const struct spec *spec)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < spec->keys.len; i++) {
        AUTO_FREE char *name = xstrndup(spec->keys.items[i], strcspn(spec->keys.items[i], "="));
        AUTO_STRV struct strv hosts = {0};
        if (!strv_has(&spec->allowed_keys, name) && spec_sandboxed(spec))
            hosts_of(spec, name, &hosts);
        describe_one(name, hosts.len == 0, &hosts, list);
    }
    if (spec->signed_in)
        describe_one("sign-in", true, &spec->signed_in_hosts, list);
    return list;
}
