#include "backend/config/layers.h"

#include <string.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "backend/config/trust.h"
#include "backend/policy/enforce.h"

static void select_section(struct plan *plan, const struct conf *conf, const char *profile)
{
    const char *agents[] = {NULL, plan->spec.agent};
    plan->items = xrealloc(plan->items, plan->item_count + conf->count + 1, sizeof *plan->items);
    for (size_t i = 0; i < COUNT(agents); i++)
        conf_each(item, conf)
            if (conf_item_in(item, profile, agents[i]))
                plan->items[plan->item_count++] = item;
}

static bool check_profile(const struct paths *paths, const char *name, const struct conf *user,
                          struct err *err)
{
    if (!name || strv_has(&user->profiles, name))
        return true;
    const char *meant = text_nearest(name, (const char *const *)user->profiles.items);
    if (meant)
        return fail_usage(err, "there is no profile \"%s\"; did you mean \"%s\"?", name, meant);
    return fail_usage(err, "there is no profile \"%s\" in %s/config.yaml", name, paths->config);
}

static bool check_trust(const struct paths *paths, const struct conf *project, struct plan *plan,
                        struct err *err)
{
    AUTO_BUF struct buf asks = {0};
    trust_list_asks(project, &plan->user, plan->spec.dir, &asks);
    if (asks.len == 0)
        return true;
    AUTO_FREE char *digest = trust_digest(project);
    if (trust_holds(paths, project->path, digest))
        return true;
    AUTO_FREE char *text =
        xasprintf("%s is not trusted as it now reads. It asks to:\n%sAllow this until the file "
                  "changes?",
                  project->path, buf_str(&asks));
    question_raise(&plan->question, QUESTION_TRUST, project->path, text, err);
    plan->question.detail = xstrdup(digest);
    return false;
}

static bool load_files(const struct paths *paths, const struct wish *wish, struct plan *plan,
                       struct err *err)
{
    if (!outside_load(paths, (const char *const *)environ, &plan->outside, err))
        return false;
    plan->outside.names_only = wish->purpose == FOR_PREVIEW || wish->purpose == FOR_DRY_RUN;
    strv_append(&plan->notes, &plan->outside.notes);
    /* Not the env files: a path is shown and stored, and must not be made of a key from there. */
    AUTO_STRV struct strv variables = {0};
    strv_extend(&variables, (const char *const *)environ);
    struct conf_context context = {paths, &variables, wish->profile, wish->purpose == FOR_REPORT};
    return conf_load_user(&context, &plan->user, err) &&
           check_profile(paths, wish->profile, &plan->user, err) &&
           conf_load_project(&context, plan->spec.dir, wish->config, &plan->project, err) &&
           (check_trust(paths, &plan->project, plan, err) || plan_obstacle(wish, plan, err));
}

static bool set(struct plan *plan, const char *name, const char *text, const char *origin,
                struct err *err)
{
    strv_setenv(&plan->origins, name, origin);
    return spec_set(&plan->spec, name, text, err) || fail_wrap(err, "%s", origin);
}

static bool apply_section(struct plan *plan, const struct conf *conf, const char *profile,
                          struct err *err)
{
    size_t first = plan->item_count;
    select_section(plan, conf, profile);
    for (size_t i = first; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        AUTO_FREE char *origin = plan_origin(plan, item);
        if (item->kind == CONF_SETTING && !set(plan, item->name, item->value, origin, err))
            return false;
    }
    return true;
}

static bool apply_agent_defaults(struct plan *plan, struct err *err)
{
    for (const char *const *name = agent_options; *name; name++) {
        const char *value = strv_getenv(&plan->agent.option_defaults, *name);
        if (value && *value && !set(plan, *name, value, plan->agent.path, err))
            return false;
    }
    return true;
}

