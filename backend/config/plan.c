#include "backend/config/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/agent.h"
#include "backend/config/environment.h"
#include "backend/sandbox/busybox.h"
#include "backend/sandbox/probe.h"

void wish_free(struct wish *wish)
{
    strv_free(&wish->args);
    strv_free(&wish->dirs);
    strv_free(&wish->settings);
}

void plan_free(struct plan *plan)
{
    spec_free(&plan->spec);
    strv_free(&plan->env);
}

static char *resolve_folder(const struct paths *paths, const char *given, struct err *err)
{
    AUTO_FREE char *path = paths_expand(paths, ".", given);
    char *real = realpath(path, NULL);
    if (real && file_is_dir(real))
        return real;
    if (real)
        fail(err, "%s is not a folder", given);
    else
        fail_errno(err, "cannot use the folder %s", given);
    free(real);
    return NULL;
}

static bool mount_folder(struct spec *spec, const char *source, const char *name, bool read_only,
                         struct err *err)
{
    if (!name) {
        /* Without a name of its own, a folder that is already there stays where it is. */
        for (size_t i = 0; i < spec->mount_count && !name; i++)
            if (strcmp(spec->mounts[i].source, source) == 0)
                name = path_base(spec->mounts[i].target);
        if (!name)
            name = *path_base(source) ? path_base(source) : "root";
    }
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return fail_usage(err, "--dir: \"%s\" cannot name a mount", name);
    AUTO_FREE char *target = xasprintf(SPEC_WORKSPACE "/%s", name);
    return spec_add_mount(spec, source, target, read_only, err);
}

static bool names_a_folder(const struct paths *paths, const char *text)
{
    AUTO_FREE char *path = paths_expand(paths, ".", text);
    return file_is_dir(path);
}

/* A folder whose own name has "=" or ":ro" in it is taken as it is. */
static bool add_dir(const struct paths *paths, struct spec *spec, const char *given,
                    struct err *err)
{
    AUTO_FREE char *text = xstrdup(given);
    char *path = text, *name = NULL, *mode = strrchr(text, ':');
    bool read_only = false;
    if (mode && (strcasecmp(mode, ":ro") == 0 || strcasecmp(mode, ":rw") == 0) &&
        !names_a_folder(paths, text)) {
        read_only = strcasecmp(mode, ":ro") == 0;
        *mode = '\0';
    }
    size_t name_len = strcspn(text, "=/");
    if (text[name_len] == '=' && !names_a_folder(paths, text)) {
        text[name_len] = '\0';
        name = text;
        path = text + name_len + 1;
    }
    if (!*path)
        return fail_usage(err, "--dir: \"%s\" has no path; the form is [NAME=]PATH[:ro]", given);
    AUTO_FREE char *source = resolve_folder(paths, path, err);
    return source && mount_folder(spec, source, name, read_only, err);
}

static bool apply_settings(const struct strv *settings, struct spec *spec, struct err *err)
{
    for (size_t i = 0; i < settings->len; i++) {
        const char *setting = settings->items[i];
        AUTO_FREE char *name = xstrndup(setting, strcspn(setting, "="));
        if (!spec_set(spec, name, setting + strlen(name) + 1, err))
            return fail_wrap(err, "--%s", name);
    }
    return true;
}

static void settle_preferred(const struct paths *paths, struct spec *spec)
{
    struct facts facts;
    struct err why;
    if (spec->sandbox != SANDBOX_PREFERRED || probe_host(paths, &facts, &why))
        return;
    spec->sandbox = SANDBOX_OFF;
    strv_addf(&spec->warnings, "no sandbox is to be had: %s", why.text);
}

/* Nothing falls back to weaker silently. */
static void warn_of_unapplied(const struct wish *wish, struct spec *spec)
{
    static const char *const sandbox_only[] = {"image",  "network", "dns",       "cpus",
                                               "memory", "pids",    "home-size", "tmp-size"};
    for (size_t i = 0; i < COUNT(sandbox_only); i++)
        if (strv_getenv(&wish->settings, sandbox_only[i]))
            strv_addf(&spec->warnings, "--%s has no effect without a sandbox", sandbox_only[i]);
    if (wish->dirs.len > 0)
        strv_add(&spec->warnings, "--dir has no effect without a sandbox");
}

static bool plan_sandbox(const struct paths *paths, const struct wish *wish,
                         const struct agent *agent, struct spec *spec, struct err *err)
{
    if (!spec->image && !spec_set(spec, "image", agent->image ? agent->image : BUSYBOX_IMAGE, err))
        return fail_wrap(err, "the image of %s", spec->agent);
    if (!mount_folder(spec, spec->dir, NULL, false, err))
        return false;
    for (size_t i = 0; i < wish->dirs.len; i++)
        if (!add_dir(paths, spec, wish->dirs.items[i], err))
            return false;
    return true;
}

bool plan_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
               struct err *err)
{
    struct spec *spec = &plan->spec;
    CLEANUP(agent_free) struct agent agent = {0};
    *plan = (struct plan){0};
    spec_init(spec);
    if (!apply_settings(&wish->settings, spec, err) ||
        !agent_load(paths, wish->agent ? wish->agent : AGENT_PLAIN, &agent, err))
        return false;
    spec->agent = xstrdup(wish->agent ? wish->agent : "run");
    spec->dir = resolve_folder(paths, wish->dir ? wish->dir : ".", err);
    if (!spec->dir)
        return false;
    if (wish->agent)
        strv_append(&spec->command, &agent.command);
    strv_append(&spec->command, &wish->args);

    settle_preferred(paths, spec);
    if (!spec_sandboxed(spec))
        warn_of_unapplied(wish, spec);
    else if (!plan_sandbox(paths, wish, &agent, spec, err))
        return false;
    environment_make(spec, &agent, (const char *const *)environ, &plan->env);
    return true;
}

json_object *plan_request(const struct plan *plan)
{
    mode_t mask = umask(0);
    umask(mask);
    json_object *request = js_new("op", "launch");
    js_set(request, "spec", spec_to_json(&plan->spec));
    js_set_strv(request, "env", &plan->env);
    js_set_int(request, "umask", mask);
    return request;
}
