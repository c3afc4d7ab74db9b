#include "backend/config/environment.h"

#include <string.h>
#include <unistd.h>

#include "backend/config/credentials.h"
#include "backend/config/git.h"
#include "backend/config/network.h"
#include "backend/login/ssh_agent.h"

/* What any program needs to run as the user on the host. */
static const char *const basic[] = {"PATH",   "HOME",   "USER",     "LOGNAME", "SHELL",
                                    "LANG",   "LC_*",   "TZ",       "TMPDIR",  "XDG_*",
                                    "EDITOR", "VISUAL", "ABX_HOME", NULL};

/* These describe the terminal that launched the session, which is not the one that it runs in. */
static const char *const outer_only[] = {
    "TMUX",         "TMUX_PANE", "STY",       "WINDOW",      "TERMCAP",    "ZELLIJ*",
    "COLUMNS",      "LINES",     "TERM_*",    "KITTY_*",     "WEZTERM_*",  "VTE_VERSION",
    "ITERM_*",      "GHOSTTY_*", "KONSOLE_*", "ALACRITTY_*", "WT_SESSION", "WINDOWID",
    "LC_TERMINAL*", "COLORFGBG", "OLDPWD",    "SSH_TTY",     "GPG_TTY",    NULL};

static bool is_utf8(const char *locale)
{
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

/* Panes speak UTF-8, so the variable that decides the character set must say so. */
static void require_utf8(struct strv *env)
{
    static const char *const order[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT(order); i++) {
        const char *locale = strv_getenv(env, order[i]);
        if (!locale || !*locale)
            continue;
        if (!is_utf8(locale))
            strv_setenv(env, order[i], "C.UTF-8");
        return;
    }
    strv_setenv(env, "LANG", "C.UTF-8");
}

static void describe_terminal(struct strv *env)
{
    strv_setenv(env, "TERM", "xterm-256color");
    strv_setenv(env, "COLORTERM", "truecolor");
    strv_setenv(env, "TERM_PROGRAM", "abx-tui");
}

void environment_of_user(struct strv *env)
{
    for (char **variable = environ; *variable; variable++)
        if (strchr(*variable, '=') && !strv_env_matches(*variable, outer_only))
            strv_putenv(env, *variable);
    describe_terminal(env);
    require_utf8(env);
}

static void inherit(const struct paths *paths, const struct wish *wish, struct plan *plan)
{
    const char *const *declared = (const char *const *)plan->agent.host_variables.items;
    const char *const *withheld =
        wish->no_api_key ? (const char *const *)plan->agent.keys.items : NULL;
    for (char **variable = environ; *variable; variable++)
        if (strchr(*variable, '=') && !strv_env_matches(*variable, outer_only) &&
            !strv_env_matches(*variable, withheld) &&
            (strv_env_matches(*variable, basic) || strv_env_matches(*variable, declared)))
            strv_putenv(&plan->env, *variable);
    /* Even with no agent now: a later login may bring one. */
    if (strv_env_matches(SSH_AGENT_VARIABLE "=", declared))
        ssh_agent_lend(paths, &plan->env);
}

static void pass(struct plan *plan, const char *name)
{
    const char *value = outside_get(&plan->outside, name);
    if (value)
        strv_setenv(&plan->env, name, value);
}

static void pass_declared(const struct wish *wish, struct plan *plan)
{
    const struct agent *agent = &plan->agent;
    for (size_t i = 0; i < agent->variables.len; i++)
        pass(plan, agent->variables.items[i]);
    for (const char *const *name = git_identity_variables; *name; name++)
        pass(plan, *name);
    for (const char *const *option = agent_options; *option; option++) {
        const char *variable = strv_getenv(&agent->option_variables, *option);
        AUTO_FREE char *value = strcmp(*option, "base-url") == 0 ? network_base_url(&plan->spec)
                                                                 : spec_get(&plan->spec, *option);
        if (value && variable)
            strv_setenv(&plan->env, variable, value);
        else if (strv_getenv(&wish->settings, *option))
            strv_addf(&plan->notes, "%s is not told of --%s", plan->spec.agent, *option);
    }
}

static bool add_fixed(struct plan *plan, const struct strv *assignments, struct err *err)
{
    for (size_t i = 0; i < assignments->len; i++) {
        AUTO_FREE char *expanded = variable_expand(assignments->items[i], &plan->env, err);
        if (!expanded)
            return fail_wrap(err, "%s: %.*s", plan->agent.path,
                             (int)strcspn(assignments->items[i], "="), assignments->items[i]);
        strv_putenv(&plan->env, expanded);
    }
    return true;
}

static void add_from_files(struct plan *plan)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item->kind == CONF_ENVIRONMENT)
            strv_setenv(&plan->env, item->name, item->value);
    }
}

static bool check_required(const struct paths *paths, const struct wish *wish,
                           const struct plan *plan, struct err *err)
{
    const struct agent *agent = &plan->agent;
    AUTO_BUF struct buf missing = {0};
    bool key_missing = false;
    for (size_t i = 0; i < agent->required.len; i++) {
        const char *name = agent->required.items[i];
        bool is_key = strv_has(&agent->keys, name);
        if (strv_getenv(&plan->env, name) || (is_key && wish->no_api_key))
            continue;
        buf_printf(&missing, "%s%s", missing.len ? ", " : "", name);
        key_missing |= is_key;
    }
    return missing.len == 0 ||
           fail(err, "%s needs %s, in the environment or in %s/env%s%s%s", plan->spec.agent,
                buf_str(&missing), paths->config,
                key_missing ? ", or --no-api-key for an endpoint that takes none" : "",
                agent->advice ? "; " : "", agent->advice ? agent->advice : "");
}

bool environment_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
                      struct err *err)
{
    const struct spec *spec = &plan->spec;
    struct strv *env = &plan->env;
    if (spec_sandboxed(spec))
        strv_setenv(env, "HOME", SPEC_HOME);
    else
        inherit(paths, wish, plan);
    strv_setenv(env, "PWD", spec_working_folder(spec));
    describe_terminal(env);
    pass_declared(wish, plan);
    if (!credentials_plan(wish, plan, err) || !add_fixed(plan, &plan->agent.environment, err) ||
        (spec_sandboxed(spec) && !add_fixed(plan, &plan->agent.sandbox_environment, err)))
        return false;
    add_from_files(plan);
    require_utf8(env);
    return (outside_check(&plan->outside, err) && check_required(paths, wish, plan, err)) ||
           plan_obstacle(wish, plan, err);
}
