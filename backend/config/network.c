#include "backend/config/network.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/presets.h"
#include "backend/config/reach.h"
#include "backend/config/standing.h"

static bool is_loopback(const struct host *host)
{
    return strcmp(host->name, "localhost") == 0 ||
           (host->literal && (text_starts(host->name, "127.") || strcmp(host->name, "::1") == 0 ||
                              strcmp(host->name, "0.0.0.0") == 0));
}

char *network_base_url(const struct spec *spec)
{
    struct host host;
    const char *rest;
    if (!spec->base_url || !spec_proxied(spec) || !reach_parse_url(spec->base_url, &host, &rest) ||
        !is_loopback(&host))
        return xstrdup(spec->base_url);
    return xasprintf("%.*s://" REACH_HOST_ALIAS ":%u%s", (int)strcspn(spec->base_url, ":"),
                     spec->base_url, host.port, rest);
}

/* An agent may name a host by a variable, as a cloud's region does. */
static void expand_hosts(const struct plan *plan, const struct strv *hosts, struct strv *out)
{
    for (size_t i = 0; i < hosts->len; i++) {
        struct err missing; /* which is reported where the variable is required */
        char rule[HOST_NAME_SIZE];
        AUTO_FREE char *name = variable_expand(hosts->items[i], &plan->outside.values, &missing);
        if (name && host_parse_rule(name, rule) && !strv_has(out, rule))
            strv_add(out, rule);
    }
}

static bool endpoint_of(const struct plan *plan, struct host *host)
{
    AUTO_FREE char *url = network_base_url(&plan->spec);
    const char *rest;
    return url && strv_getenv(&plan->agent.option_variables, "base-url") &&
           reach_parse_url(url, host, &rest);
}

void network_key_hosts(const struct plan *plan, struct strv *hosts)
{
    struct host endpoint;
    if (endpoint_of(plan, &endpoint))
        strv_add(hosts, endpoint.name);
    else
        expand_hosts(plan, &plan->agent.key_hosts, hosts);
}

static bool has_route(const struct spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->routes.len; i++) {
        struct route route;
        struct err checked_before;
        if (reach_parse_route(spec->routes.items[i], &route, &checked_before) &&
            strcmp(route.host.name, name) == 0)
            return true;
    }
    return false;
}

/* An address that the user gave may be private, or on any port. An agent's default may not. */
static bool route_to_endpoint(struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    const char *origin = strv_getenv(&plan->origins, "base-url"), *rest;
    struct route route = {0};
    if (!spec->base_url || !origin || strcmp(origin, plan->agent.path) == 0)
        return true;
    if (!reach_parse_url(spec->base_url, &route.to, &rest))
        return fail_usage(err, "%s: the proxy cannot read the host of %s", origin, spec->base_url);
    route.host = route.to;
    if (is_loopback(&route.to))
        strcpy(route.host.name, REACH_HOST_ALIAS); /* NOLINT: it fits */
    else if (has_route(spec, route.host.name))
        return true;
    route.host.literal &= !is_loopback(&route.to);
    AUTO_FREE char *text = reach_route_text(&route);
    return list_add(spec, "routes", text, err);
}

/* A file that says "default: deny" lists all that it allows, as it does for agbx. */
static bool file_denies_the_rest(const struct wish *wish, const struct plan *plan)
{
    return plan->spec.policy == UNLISTED_DENY && !strv_getenv(&wish->settings, "policy");
}

static bool add_own_hosts(const struct wish *wish, struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_STRV struct strv own = {0};
    char rule[HOST_NAME_SIZE];
    network_key_hosts(plan, &spec->model_hosts);
    expand_hosts(plan, &plan->agent.startup_hosts, &spec->startup_hosts);
    size_t vital = spec->model_hosts.len;
    expand_hosts(plan, &plan->agent.model_hosts, &spec->model_hosts);
    strv_append(&own, &spec->model_hosts);
    expand_hosts(plan, &plan->agent.hosts, &own);
    for (size_t i = 0; i < spec->secrets.len; i++)
        strv_add(&own, strchr(spec->secrets.items[i], '=') + 1);
    for (size_t i = 0; i < own.len && !file_denies_the_rest(wish, plan); i++)
        if (host_parse_rule(own.items[i], rule) && !list_add(spec, "allow", rule, err))
            return false;
    for (size_t i = 0; i < vital; i++) {
        const char *why, *name = spec->model_hosts.items[i];
        if (!has_route(spec, name) && reach_verdict(spec, name, &why) == VERDICT_DENY)
            strv_addf(&plan->notes, "%s cannot reach %s: %s", spec->agent, name, why);
    }
    return true;
}

