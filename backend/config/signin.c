#include "backend/config/signin.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"

/* Copies are made inside the sandbox, from here to its tmpfs, so none is ever on a disk. */
#define ORIGINALS "/run/sign-in"

enum {
    ANSWER_VERSION = 1
};

static char *own_path(const struct paths *paths, const char *agent, const char *name)
{
    return xasprintf("%s/agents/%s/%s", paths->state, agent, name);
}

bool signin_remember(const struct paths *paths, const char *agent, const char *mode,
                     struct err *err)
{
    AUTO_FREE char *folder = own_path(paths, agent, "");
    AUTO_FREE char *path = own_path(paths, agent, "sign-in.json");
    AUTO_JS json_object *record = js_new("mode", mode);
    return paths_prepare(paths, err) && file_make_dirs(folder, err) &&
           js_store(path, ANSWER_VERSION, record, err);
}

static bool recall(const struct paths *paths, struct plan *plan)
{
    struct err ignored;
    AUTO_FREE char *path = own_path(paths, plan->spec.agent, "sign-in.json");
    AUTO_JS json_object *record = js_load(path, ANSWER_VERSION, &ignored);
    if (!spec_set(&plan->spec, "sign-in", js_str(record, "mode", ""), &ignored))
        return false;
    strv_setenv(&plan->origins, "sign-in", path);
    return true;
}

/*
 * The user may have linked a whole state folder elsewhere. Inside one an agent may have written,
 * so no link is followed there.
 */
static char *find_file(const char *home, const struct agent *agent, const char *file)
{
    const char *folder = "";
    for (size_t i = 0; i < agent->state.len; i++)
        if (path_within(file, agent->state.items[i]))
            folder = agent->state.items[i];
    AUTO_FREE char *root = xasprintf("%s/%s", home, folder), *real_root = realpath(root, NULL);
    if (!real_root)
        return NULL;
    AUTO_FREE char *path =
        xasprintf("%s%s%s", real_root, *folder ? "" : "/", file + strlen(folder));
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat info;
    return real && strcmp(real, path) == 0 && lstat(path, &info) == 0 && S_ISREG(info.st_mode)
               ? xstrdup(path)
               : NULL;
}

static bool is_signed_in(const char *home, const struct agent *agent)
{
    for (size_t i = 0; i < agent->sign_in_files.len; i++) {
        AUTO_FREE char *path = find_file(home, agent, agent->sign_in_files.items[i]);
        if (path)
            return true;
    }
    return false;
}

static bool has_key(const struct plan *plan)
{
    for (size_t i = 0; i < plan->agent.keys.len; i++)
        if (strv_getenv(&plan->env, plan->agent.keys.items[i]))
            return true;
    return false;
}

static bool choose(const struct paths *paths, const struct wish *wish, const char *own_home,
                   struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    if (plan->agent.sign_in_files.len == 0) {
        if (spec->sign_in > SIGN_IN_OWN && strv_getenv(&wish->settings, "sign-in"))
            strv_addf(&plan->notes, "--sign-in has no effect on %s", spec->agent);
        spec->sign_in = SIGN_IN_OWN;
    }
    if (spec->sign_in != SIGN_IN_AUTO || recall(paths, plan))
        return true;
    spec->sign_in = SIGN_IN_OWN;
    if (has_key(plan) || is_signed_in(own_home, &plan->agent) ||
        !is_signed_in(paths->home, &plan->agent))
        return true;
    AUTO_FREE char *text = xasprintf(
        "%s is signed in on this machine, but not in its sandboxes.\n"
        "  own   Sign in once more, inside. All its sandboxes share that sign-in. The safest.\n"
        "  host  Mount your own folder. The agent can then plant hooks that run outside the "
        "sandbox.\n"
        "  copy  Copy the sign-in for each session. Renewing one copy can sign the others out.\n"
        "Which one, from now on?",
        spec->agent);
    question_raise(&plan->question, QUESTION_SIGN_IN, spec->agent, text, err);
    return plan_obstacle(wish, plan, err);
}

static bool mount_in_home(struct plan *plan, const char *source, const char *name, bool read_only,
                          struct err *err)
{
    AUTO_FREE char *target = xasprintf(SPEC_HOME "/%s", name);
    strv_setenv(&plan->origins, target, plan->agent.path);
    return spec_add_mount(&plan->spec, source, target, read_only, err);
}

