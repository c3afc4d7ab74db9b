#include "backend/policy/enforce.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/reach.h"
#include "backend/policy/permission.h"
#include "backend/policy/push.h"
#include "backend/protect/plan.h"
#include "backend/rules/rule.h"
#include "backend/sandbox/probe.h"

static bool runs_anything(const char *agent)
{
    return strcmp(agent, AGENT_RUN) == 0 || strcmp(agent, AGENT_PLAIN) == 0;
}

static char *joined(const struct strv *items, const char *between)
{
    struct buf text = {0};
    for (size_t i = 0; i < items->len; i++)
        buf_printf(&text, "%s%s", i ? between : "", items->items[i]);
    return buf_take(&text);
}

static bool lists_agent(const struct clause *clause, const char *agent)
{
    for (size_t i = 0; i < clause->items.len; i++)
        if (strcasecmp(clause->items.items[i], agent) == 0)
            return true;
    return false;
}

static bool check_agent(const struct policy *policy, const char *agent, struct err *err)
{
    policy_each(clause, policy) {
        AUTO_FREE char *names = joined(&clause->items, ", ");
        if (clause->kind == CLAUSE_DENY && lists_agent(clause, agent))
            return fail(err, "the policy at %s does not let %s start", clause->origin, agent);
        if (clause->kind == CLAUSE_ALLOW && !lists_agent(clause, agent))
            return fail(err, "the policy at %s does not let %s start; it allows %s", clause->origin,
                        agent, *names ? names : "no agent");
    }
    return true;
}

/* NULL unless it holds anything back. */
static const struct clause *mode_ceiling(const struct policy *policy)
{
    const struct clause *clause = policy_strictest(policy, CLAUSE_MODE);
    return clause && clause->level < MODE_FULL ? clause : NULL;
}

static bool exceeds(const struct clause *ceiling, struct err *err)
{
    return fail(err, "%s, and the policy at %s allows at most \"%s\"", err->text, ceiling->origin,
                permission_name(ceiling->level));
}

static bool is_denied(const struct policy *policy, const char *agent)
{
    policy_each(clause, policy)
        if (clause->kind == CLAUSE_DENY && lists_agent(clause, agent))
            return true;
    return false;
}

/*
 * "run -- claude" is claude all the same, and would start without the flags of a mode. A program
 * that several agents share could be any of them: none may be denied, and one must be allowed.
 */
static bool check_disguise(const struct paths *paths, const struct policy *policy,
                           const struct strv *command, struct err *err)
{
    AUTO_STRV struct strv names = {0};
    const struct clause *ceiling = mode_ceiling(policy);
    const char *allowed = NULL, *refused = NULL;
    if (policy->count > 0 && command->len > 0)
        agent_names(paths, &names);
    for (size_t i = 0; i < names.len; i++) {
        CLEANUP(agent_free) struct agent agent = {0};
        struct err ignored;
        const char *name = names.items[i];
        if (!agent_load(paths, name, &agent, &ignored) || agent.command.len != 1 ||
            strcmp(path_base(agent.command.items[0]), path_base(command->items[0])) != 0)
            continue;
        if (is_denied(policy, name))
            return check_agent(policy, name, err);
        if (check_agent(policy, name, &ignored))
            allowed = allowed ? allowed : name;
        else
            refused = refused ? refused : name;
    }
    if (allowed && ceiling)
        return fail(err, "the policy at %s limits the permission mode; use \"abx-tui %s\"",
                    ceiling->origin, allowed);
    return allowed || !refused || check_agent(policy, refused, err);
}

static bool check_mode(const struct policy *policy, const struct spec *spec,
                       const struct agent *agent, const struct strv *args, const struct strv *env,
                       struct err *err)
{
    const struct clause *ceiling = mode_ceiling(policy);
    if (!ceiling || runs_anything(spec->agent))
        return true;
    if (spec->permission_mode > ceiling->level ||
        !permission_has_mode(agent, spec->permission_mode))
        fail(err, "%s would start in %s", spec->agent,
             js_get(agent->file, "permissions") ? "a higher mode"
                                                : "a mode that its agent.yaml does not describe");
    else if (permission_check(agent, ceiling->level, args, env, err))
        return true;
    return exceeds(ceiling, err);
}

/* A route would lend an allowed name to any address. One on this machine leads nowhere by itself.
 */
static bool check_routes(const struct clause *clause, const struct spec *spec, struct err *err)
{
    for (size_t i = 0; i < spec->routes.len; i++) {
        struct route route;
        if (!reach_parse_route(spec->routes.items[i], &route, err))
            return false;
        const struct host *to = &route.to;
        bool local = to->literal ? text_starts(to->name, "127.") || strcmp(to->name, "::1") == 0
                                 : strcmp(to->name, "localhost") == 0;
        if (!local && !host_match_any(&clause->items, to->name))
            return fail(err, "the policy at %s does not allow the destination of the route %s",
                        clause->origin, spec->routes.items[i]);
    }
    return true;
}

