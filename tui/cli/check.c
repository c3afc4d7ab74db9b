/* The commands that look at the configuration: check and trust. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/place.h"
#include "backend/config/trust.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/planning.h"
#include "tui/cli/prompt.h"
#include "tui/cockpit/settings.h"

static void add_row(struct strv *rows, const char *name, const char *value, const char *origin)
{
    AUTO_FREE char *row = xasprintf("  %-12s %-22s (%s)", name, value, origin ? origin : "default");
    strv_take(rows, text_cleaned(row));
}

static void describe_variables(const struct plan *plan, struct strv *rows)
{
    const struct strv *lists[] = {&plan->agent.keys, &plan->agent.variables};
    for (size_t list = 0; list < COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->len; i++) {
            const char *name = lists[list]->items[i];
            if (strv_getenv(&plan->env, name))
                add_row(rows, list ? "variable" : "key", name,
                        outside_source(&plan->outside, name));
        }
    }
}

static void describe_items(const struct plan *plan, struct strv *rows)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        AUTO_FREE char *origin = plan_origin(plan, item);
        if (item->kind == CONF_FRAGMENT)
            add_row(rows, "fragment", item->name, origin);
        else if (item->kind == CONF_VARIABLE || item->kind == CONF_ENVIRONMENT)
            add_row(rows, "variable", item->name, origin);
    }
}

static const char *origin_of(const struct plan *plan, const struct spec_list *list, size_t index)
{
    const char *value = list_of(&plan->spec, list)->items[index];
    const struct conf *files[] = {&plan->project, &plan->user};
    for (size_t i = 0; i < COUNT(files); i++)
        conf_each(item, files[i])
            if (item->kind == CONF_ENTRY && strcmp(item->name, list->key) == 0 &&
                strcmp(item->value, value) == 0)
                return files[i]->path;
    return "the agent, a flag, or your answer";
}

/* The values of variables are never shown, since any of them may be a key. */
static void describe(const struct plan *plan, struct strv *rows)
{
    const struct spec *spec = &plan->spec;
    for (const struct spec_option *option = spec_options; option->name; option++) {
        AUTO_FREE char *value = spec_get(spec, option->name);
        bool built = option->offset == offsetof(struct spec, image) && plan->recipe.count > 0;
        if (value)
            add_row(rows, option->name, value,
                    built ? "built when first needed" : strv_getenv(&plan->origins, option->name));
    }
    for (const struct spec_list *list = spec_lists; list->key; list++)
        for (size_t i = 0; list->flag && i < list_of(spec, list)->len; i++)
            add_row(rows, list->flag, list_of(spec, list)->items[i], origin_of(plan, list, i));
    if (plan->base)
        add_row(rows, "base image", plan->base, strv_getenv(&plan->origins, "base image"));
    if (plan->recipe.network)
        add_row(rows, "build network", plan->recipe.network,
                strv_getenv(&plan->origins, "prepare.network"));
    for (size_t i = 0; i < spec->mount_count; i++) {
        const struct mount *mount = &spec->mounts[i];
        AUTO_FREE char *text = xasprintf("%s -> %s%s", mount->source, mount->target,
                                         mount->read_only ? ", read-only" : "");
        add_row(rows, "mount", text, strv_getenv(&plan->origins, mount->target));
    }
    describe_items(plan, rows);
    policy_each(clause, &plan->policy) {
        AUTO_BUF struct buf text = {0};
        buf_printf(&text, "%s: ", clause_name(clause->kind));
        strv_quote(&clause->items, &text);
        add_row(rows, "policy rule", buf_str(&text), clause->origin);
    }
    describe_variables(plan, rows);
}