static bool apply_variables(const struct wish *wish, struct plan *plan, struct err *err)
{
    for (const struct spec_option *option = spec_options; option->name; option++) {
        const char *variable = option->variable
                                   ? option->variable
                                   : strv_getenv(&plan->agent.option_variables, option->name);
        const char *value = variable ? outside_get(&plan->outside, variable) : NULL;
        if (!value || strv_getenv(&wish->settings, option->name))
            continue;
        const char *source = outside_source(&plan->outside, variable);
        AUTO_FREE char *origin =
            xasprintf("%s in %s%s", variable, *source == '/' ? "" : "the ", source);
        if (!set(plan, option->name, value, origin, err))
            return fail(err, "%s", err->text); /* not a matter of usage */
    }
    return true;
}

static bool apply_flags(const struct wish *wish, struct plan *plan, struct err *err)
{
    for (size_t i = 0; i < wish->settings.len; i++) {
        const char *setting = wish->settings.items[i];
        AUTO_FREE char *name = xstrndup(setting, strcspn(setting, "="));
        AUTO_FREE char *flag = xasprintf("--%s", name);
        if (!set(plan, name, setting + strlen(name) + 1, flag, err))
            return false;
    }
    return true;
}

/* Its items go at `rank`: above the user's defaults, and below the project's own file. */
static void rank_devcontainer(struct plan *plan, size_t rank)
{
    const struct conf *conf = &plan->devcontainer.conf;
    plan->items = xrealloc(plan->items, plan->item_count + conf->count + 1, sizeof *plan->items);
    memmove(plan->items + rank + conf->count, plan->items + rank,
            (plan->item_count - rank) * sizeof *plan->items);
    plan->item_count += conf->count;
    conf_each(item, conf)
        plan->items[rank++] = item;
}

/* Many repositories have one for their editor, so by default it holds up no launch. */
static bool apply_devcontainer(const struct paths *paths, const struct wish *wish,
                               struct plan *plan, size_t rank, struct err *err)
{
    const struct spec *spec = &plan->spec;
    bool demanded = spec->devcontainer == DEVCONTAINER_ON;
    if (spec->devcontainer == DEVCONTAINER_OFF || (!spec_sandboxed(spec) && !demanded))
        return true;
    AUTO_FREE char *path = devcontainer_find(spec->dir);
    if (!path)
        return !demanded ||
               fail(err, "there is no .devcontainer/devcontainer.json in %s", spec->dir);
    bool sound = devcontainer_load(path, spec->dir, &plan->devcontainer, err);
    if (sound && wish->purpose == FOR_REPORT)
        strv_append(&plan->notes, &plan->devcontainer.left_out);
    if (sound && check_trust(paths, &plan->devcontainer.conf, plan, err)) {
        rank_devcontainer(plan, rank);
        return true;
    }
    devcontainer_free(&plan->devcontainer);
    if (sound)
        fail(err, "%s is not trusted as it now reads; \"abx-tui trust\" shows what it asks for",
             path);
    if (demanded)
        return sound && plan_obstacle(wish, plan, err);
    question_free(&plan->question);
    strv_addf(&plan->notes, "the dev container is not used: %s", err->text);
    return true;
}

bool layers_apply(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err)
{
    if (!load_files(paths, wish, plan, err) || !apply_agent_defaults(plan, err) ||
        !apply_section(plan, &plan->user, NULL, err))
        return false;
    size_t rank = plan->item_count;
    return apply_section(plan, &plan->project, NULL, err) && apply_variables(wish, plan, err) &&
           (!wish->profile || apply_section(plan, &plan->user, wish->profile, err)) &&
           apply_flags(wish, plan, err) && enforce_options(paths, wish, plan, err) &&
           apply_devcontainer(paths, wish, plan, rank, err);
}

void layers_finish_devcontainer(struct plan *plan, struct buf *script)
{
    struct devcontainer *container = &plan->devcontainer;
    struct spec *spec = &plan->spec;
    if (!container->conf.path)
        return;
    if (!spec_sandboxed(spec)) {
        strv_add(&spec->warnings, "without a sandbox, only the dev container's variables are used");
        return;
    }
    strv_append(&spec->warnings, &container->left_out);
    if (spec->worktree && strstr(buf_str(&container->conf.text), "${containerWorkspaceFolder}"))
        strv_add(&spec->warnings, "the dev container's ${containerWorkspaceFolder} is not the "
                                  "path of a --worktree checkout");
    buf_puts(script, buf_str(&container->script));
}
