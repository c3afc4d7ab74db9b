#include "backend/egress/proxy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/log.h"
#include "backend/egress/confine.h"
#include "backend/egress/control.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/classifier.h"
#include "backend/egress/inspect/dlp.h"
#include "backend/egress/peer.h"
#include "backend/egress/tls.h"

enum {
    ASK_SECONDS = 60,
    ASK_SECONDS_MAX = 86400,
    SPARE_DESCRIPTORS = 128,
};

/* Rules, and here addresses too, since a route may be known by one. */
static bool read_hosts(json_object *request, const char *key, struct strv *hosts, struct err *err)
{
    js_each(item, js_get(request, key)) {
        const char *text = item ? json_object_get_string(item) : "";
        struct host host;
        if (!host_parse(text, strlen(text), &host) && !host_parse_rule(text, host.name))
            return fail(err, "\"%s\" in %s is not a host name", text, key);
        strv_add(hosts, host.name);
    }
    return true;
}

static bool start_dlp(struct proxy *proxy, json_object *settings, struct err *err)
{
    static const char *const actions[] = {[ACTION_OFF] = "off",
                                          [ACTION_REDACT] = "redact",
                                          [ACTION_BLOCK] = "block",
                                          [ACTION_ASK] = "ask"};
    for (; strcmp(actions[proxy->dlp_action], js_str(settings, "action", "off")) != 0;
         proxy->dlp_action++)
        if (proxy->dlp_action == ACTION_ASK)
            return fail(err, "the action on secrets must be off, redact, block or ask");
    if (proxy->dlp_action == ACTION_OFF)
        return true;
    AUTO_STRV struct strv command = {0};
    js_strv(settings, "classifier", &command);
    if (command.len > 0 &&
        !(proxy->classifier = classifier_start(proxy->loop, &command, CLASSIFIER_SECONDS, err)))
        return false;
    proxy->dlp = dlp_new(js_bool(settings, "personal"));
    for (size_t i = 0; i < proxy->keys.len; i++) {
        const struct key *key = &proxy->keys.items[i];
        dlp_add_secret(proxy->dlp, key->variable, key->value);
        dlp_add_stand_in(proxy->dlp, key->stand_in);
    }
    return true;
}

static bool start_audit(struct proxy *proxy, json_object *request, struct err *err)
{
    json_object *settings = js_get(request, "audit");
    if (!settings)
        return true;
    proxy->audit = audit_open(settings, js_str(request, "session", ""), err);
    if (!proxy->audit)
        return false;
    for (size_t i = 0; i < proxy->keys.len; i++)
        audit_add_secret(proxy->audit, proxy->keys.items[i].variable, proxy->keys.items[i].value);
    const struct upstream *upstreams[] = {&proxy->upstreams.http, &proxy->upstreams.https};
    for (size_t i = 0; i < COUNT(upstreams); i++) {
        if (!upstreams[i]->token)
            continue;
        audit_add_secret(proxy->audit, "proxy credentials", upstreams[i]->token);
        if (*upstreams[i]->password)
            audit_add_secret(proxy->audit, "proxy password", upstreams[i]->password);
    }
    return dup2(audit_log_fd(proxy->audit), STDERR_FILENO) >= 0 ||
           fail_errno(err, "cannot write to the audit's log");
}

/* Real keys that the user has let into the sandbox. */
static void add_keys_inside(struct proxy *proxy, json_object *request)
{
    js_each(key, js_get(request, "keys_inside")) {
        const char *variable = js_str(key, "variable", ""), *value = js_str(key, "value", "");
        audit_add_secret(proxy->audit, variable, value);
        if (proxy->dlp)
            dlp_add_key_inside(proxy->dlp, variable, value);
    }
}

static void load_redactions(struct proxy *proxy, json_object *request)
{
    AUTO_STRV struct strv sent = {0};
    if (!proxy->dlp)
        return;
    dlp_load(proxy->dlp, js_get(request, "redactions"));
    proxy->project = xstrdup(js_str(js_get(request, "dlp"), "project", ""));
    js_strv(js_get(request, "redactions"), "sent", &sent);
    js_strv(js_get(request, "dlp"), "always_sent", &sent);
    for (size_t i = 0; i < sent.len; i++)
        questions_consent(proxy, sent.items[i]);
}

