#include "backend/config/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/config/digest.h"
#include "backend/config/environment.h"
#include "backend/config/git_settings.h"
#include "backend/config/layers.h"
#include "backend/config/lists.h"
#include "backend/config/mounts.h"
#include "backend/config/network.h"
#include "backend/config/place.h"
#include "backend/config/signin.h"
#include "backend/policy/enforce.h"
#include "backend/policy/permission.h"
#include "backend/sandbox/busybox.h"
#include "backend/sandbox/catalog.h"
#include "backend/sandbox/probe.h"
#include "backend/workspace/outfit.h"

void wish_free(struct wish *wish)
{
    strv_free(&wish->args);
    strv_free(&wish->dirs);
    strv_free(&wish->settings);
    strv_free(&wish->entries);
    strv_free(&wish->presets);
    strv_free(&wish->rules);
    strv_free(&wish->confirmed);
}

void plan_free(struct plan *plan)
{
    spec_free(&plan->spec);
    strv_free(&plan->env);
    json_object_put(plan->proxy);
    recipe_free(&plan->recipe);
    strv_free(&plan->folders);
    free(plan->git_folder);
    strv_free(&plan->git_files);
    strv_free(&plan->origins);
    strv_free(&plan->notes);
    question_free(&plan->question);
    agent_free(&plan->agent);
    outside_free(&plan->outside);
    conf_free(&plan->user);
    conf_free(&plan->project);
    devcontainer_free(&plan->devcontainer);
    policy_free(&plan->policy);
    git_config_free(&plan->git);
    free(plan->items);
    *plan = (struct plan){0};
}

char *plan_origin(const struct plan *plan, const struct conf_item *item)
{
    const char *path = plan->project.path;
    conf_each(own, &plan->user)
        if (own == item)
            path = plan->user.path;
    conf_each(own, &plan->devcontainer.conf)
        if (own == item)
            path = plan->devcontainer.conf.path;
    return xasprintf("%s:%zu", path, item->line);
}

bool plan_obstacle(const struct wish *wish, struct plan *plan, struct err *err)
{
    if (wish->purpose != FOR_REPORT)
        return false;
    if (plan->question.kind != QUESTION_NONE)
        strv_addf(&plan->notes, "%.*s\n(%s)", question_matter_len(&plan->question),
                  plan->question.text, err->text);
    else
        strv_add(&plan->notes, err->text);
    question_free(&plan->question);
    return true;
}

static void settle_preferred(const struct paths *paths, const struct wish *wish, struct spec *spec)
{
    struct facts facts;
    struct err why;
    if (spec->sandbox != SANDBOX_PREFERRED || wish->purpose > FOR_DRY_RUN ||
        (wish->purpose == FOR_LAUNCH ? probe_host : probe_ask)(paths, &facts, &why))
        return;
    spec->sandbox = SANDBOX_OFF;
    strv_addf(&spec->warnings, "no sandbox is to be had: %s", why.text);
}

/* Nothing falls back to weaker silently. */
static void warn_of_unapplied(const struct wish *wish, struct plan *plan)
{
    static const char *const sandbox_only[] = {"image",  "network", "dns",       "cpus",
                                               "memory", "pids",    "home-size", "tmp-size"};
    for (size_t i = 0; i < COUNT(sandbox_only); i++) {
        const char *origin = strv_getenv(&plan->origins, sandbox_only[i]);
        if (origin && *origin == '-')
            strv_addf(&plan->spec.warnings, "%s has no effect without a sandbox", origin);
        else if (origin)
            strv_addf(&plan->spec.warnings, "%s, from %s, has no effect without a sandbox",
                      sandbox_only[i], origin);
    }
    if (wish->dirs.len > 0)
        strv_add(&plan->spec.warnings, "--dir has no effect without a sandbox");
}

/* No default puts a shell of the host in the browser. */
static void settle_sharing(const struct wish *wish, struct plan *plan)
{
    if (!plan->spec.web || spec_sandboxed(&plan->spec) || strv_getenv(&wish->settings, "web"))
        return;
    plan->spec.web = false;
    strv_add(&plan->notes, "without a sandbox, only --web shares a session with the browser");
}

/* The value of the strongest item of this kind, or NULL. */
static const char *strongest(struct plan *plan, enum conf_kind kind, const char *name)
{
    for (size_t i = plan->item_count; i-- > 0;) {
        if (plan->items[i]->kind != kind)
            continue;
        AUTO_FREE char *origin = plan_origin(plan, plan->items[i]);
        strv_setenv(&plan->origins, name, origin);
        return plan->items[i]->value;
    }
    return NULL;
}

static void add_fragments(struct plan *plan, const char *parent)
{
    AUTO_BUF struct buf instructions = {0}, sources = {0};
    for (size_t i = 0; i < plan->item_count; i++) {
        if (plan->items[i]->kind == CONF_FRAGMENT) {
            buf_puts(&instructions, plan->items[i]->value);
            digest_add(&sources, plan->items[i]->content);
        }
    }
    bool is_run = strcmp(plan->spec.agent, AGENT_RUN) == 0;
    if (sources.len > 0)
        recipe_add_fragments(&plan->recipe, is_run ? AGENT_PLAIN : plan->spec.agent, parent,
                             buf_str(&instructions), &sources);
}