static bool check_confinement(const struct policy *policy, const struct spec *spec, struct err *err)
{
    policy_each(clause, policy) {
        const char *needs = NULL;
        if (clause->kind == CLAUSE_SANDBOX && clause->level == SANDBOX_REQUIRED &&
            !spec_sandboxed(spec))
            needs = "requires a sandbox";
        else if (clause->kind == CLAUSE_DESTINATIONS && !spec_sandboxed(spec))
            needs = "limits the destinations, which takes a sandbox";
        else if (clause->kind == CLAUSE_DESTINATIONS && spec->network == NETWORK_OPEN)
            needs = "limits the destinations, which takes --network proxy or off";
        else if (clause->kind == CLAUSE_PROTECT && clause->level &&
                 !(spec->protect && spec_sandboxed(spec)))
            needs = "protects the project's files, which takes a sandbox and --protect on";
        if (needs)
            return fail(err, "the policy at %s %s", clause->origin, needs);
        if (clause->kind == CLAUSE_DESTINATIONS && !check_routes(clause, spec, err))
            return false;
    }
    return true;
}

static bool add_lists(const struct policy *policy, struct spec *spec, struct err *err)
{
    static const char *const lists[CLAUSE_KINDS] = {[CLAUSE_ASK] = "asks",
                                                    [CLAUSE_BLOCK] = "fixed_rules",
                                                    [CLAUSE_BRANCHES] = "protected_branches"};
    policy_each(clause, policy) {
        AUTO_FREE char *all = joined(&clause->items, " ");
        bool ok = clause->kind != CLAUSE_DESTINATIONS || list_add(spec, "ceilings", all, err);
        for (size_t i = 0; ok && lists[clause->kind] && i < clause->items.len; i++)
            ok = list_add(spec, lists[clause->kind], clause->items.items[i], err);
        if (!ok)
            return fail_wrap(err, "%s", clause->origin);
    }
    push_add_rules(spec);
    policy_keep(policy, spec);
    return spec->rules.len + spec->fixed_rules.len + spec->asks.len <= RULES_MAX ||
           fail(err, "with the policy's, there are more than %d rules that block or ask",
                RULES_MAX);
}

static bool raise_sandbox(const struct paths *paths, const struct wish *wish, struct plan *plan,
                          struct err *err)
{
    const struct clause *floor = policy_strictest(&plan->policy, CLAUSE_SANDBOX);
    struct facts facts;
    if (!floor)
        return true;
    if (plan->spec.sandbox < floor->level) {
        strv_addf(&plan->notes, "the policy at %s makes a sandbox %s, which overrides %s",
                  floor->origin, floor->items.items[0], strv_getenv(&plan->origins, "sandbox"));
        strv_setenv(&plan->origins, "sandbox", floor->origin);
        plan->spec.sandbox = floor->level;
    }
    plan->needs_host = floor->level == SANDBOX_REQUIRED && wish->purpose == FOR_LAUNCH &&
                       !probe_host(paths, &facts, err);
    return !plan->needs_host ||
           fail_wrap(err, "the policy at %s requires a sandbox, and none is to be had",
                     floor->origin);
}

/* Left to itself an agent may start in any mode, so under a ceiling it is told one. */
static bool settle_mode(const struct wish *wish, struct plan *plan, struct err *err)
{
    const struct clause *ceiling = mode_ceiling(&plan->policy);
    int64_t *mode = &plan->spec.permission_mode;
    const char *name = permission_name(*mode);
    bool flagged = strv_getenv(&wish->settings, "permission-mode") && *mode != MODE_AUTO;
    if (flagged && ceiling && *mode > ceiling->level) {
        fail(err, "--permission-mode asks for \"%s\"", name);
        return exceeds(ceiling, err);
    }
    if (flagged && !permission_has_mode(&plan->agent, *mode))
        return fail(err, "%s has no mode \"%s\"; \"permissions\" in %s would describe it",
                    plan->spec.agent, name, plan->agent.path);
    if (ceiling && *mode > ceiling->level) {
        if (*mode != MODE_AUTO)
            strv_addf(&plan->notes, "the policy at %s lowers the permission mode from \"%s\"",
                      ceiling->origin, name);
        *mode = *mode == MODE_AUTO && ceiling->level > MODE_ASK ? MODE_ASK : ceiling->level;
        strv_setenv(&plan->origins, "permission-mode", ceiling->origin);
    }
    while (*mode != MODE_AUTO && *mode > MODE_PLAN && !permission_has_mode(&plan->agent, *mode))
        --*mode;
    if (!permission_has_mode(&plan->agent, *mode))
        *mode = MODE_AUTO;
    return true;
}

bool enforce_options(const struct paths *paths, const struct wish *wish, struct plan *plan,
                     struct err *err)
{
    return policy_load(paths, plan->spec.dir, &plan->policy, err) &&
           (!plan->project.path ||
            policy_add_project_file(plan->project.path, &plan->policy, err)) &&
           (check_agent(&plan->policy, plan->spec.agent, err) || wish->purpose == FOR_BUILD ||
            plan_obstacle(wish, plan, err)) &&
           raise_sandbox(paths, wish, plan, err);
}