/* What an agent calls by itself and does without would otherwise be a question at every start. */
static bool add_unwanted_hosts(struct plan *plan, struct err *err)
{
    AUTO_STRV struct strv hosts = {0};
    expand_hosts(plan, &plan->agent.unwanted_hosts, &hosts);
    /* With a base URL, the usual API holds no stand-in, and so would take anybody's key. */
    expand_hosts(plan, &plan->agent.key_hosts, &hosts);
    for (size_t i = 0; i < hosts.len; i++) {
        const char *why;
        if (reach_verdict(&plan->spec, hosts.items[i], &why) == VERDICT_ASK &&
            !list_add(&plan->spec, "deny", hosts.items[i], err))
            return false;
    }
    return true;
}

static bool add_chosen_hosts(const struct paths *paths, const struct wish *wish, struct plan *plan,
                             struct err *err)
{
    AUTO_STRV struct strv allow = {0}, deny = {0};
    if (!standing_load(paths, plan->spec.dir, &allow, &deny, err))
        return false;
    for (size_t i = 0; i < wish->presets.len; i++)
        if (!presets_hosts(paths, wish->presets.items[i], &allow, err))
            return fail_wrap(err, "--preset");
    return list_add_all(&plan->spec, "allow", &allow, err) &&
           list_add_all(&plan->spec, "deny", &deny, err);
}

static void set_variables(struct strv *env)
{
    static const char *const proxies[] = {"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"};
    static const char *const bundles[] = {
        "SSL_CERT_FILE", "CURL_CA_BUNDLE",    "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
        "PIP_CERT",      "CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE"};
    AUTO_FREE char *url = xasprintf("http://127.0.0.1:%d", SPEC_PROXY_PORT);
    AUTO_FREE char *java = xasprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d "
                                     "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d",
                                     SPEC_PROXY_PORT, SPEC_PROXY_PORT);
    for (size_t i = 0; i < COUNT(proxies); i++)
        strv_setenv(env, proxies[i], url);
    for (size_t i = 0; i < COUNT(bundles); i++)
        strv_setenv(env, bundles[i], SPEC_STAGED "/" SPEC_BUNDLE_FILE);
    strv_setenv(env, "NO_PROXY", "localhost,127.0.0.1,::1");
    strv_setenv(env, "no_proxy", "localhost,127.0.0.1,::1");
    strv_setenv(env, "NODE_EXTRA_CA_CERTS", SPEC_STAGED "/" SPEC_CA_FILE);
    strv_setenv(env, "NODE_USE_ENV_PROXY", "1");
    strv_setenv(env, "GRADLE_OPTS", java);
    strv_addf(env, "MAVEN_OPTS=%s -Daether.connector.http.useSystemProperties=true", java);
}

static char *absolute(const struct paths *paths, const char *path)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    return paths_expand(paths, cwd ? cwd : paths->home, path);
}

static const char *either(const struct outside *outside, const char *lower, const char *upper)
{
    const char *value = outside_get(outside, lower);
    return value ? value : outside_get(outside, upper);
}

/* The proxy has no environment, so it is told what the user's says. */
static void describe_surroundings(const struct paths *paths, const struct outside *outside,
                                  json_object *launch)
{
    static const char *const names[] = {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
                                        "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"};
    const char *all = either(outside, "all_proxy", "ALL_PROXY");
    const char *http = either(outside, "http_proxy", "HTTP_PROXY");
    const char *https = either(outside, "https_proxy", "HTTPS_PROXY");
    json_object *upstream = js_new("no_proxy", either(outside, "no_proxy", "NO_PROXY"));
    js_set_str(upstream, "http", http ? http : all);
    js_set_str(upstream, "https", https ? https : all);
    js_set(launch, "upstream", upstream);

    AUTO_STRV struct strv files = {0}, folders = {0};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *given = outside_get(outside, names[i]);
        AUTO_FREE char *path = given ? absolute(paths, given) : NULL;
        if (path && !strv_has(&files, path))
            strv_add(&files, path);
    }
    AUTO_FREE char *list = xstrdup(outside_get(outside, "SSL_CERT_DIR"));
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));)
        if (*folder)
            strv_take(&folders, absolute(paths, folder));
    js_set_strv(launch, "ca_files", &files);
    js_set_strv(launch, "ca_dirs", &folders);
}