static void print_files(const struct cli *cli, const struct plan *plan)
{
    AUTO_STRV struct strv files = {0};
    if (plan->user.path)
        strv_add(&files, plan->user.path);
    if (plan->project.path)
        strv_add(&files, plan->project.path);
    for (size_t i = 0; i < plan->policy.files.len; i++)
        if (!strv_has(&files, plan->policy.files.items[i]))
            strv_add(&files, plan->policy.files.items[i]);
    if (plan->devcontainer.conf.path)
        strv_add(&files, plan->devcontainer.conf.path);
    outside_files(&cli->paths, &files);
    for (size_t i = 0; i < files.len; i++) {
        AUTO_FREE char *path = text_cleaned(files.items[i]);
        if (file_exists(files.items[i]))
            printf("%s: ok\n", path);
    }
    if (!plan->project.path)
        puts("There is no project file, and none is needed; \"abx-tui init\" makes one.");
}

/* The first agent is shown in full, and each later one by what differs. */
static bool report(const struct cli *cli, const struct wish *wish, struct strv *first_rows,
                   struct strv *notes, bool *needs_podman, struct err *err)
{
    CLEANUP(plan_free) struct plan plan = {0};
    AUTO_STRV struct strv rows = {0};
    bool first = first_rows->len == 0, verbose = args_get(&cli->args, "verbose");
    if (!plan_make(&cli->paths, wish, &plan, err) || (first && !settings_check(&cli->paths, err)))
        return false;
    if (first)
        print_files(cli, &plan);
    *needs_podman |= plan.spec.sandbox == SANDBOX_REQUIRED;
    describe(&plan, &rows);
    if (verbose)
        printf("\n%s%s\n", plan.spec.agent, first ? "" : ", where it differs");
    for (size_t i = 0; verbose && i < rows.len; i++)
        if (!strv_has(first_rows, rows.items[i]))
            puts(rows.items[i]);
    if (first)
        strv_append(first_rows, &rows);
    /* That an agent which was not asked about lacks its key is no news. */
    for (size_t i = 0; i < plan.notes.len && (first || verbose); i++)
        if (!strv_has(notes, plan.notes.items[i]))
            strv_add(notes, plan.notes.items[i]);
    return true;
}

static bool check_podman(const struct cli *cli, bool needed, struct err *err)
{
    struct facts facts;
    if (probe_ask(&cli->paths, &facts, err))
        printf("podman %d.%d: ok\n", facts.version / 100, facts.version % 100);
    else if (needed)
        return fail(err, "%s; \"abx-tui doctor\" tells more", err->text);
    return true;
}

static bool run_check(struct cli *cli, struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_REPORT};
    AUTO_STRV struct strv known = {0}, agents = {0}, rows = {0}, notes = {0};
    const char *given = NULL;
    agent_names(&cli->paths, &known);
    for (size_t i = 0; i < cli->args.words.len; i++) {
        const char *word = cli->args.words.items[i];
        if (agents.len == 0 && strv_has(&known, word))
            strv_add(&agents, word);
        else if (given)
            return fail_usage(err, "give at most one agent and one folder");
        else
            given = word;
    }
    if (agents.len == 0) {
        strv_add(&agents, AGENT_PLAIN);
        for (size_t i = 0; i < known.len; i++)
            if (!strv_has(&agents, known.items[i]))
                strv_add(&agents, known.items[i]);
    }
    AUTO_FREE char *dir = planning_folder(cli, given);
    wish.dir = dir;
    bool needs_podman = false, ok = true;
    planning_read(cli, &wish);
    for (size_t i = 0; ok && i < agents.len; i++) {
        wish.agent = agents.items[i];
        ok = report(cli, &wish, &rows, &notes, &needs_podman, err);
    }
    for (size_t i = 0; i < notes.len; i++) {
        AUTO_BUF struct buf clean = {0};
        text_clean(notes.items[i], strlen(notes.items[i]), "\n", &clean);
        printf("\nNote: %s\n", buf_str(&clean));
    }
    fputs(ok && (notes.len > 0 || args_get(&cli->args, "verbose")) ? "\n" : "", stdout);
    fflush(stdout);
    return ok && check_podman(cli, needs_podman, err);
}