static bool check_spec(const struct paths *paths, const struct policy *policy,
                       const struct spec *spec, const struct agent *agent, const struct strv *args,
                       const struct strv *env, struct err *err)
{
    return check_agent(policy, spec->agent, err) && check_confinement(policy, spec, err) &&
           check_mode(policy, spec, agent, args, env, err) &&
           (strcmp(spec->agent, AGENT_RUN) != 0 || check_disguise(paths, policy, args, err));
}

static void warn_of_unreachable(const struct policy *policy, struct spec *spec)
{
    const char *host = spec->model_hosts.len ? spec->model_hosts.items[0] : NULL;
    policy_each(clause, policy) {
        bool reached = !host || clause->kind != CLAUSE_DESTINATIONS || !spec_proxied(spec);
        for (size_t i = 0; i < spec->model_hosts.len; i++)
            reached |= host_match_any(&clause->items, spec->model_hosts.items[i]) != NULL;
        if (!reached)
            strv_addf(&spec->warnings, "the policy at %s does not let %s reach its model at %s",
                      clause->origin, spec->agent, host);
    }
}

/* A misspelt name would deny nothing. */
static void warn_of_misspelt(const struct paths *paths, const struct clause *clause,
                             struct spec *spec)
{
    AUTO_STRV struct strv known = {0};
    strv_add(&known, AGENT_RUN);
    agent_names(paths, &known);
    for (size_t i = 0; i < clause->items.len; i++) {
        const char *name = clause->items.items[i];
        const char *meant = text_nearest(name, (const char *const *)known.items);
        if (meant && !strv_has(&known, name) && !lists_agent(clause, meant))
            strv_addf(&spec->warnings,
                      "the policy at %s denies \"%s\", which is no agent; did you mean \"%s\"?",
                      clause->origin, name, meant);
    }
}

bool enforce_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                  struct err *err)
{
    struct spec *spec = &plan->spec;
    if (!policy_load_for(paths, spec, &plan->policy, err) || !add_lists(&plan->policy, spec, err))
        return false;
    if (!(settle_mode(wish, plan, err) &&
          check_spec(paths, &plan->policy, spec, &plan->agent, &wish->args, &plan->env, err)) &&
        !plan_obstacle(wish, plan, err))
        return false;
    warn_of_unreachable(&plan->policy, spec);
    policy_each(clause, &plan->policy)
        if (clause->kind == CLAUSE_DENY)
            warn_of_misspelt(paths, clause, spec);
    permission_environment(&plan->agent, spec->permission_mode, &plan->env);
    /* The scan runs git, which a dialog cannot afford at every key. */
    return wish->purpose > FOR_DRY_RUN || protect_plan(paths, spec, plan->project.path, err);
}

/* What follows the words that the agent's own file puts first. */
static void list_arguments(const struct agent *agent, const struct spec *spec, struct strv *args)
{
    AUTO_STRV struct strv head = {0};
    size_t same = 0;
    strv_append(&head, &agent->command);
    permission_arguments(agent, spec, &head);
    /* A script of ours holds those words, and its "-c" is none of the agent's options. */
    char *const *words = spec->command.items;
    if (!runs_anything(spec->agent) && spec->command.len >= 4 && strcmp(words[0], "sh") == 0 &&
        strcmp(words[1], "-c") == 0 && strcmp(words[3], spec->agent) == 0) {
        strv_extend(args, (const char *const *)words + 4);
        return;
    }
    while (same < zmin(head.len, spec->command.len) &&
           strcmp(head.items[same], spec->command.items[same]) == 0)
        same++;
    strv_extend(args, (const char *const *)spec->command.items + same);
}

bool enforce_launch(const struct paths *paths, struct spec *spec, struct strv *env, struct err *err)
{
    AUTO_POLICY struct policy policy = {0};
    CLEANUP(agent_free) struct agent agent = {0};
    AUTO_STRV struct strv args = {0};
    if (!policy_load_for(paths, spec, &policy, err) ||
        (mode_ceiling(&policy) && !runs_anything(spec->agent) &&
         !agent_load(paths, spec->agent, &agent, err)))
        return false;
    list_arguments(&agent, spec, &args);
    return check_spec(paths, &policy, spec, &agent, &args, env, err) &&
           add_lists(&policy, spec, err) && push_prepare(paths, spec, env, err);
}

bool enforce_restart(const struct paths *paths, const struct spec *earlier, struct spec *spec,
                     struct strv *env, struct err *err)
{
    for (size_t i = 0; i < earlier->clauses.len; i++)
        if (!list_add(spec, "clauses", earlier->clauses.items[i], err))
            return false;
    return enforce_launch(paths, spec, env, err);
}

bool enforce_exec(const struct paths *paths, const struct spec *spec, struct err *err)
{
    AUTO_POLICY struct policy policy = {0};
    return policy_load_for(paths, spec, &policy, err) &&
           check_disguise(paths, &policy, &spec->command, err);
}