static bool mount_state(const char *home, struct plan *plan, struct err *err)
{
    bool host = plan->spec.sign_in == SIGN_IN_HOST;
    for (size_t i = 0; i < plan->agent.state.len; i++) {
        const char *name = plan->agent.state.items[i];
        AUTO_FREE char *path = xasprintf("%s/%s", home, name);
        AUTO_FREE char *real = host ? realpath(path, NULL) : NULL;
        strv_add(&plan->folders, path);
        if (host)
            strv_addf(&plan->spec.warnings,
                      "your own ~/%s is mounted writable: hooks and settings that the agent puts "
                      "there run outside the sandbox",
                      name);
        if (!mount_in_home(plan, real ? real : path, name, false, err))
            return false;
    }
    return true;
}

static bool copy_in(const struct paths *paths, struct plan *plan, struct buf *script,
                    struct err *err)
{
    const struct strv *files = &plan->agent.sign_in_files;
    if (!is_signed_in(paths->home, &plan->agent))
        return fail(err,
                    "there is no sign-in to copy: ~/%s is missing or is a link; sign in on "
                    "this machine, or use --sign-in own",
                    files->items[0]);
    for (size_t i = 0; i < files->len; i++) {
        AUTO_FREE char *source = find_file(paths->home, &plan->agent, files->items[i]);
        AUTO_FREE char *original = xasprintf(ORIGINALS "/%zu", i);
        AUTO_FREE char *copy = xasprintf(SPEC_HOME "/%s", files->items[i]);
        if (!source)
            continue;
        buf_puts(script, "(umask 077 && copy=");
        strv_quote(&(struct strv){&copy, 1}, script);
        buf_printf(script, " && mkdir -p \"${copy%%/*}\" && cat %s >\"$copy\") || exit\n",
                   original);
        strv_setenv(&plan->origins, original, plan->agent.path);
        if (!spec_add_mount(&plan->spec, source, original, true, err))
            return false;
    }
    return true;
}

static bool mount_host_folders(const struct paths *paths, const struct wish *wish,
                               struct plan *plan, struct err *err)
{
    const struct agent *agent = &plan->agent;
    for (size_t i = 0; i < agent->host_folders.len; i++) {
        const char *name = agent->host_folders.items[i];
        AUTO_FREE char *path = xasprintf("%s/%s", paths->home, name), *real = realpath(path, NULL);
        if (!real)
            fail(err, "%s needs the folder ~/%s%s%s", plan->spec.agent, name,
                 agent->advice ? "; " : "", agent->advice ? agent->advice : "");
        if (!(real ? mount_in_home(plan, real, name, true, err) : plan_obstacle(wish, plan, err)))
            return false;
    }
    return true;
}

bool signin_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct buf *script, struct err *err)
{
    AUTO_FREE char *own_home = own_path(paths, plan->spec.agent, "home");
    if (!mount_host_folders(paths, wish, plan, err) || !choose(paths, wish, own_home, plan, err))
        return false;
    int64_t mode = plan->spec.sign_in;
    bool ok = mode == SIGN_IN_COPY
                  ? copy_in(paths, plan, script, err) || plan_obstacle(wish, plan, err)
                  : mount_state(mode == SIGN_IN_HOST ? paths->home : own_home, plan, err);
    plan->spec.signed_in = plan->agent.host_folders.len > 0 ||
                           is_signed_in(mode == SIGN_IN_OWN ? own_home : paths->home, &plan->agent);
    /* The proxy cannot tell the tokens of a sign-in from a stranger's. */
    if (plan->spec.signed_in)
        strv_append(&plan->spec.signed_in_hosts, &plan->spec.model_hosts);
    if (plan->spec.signed_in && has_key(plan) && spec_proxied(&plan->spec))
        strv_addf(
            &plan->spec.warnings,
            "%s is signed in as well, so the proxy lets other keys than yours through to its API",
            plan->spec.agent);
    if (mode != SIGN_IN_OWN && plan->agent.sign_in_setup)
        buf_printf(script, "%s\n", plan->agent.sign_in_setup);
    return ok;
}