static bool read_settings(struct proxy *proxy, json_object *request, struct strv *warnings,
                          struct err *err)
{
    /* A server that was running before an upgrade starts the new proxy. */
    int64_t version = js_int(request, "version", 0);
    if (version < 1 || version > PROXY_VERSION)
        return fail(err,
                    "the installed abx-egress speaks version %d, and the server another; run "
                    "\"abx-tui server restart\"",
                    PROXY_VERSION);
    int64_t seconds = js_int(request, "ask_seconds", ASK_SECONDS);
    if (seconds < 0 || seconds > ASK_SECONDS_MAX)
        return fail(err, "ask_seconds must be from 0 to %d", ASK_SECONDS_MAX);
    proxy->ask_seconds = (unsigned)seconds;
    js_strv(request, "protected_branches", &proxy->protected_branches);
    upstreams_read(js_get(request, "upstream"), &proxy->upstreams, warnings);
    return net_policy_read(js_get(request, "policy"), &proxy->policy, err) &&
           keys_read(js_get(request, "keys"), &proxy->keys, err) &&
           read_hosts(request, "foreign_ok", &proxy->foreign_ok, err) &&
           read_hosts(request, "model_hosts", &proxy->model_hosts, err) &&
           read_hosts(request, "git_hosts", &proxy->git_hosts, err);
}

bool proxy_start(struct proxy *proxy, json_object *request, json_object *reply, struct err *err)
{
    AUTO_STRV struct strv warnings = {0}, files = {0}, folders = {0};
    js_strv(request, "ca_files", &files);
    js_strv(request, "ca_dirs", &folders);
    /* What forks comes before the CA's key exists. */
    if (!read_settings(proxy, request, &warnings, err) || !start_audit(proxy, request, err) ||
        !start_dlp(proxy, js_get(request, "dlp"), err) ||
        !(proxy->tls = tls_new(js_str(request, "session", ""), &files, &folders, &warnings, err)))
        return false;
    add_keys_inside(proxy, request);
    load_redactions(proxy, request);

    size_t descriptors = confine_descriptors(2 * PROXY_CONNECTIONS_MAX + SPARE_DESCRIPTORS);
    proxy->connections_max = (descriptors - zmin(descriptors / 2, SPARE_DESCRIPTORS)) / 2;
    const char *folder = proxy->audit ? audit_folder(proxy->audit) : NULL;
    AUTO_FREE char *confinement = confine(tls_paths(proxy->tls), folder, &warnings);
    js_set_str(reply, "ca", tls_certificate(proxy->tls));
    js_set_str(reply, "confinement", confinement);
    js_set_strv(reply, "warnings", &warnings);
    if (folder)
        js_set_str(reply, "audit", folder);
    proxy->started = true;
    return true;
}

bool proxy_set_policy(struct proxy *proxy, json_object *json, struct err *err)
{
    /* One that cannot be read denies everything. */
    struct net_policy old = proxy->policy;
    bool good = net_policy_read(json, &proxy->policy, err);
    ledger_review(&proxy->ledger, &old, &proxy->policy);
    net_policy_free(&old);
    questions_review(proxy);
    peers_review(proxy);
    return good;
}

void proxy_stop(struct proxy *proxy)
{
    peers_close(proxy);
    questions_free(&proxy->questions);
    classifier_free(proxy->classifier);
    proxy->classifier = NULL;
    audit_finish(proxy->audit);
    proxy->audit = NULL;
}

void proxy_free(struct proxy *proxy)
{
    net_policy_free(&proxy->policy);
    keys_free(&proxy->keys);
    strv_free(&proxy->foreign_ok);
    strv_free(&proxy->model_hosts);
    strv_free(&proxy->git_hosts);
    strv_free(&proxy->protected_branches);
    upstreams_free(&proxy->upstreams);
    tls_free(proxy->tls);
    dlp_free(proxy->dlp);
    free(proxy->project);
    ledger_free(&proxy->ledger);
    free(proxy->last_refusal);
}

bool proxy_restores(const struct proxy *proxy)
{
    return proxy->dlp && secret_map_count(dlp_map(proxy->dlp)) > 0;
}

void proxy_changed(struct proxy *proxy)
{
    control_announce(proxy->control);
}

void proxy_found(struct proxy *proxy, unsigned count, const char *kinds, const char *host,
                 const char *outcome)
{
    if (count == 0)
        return;
    proxy->findings += count;
    AUTO_JS json_object *event = js_new("event", "finding");
    js_set_str(event, "kinds", kinds);
    js_set_str(event, "host", host);
    js_set_str(event, "outcome", outcome);
    control_tell(proxy->control, event);
    proxy_changed(proxy);
}

void proxy_refused(struct proxy *proxy, const char *text)
{
    proxy->denied++;
    /* A client that retries in a loop would push everything else out of the log. */
    if (!proxy->last_refusal || strcmp(proxy->last_refusal, text) != 0)
        log_line("%s", text);
    free(proxy->last_refusal);
    proxy->last_refusal = xstrdup(text);
    proxy_changed(proxy);
}
