#include "backend/server/egress_start.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/presets.h"
#include "backend/config/reach.h"
#include "backend/config/standing.h"

enum {
    EGRESS_VERSION = 1,
    LAUNCH_VERSION = 1,
    ROOTS_MAX = 8 << 20
};

static json_object *describe_dlp(const struct paths *paths, const struct spec *spec)
{
    AUTO_FREE char *action = spec_get(spec, "dlp");
    AUTO_STRV struct strv classifier = {0}, always_sent = {0};
    struct err asked_again;
    json_object *dlp = js_new("action", action);
    if (spec->dlp_classifier)
        strv_add(&classifier, spec->dlp_classifier);
    js_set_bool(dlp, "personal", spec->dlp_personal);
    js_set_strv(dlp, "classifier", &classifier);
    standing_load_secrets(paths, spec->dir, &always_sent, &asked_again);
    js_set_str(dlp, "project", spec->dir);
    js_set_strv(dlp, "always_sent", &always_sent);
    return dlp;
}

static json_object *describe_audit(const struct spec *spec)
{
    json_object *audit = js_new("directory", spec->audit);
    js_set_int(audit, "max_runs", spec->audit_runs);
    js_set_int(audit, "max_age_seconds", spec->audit_seconds);
    js_set_strv(audit, "headers", &spec->redact_headers);
    js_set_strv(audit, "query_parameters", &spec->redact_query);
    return audit;
}

/* A push is only seen where the proxy intercepts: at the known code hosts, and on each route. */
static void list_git_hosts(const struct paths *paths, const struct spec *spec, struct strv *hosts)
{
    if (spec->protected_branches.len == 0)
        return;
    strv_append(hosts, &spec->git_hosts);
    presets_git_hosts(paths, hosts);
    for (size_t i = 0; i < spec->routes.len; i++) {
        struct route route;
        struct err checked_before;
        if (reach_parse_route(spec->routes.items[i], &route, &checked_before))
            strv_add(hosts, route.host.name);
    }
}

json_object *egress_start_request(const struct paths *paths, const struct spec *spec,
                                  json_object *launch)
{
    static const char *const passed_on[] = {"keys", "keys_inside", "upstream", "ca_files",
                                            "ca_dirs"};
    AUTO_STRV struct strv git_hosts = {0}, model_hosts = {0};
    json_object *request = js_new("op", "start");
    js_set_int(request, "version", EGRESS_VERSION);
    js_set_str(request, "session", spec->name);
    js_set(request, "policy", reach_policy(spec));
    js_set_int(request, "ask_seconds", spec->ask_timeout);
    for (size_t i = 0; i < COUNT(passed_on); i++)
        if (js_get(launch, passed_on[i]))
            js_set(request, passed_on[i], json_object_get(js_get(launch, passed_on[i])));
    js_set_strv(request, "foreign_ok", &spec->signed_in_hosts);
    strv_append(&model_hosts, &spec->model_hosts);
    if (spec->dlp != SPEC_DLP_OFF)
        presets_model_hosts(paths, &model_hosts);
    js_set_strv(request, "model_hosts", &model_hosts);
    list_git_hosts(paths, spec, &git_hosts);
    js_set_strv(request, "protected_branches", &spec->protected_branches);
    js_set_strv(request, "git_hosts", &git_hosts);
    js_set(request, "dlp", describe_dlp(paths, spec));
    if (spec->audit)
        js_set(request, "audit", describe_audit(spec));
    return request;
}

json_object *egress_forward_request(const char *forward)
{
    unsigned port, host_port;
    struct err checked_before;
    reach_parse_forward(forward, &port, &host_port, &checked_before);
    json_object *request = js_new("op", "forward");
    js_set_int(request, "port", port);
    js_set_int(request, "host_port", host_port);
    return request;
}

/* Only the certificates: a file that the user's tools read may hold a private key as well. */
static void add_certificates(const char *path, struct buf *out)
{
    static const char begin[] = "-----BEGIN CERTIFICATE-----", end[] = "-----END CERTIFICATE-----";
    AUTO_BUF struct buf text = {0};
    struct err ignored; /* the proxy reports a file that it cannot read */
    file_read(path, ROOTS_MAX, &text, &ignored);
    const char *at = buf_str(&text), *last;
    for (; (at = strstr(at, begin)) && (last = strstr(at, end)); at = last) {
        buf_add(out, at, last - at);
        buf_printf(out, "%s\n", end);
    }
}

/* As OpenSSL reads such a folder: only the names that are hashes. */
static void add_folder(const char *folder, struct buf *out)
{
    AUTO_STRV struct strv names = {0};
    file_list(folder, &names);
    for (size_t i = 0; i < names.len && out->len < ROOTS_MAX; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        if (strspn(names.items[i], "0123456789abcdef") == 8 && names.items[i][8] == '.')
            add_certificates(path, out);
    }
}

static bool stage(const char *folder, const char *name, const struct buf *text, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return file_replace(path, text->data, text->len, 0644, false, err);
}

bool egress_stage_trust(const char *folder, const char *ca, json_object *launch, struct err *err)
{
    static const char *const roots[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv own = {0}, folders = {0};
    js_strv(launch, "ca_files", &own);
    buf_puts(&text, ca);
    for (size_t i = 0; i < own.len; i++)
        add_certificates(own.items[i], &text);
    js_strv(launch, "ca_dirs", &folders);
    for (size_t i = 0; i < folders.len; i++)
        add_folder(folders.items[i], &text);
    if (!stage(folder, SPEC_CA_FILE, &text, err))
        return false;
    for (size_t i = 0, before = text.len; i < COUNT(roots) && text.len == before; i++)
        add_certificates(roots[i], &text);
    return stage(folder, SPEC_BUNDLE_FILE, &text, err);
}

static bool has_secret(json_object *launch)
{
    json_object *upstream = js_get(launch, "upstream");
    return js_len(js_get(launch, "keys")) > 0 || js_len(js_get(launch, "keys_inside")) > 0 ||
           strchr(js_str(upstream, "http", ""), '@') || strchr(js_str(upstream, "https", ""), '@');
}

void egress_store_launch(const char *path, json_object *launch)
{
    /* By name, so that nothing that a later client adds is stored. */
    static const char *const harmless[] = {"upstream", "ca_files", "ca_dirs"};
    AUTO_JS json_object *file = json_object_new_object();
    struct err ignored; /* without the file, the user is told to restart the session */
    unlink(path);
    for (size_t i = 0; i < COUNT(harmless); i++)
        js_set(file, harmless[i], json_object_get(js_get(launch, harmless[i])));
    if (!has_secret(launch))
        js_store(path, LAUNCH_VERSION, file, &ignored);
}

json_object *egress_load_launch(const char *path)
{
    struct err ignored;
    return js_load(path, LAUNCH_VERSION, &ignored);
}

bool egress_store_redactions(const char *path, json_object *redactions, struct err *err)
{
    return js_store(path, EGRESS_VERSION, redactions, err);
}

bool egress_load_redactions(const char *path, json_object *request, struct err *err)
{
    if (!file_exists(path))
        return true;
    json_object *redactions = js_load(path, EGRESS_VERSION, err);
    js_set(request, "redactions", redactions);
    return redactions != NULL;
}