static void warn_without_proxy(struct plan *plan)
{
    struct spec *spec = &plan->spec;
    bool reaches = !spec_sandboxed(spec) || spec->network == NETWORK_OPEN;
    const char *cause = spec_sandboxed(spec) ? "the proxy" : "a sandbox";
    if (reaches && (spec->deny.len > 0 ||
                    (strv_getenv(&plan->origins, "policy") && spec->policy != UNLISTED_ALLOW)))
        strv_addf(&spec->warnings, "the network policy has no effect without %s", cause);
    if (reaches && spec->audit)
        strv_addf(&spec->warnings, "the traffic is not audited without %s", cause);
    if (reaches && strv_getenv(&plan->origins, "dlp") && spec->dlp != SPEC_DLP_OFF)
        strv_addf(&spec->warnings, "requests are not checked for secrets without %s", cause);
    if (spec->routes.len > 0 || spec->forwards.len > 0)
        strv_addf(&plan->notes, "routes and forwards have no effect without %s", cause);
}

bool network_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err)
{
    plan->proxy = json_object_new_object();
    if (!spec_proxied(&plan->spec)) {
        warn_without_proxy(plan);
        return true;
    }
    set_variables(&plan->env);
    describe_surroundings(paths, &plan->outside, plan->proxy);
    js_set_bool(plan->proxy, "offer", wish->attended && plan->spec.policy == UNLISTED_ASK);
    return add_chosen_hosts(paths, wish, plan, err) && route_to_endpoint(plan, err) &&
           add_own_hosts(wish, plan, err) && add_unwanted_hosts(plan, err);
}

static const struct mount *writable_mount_of(const struct spec *spec, const char *path)
{
    const struct mount *found = NULL;
    for (const struct mount *one = spec->mounts; one < spec->mounts + spec->mount_count; one++)
        if (path_within(path, one->source) &&
            (!found || strlen(one->source) > strlen(found->source)))
            found = one;
    return found && !found->read_only ? found : NULL;
}

/* Follows links, but none that a sandbox could have made. What is missing is kept as it reads. */
static char *resolve_safely(const struct spec *spec, const char *path, struct err *err)
{
    AUTO_FREE char *copy = path_clean(path);
    char *real = xstrdup("");
    for (char *rest = copy + 1, *name; real && (name = strsep(&rest, "/"));) {
        AUTO_FREE char *parent = real, *next = xasprintf("%s/%s", parent, name);
        real = realpath(next, NULL);
        real = real ? real : xstrdup(next);
        if (strcmp(real, next) != 0 && writable_mount_of(spec, *parent ? parent : "/")) {
            fail(err, "%s is a link in a folder that the sandbox can write", next);
            mem_free_at(&real);
        }
    }
    return real;
}

/* A mount point cannot be renamed, so each folder on the way becomes one. */
static bool pin_read_only(struct spec *spec, const struct mount *outer, const char *path,
                          struct err *err)
{
    AUTO_FREE char *base = xstrdup(outer->target);
    size_t skip = strlen(outer->source);
    if (!path[skip])
        return fail(err, "%s is mounted in the sandbox; choose a folder of its own", path);
    for (const char *end = path + skip; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *source = xstrndup(path, end - path);
        AUTO_FREE char *target = xasprintf("%s%s", base, source + skip);
        if (!spec_add_mount(spec, source, target, !*end, err))
            return false;
    }
    return true;
}

static bool secure_audit(const struct paths *paths, struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_FREE char *given = absolute(paths, spec->audit);
    AUTO_FREE char *path = resolve_safely(spec, given, err);
    if (!path || !spec_set(spec, "audit", path, err))
        return false;
    const struct mount *outer = writable_mount_of(spec, path);
    if (outer)
        strv_add(&plan->folders, path);
    return !outer || pin_read_only(spec, outer, path, err);
}

static bool secure_classifier(const struct paths *paths, struct spec *spec, struct err *err)
{
    const char *name = spec->dlp_classifier;
    AUTO_FREE char *found = strchr(name, '/') ? absolute(paths, name) : file_find_program(name);
    if (!found || access(found, X_OK) < 0 || file_is_dir(found))
        return fail(err, "%s is not a program that you can run", name);
    AUTO_FREE char *path = resolve_safely(spec, found, err);
    if (path && writable_mount_of(spec, path))
        return fail(err, "%s runs on the host, so it cannot be where the sandbox can write", path);
    return path && spec_set(spec, "dlp-classifier", path, err);
}

bool network_secure_files(const struct paths *paths, struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    return !spec_proxied(spec) ||
           ((!spec->audit || secure_audit(paths, plan, err) || fail_wrap(err, "the audit")) &&
            (!spec->dlp_classifier || secure_classifier(paths, spec, err) ||
             fail_wrap(err, "the classifier")));
}