static bool plan_image(const struct paths *paths, struct plan *plan, struct err *err)
{
    const struct agent *agent = &plan->agent;
    struct recipe *recipe = &plan->recipe;
    if (plan->spec.image)
        return true;
    const char *base = strongest(plan, CONF_BASE, "base image");
    recipe->network = xstrdup(strongest(plan, CONF_BUILD_NETWORK, "prepare.network"));
    plan->base = base;
    if (!agent->image)
        recipe_begin_with(recipe, &plan->devcontainer.build, base);
    if (agent->image)
        strv_setenv(&plan->origins, "image", agent->path);
    else if (agent->build && !recipe_add_agent(recipe, paths, base, agent->build, err))
        return false;
    else if (base)
        strv_setenv(&plan->origins, "image", strv_getenv(&plan->origins, "base image"));
    const char *plain = agent->image    ? agent->image
                        : recipe->count ? recipe_image(recipe)
                        : base          ? base
                                        : BUSYBOX_IMAGE;
    add_fragments(plan, plain);
    plan->spec.image = xstrdup(recipe->count ? recipe_image(recipe) : plain);
    return true;
}

/* A script sees the user's arguments as "$@", and may change them. */
static void plan_command(const struct wish *wish, struct plan *plan, struct buf *script)
{
    const struct agent *agent = &plan->agent;
    struct spec *spec = &plan->spec;
    AUTO_STRV struct strv head = {0};
    if (wish->agent) {
        strv_append(&head, &agent->command);
        permission_arguments(agent, spec, &head);
        if (agent->setup)
            buf_printf(script, "%s\n", agent->setup);
    }
    if (script->len > 0) {
        buf_puts(script, "exec ");
        strv_quote(&head, script);
        buf_puts(script, " \"$@\"");
        strv_add_all(&spec->command, "sh", "-c", buf_str(script), spec->agent);
    } else {
        strv_append(&spec->command, &head);
    }
    strv_append(&spec->command, &wish->args);
}

/* Rules only narrow, so those of every source add up. */
static bool plan_rules(const struct wish *wish, struct plan *plan, struct err *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < plan->item_count; i++)
        ok = plan->items[i]->kind != CONF_RULE ||
             spec_add_rule(&plan->spec, plan->items[i]->value, err);
    for (size_t i = 0; ok && i < wish->rules.len; i++)
        ok = spec_add_rule(&plan->spec, wish->rules.items[i], err);
    return ok;
}

static bool plan_lists(const struct wish *wish, struct plan *plan, struct err *err)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item->kind != CONF_ENTRY)
            continue;
        if (!list_add(&plan->spec, item->name, item->value, err) ||
            (strcmp(item->name, "deny") == 0 &&
             !list_add(&plan->spec, "fixed_deny", item->value, err)))
            return fail_wrap(err, "%s", item->name);
    }
    for (size_t i = 0; i < wish->entries.len; i++) {
        const char *entry = wish->entries.items[i];
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        const char *item = entry + strlen(name) + (entry[strlen(name)] == '=');
        if (!list_add(&plan->spec, name, item, err))
            return fail_wrap(err, "--%s", name);
    }
    return true;
}

bool plan_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
               struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_BUF struct buf script = {0};
    *plan = (struct plan){0};
    spec_init(spec);
    spec->agent = xstrdup(wish->agent ? wish->agent : AGENT_RUN);
    if (!agent_load(paths, wish->agent ? wish->agent : AGENT_PLAIN, &plan->agent, err) ||
        !(spec->dir = place_resolve(paths, ".", wish->dir ? wish->dir : ".", err)) ||
        !layers_apply(paths, wish, plan, err))
        return false;
    if (wish->purpose == FOR_BUILD)
        return plan_image(paths, plan, err);

    settle_preferred(paths, wish, spec);
    settle_sharing(wish, plan);
    if (!plan_rules(wish, plan, err) || !plan_lists(wish, plan, err) ||
        !outfit_choose(paths, wish, plan, &script, err))
        return false;
    if (!spec_sandboxed(spec))
        warn_of_unapplied(wish, plan);
    else if (!plan_image(paths, plan, err) || !mounts_plan(paths, wish, plan, err) ||
             !outfit_mount(paths, plan, err))
        return false;
    if (!network_plan(paths, wish, plan, err) || !environment_make(paths, wish, plan, err) ||
        (spec_sandboxed(spec) && !signin_plan(paths, wish, plan, &script, err)))
        return false;
    if ((spec_sandboxed(spec) && !git_settings_plan(paths, wish, plan, &script, err)) ||
        !enforce_plan(paths, wish, plan, err))
        return false;
    layers_finish_devcontainer(plan, &script);
    plan_command(wish, plan, &script);
    return network_secure_files(paths, plan, err);
}

bool plan_commit(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct err *err)
{
    const struct catalog_user user = {plan->spec.dir, plan->spec.agent, plan->project.path,
                                      wish->profile};
    if (!paths_prepare(paths, err))
        return false;
    for (size_t i = 0; i < plan->folders.len; i++)
        if (!file_make_dirs(plan->folders.items[i], err))
            return false;
    if (!git_settings_commit(plan, err))
        return false;
    /* --image says nothing about which image the project is on. */
    return !plan->spec.image || strv_getenv(&wish->settings, "image") ||
           catalog_record(paths, &user, &plan->recipe, err);
}

json_object *plan_request(const struct plan *plan)
{
    mode_t mask = umask(0);
    umask(mask);
    json_object *request = js_new("op", "launch");
    js_set(request, "spec", spec_to_json(&plan->spec));
    js_set_strv(request, "env", &plan->env);
    js_set(request, "proxy", json_object_get(plan->proxy));
    js_set_int(request, "umask", mask);
    return request;
}