static bool grant(const struct cli *cli, const struct plan *plan, const struct conf *file,
                  struct err *err)
{
    static const struct answer answers[] = {{"yes", false}, {"no", true}, {0}};
    AUTO_BUF struct buf asks = {0};
    AUTO_FREE char *digest = trust_digest(file), *shown = text_cleaned(file->path);
    trust_list_asks(file, &plan->user, plan->spec.dir, &asks);
    printf("%s asks %s\n%s", shown, asks.len ? "to:" : "for nothing that widens access.",
           buf_str(&asks));
    fflush(stdout);
    if (asks.len > 0 && !args_get(&cli->args, "yes") && prompt_possible(cli) &&
        !prompt_choice("Allow this?", answers, err))
        return false;
    if (!trust_grant(&cli->paths, file->path, digest, err))
        return false;
    puts("It is trusted until it changes.");
    return true;
}

/* It does not read the file, which may be broken or gone. */
static bool revoke_trust(const struct cli *cli, const char *dir, struct err *err)
{
    const char *given = args_get(&cli->args, "config");
    AUTO_FREE char *folder = place_resolve(&cli->paths, ".", dir, err);
    if (!folder)
        return false;
    AUTO_FREE char *real = given ? realpath(given, NULL) : NULL;
    if (given && !real)
        return fail_errno(err, "cannot use %s", given);
    for (const char *const *name = conf_project_names; *name; name++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);
        if (!trust_revoke(&cli->paths, real ? real : path, err))
            return false;
    }
    AUTO_FREE char *container = real ? NULL : devcontainer_find(folder);
    if (container && !trust_revoke(&cli->paths, container, err))
        return false;
    puts("The project file is not trusted.");
    return true;
}

static bool run_trust(struct cli *cli, struct err *err)
{
    const struct strv *words = &cli->args.words;
    AUTO_FREE char *dir = planning_folder(cli, words->len ? words->items[0] : NULL);
    if (args_get(&cli->args, "revoke"))
        return revoke_trust(cli, dir, err);
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_BUILD, .dir = dir};
    CLEANUP(plan_free) struct plan plan = {0};
    planning_read(cli, &wish);
    if (!plan_make(&cli->paths, &wish, &plan, err) && plan.question.kind != QUESTION_TRUST)
        return false;
    CLEANUP(devcontainer_free) struct devcontainer container = {0};
    AUTO_FREE char *path = wish.config || plan.spec.devcontainer == DEVCONTAINER_OFF
                               ? NULL
                               : devcontainer_find(plan.spec.dir);
    if (!plan.project.path && !path)
        return fail(err, "there is no %s or .agbx.yaml in %s, and no dev container",
                    conf_project_names[0], plan.spec.dir);
    if ((plan.project.path && !grant(cli, &plan, &plan.project, err)) ||
        (path && !devcontainer_load(path, plan.spec.dir, &container, err)))
        return false;
    for (size_t i = 0; i < container.left_out.len; i++)
        puts(container.left_out.items[i]);
    return !path || grant(cli, &plan, &container.conf, err);
}

const struct command command_check = {
    .name = "check",
    .usage = "[AGENT] [DIR] [-v] [OPTIONS]",
    .summary = "Check the configuration, and that podman answers",
    .details = "It starts nothing and needs no image. A file with an error is a failure. What a\n"
               "launch would ask, or refuse, is a note.",
    .max_words = 2,
    .launches = true,
    .words = WORDS_AGENTS | WORDS_FOLDERS,
    .flags =
        (const struct flag[]){
            {"verbose", 'v', .help = "show each effective value and where it came from"}, {0}},
    .run = run_check};

const struct command command_trust = {
    .name = "trust",
    .usage = "[DIR] [--config FILE] [--yes] [--revoke]",
    .summary = "Show what a project file asks for, and allow it",
    .details = "The approval ends when the file, one of its fragments, or the place that one of\n"
               "its paths leads to changes. On a terminal it asks first.",
    .max_words = 1,
    .words = WORDS_FOLDERS,
    .flags = (const struct flag[]){FLAG_CONFIG,
                                   {"yes", 'y', .help = "do not ask"},
                                   {"revoke", .help = "take the approval back"},
                                   {0}},
    .run = run_trust};
