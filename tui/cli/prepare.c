#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/sandbox/catalog.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/planning.h"

#define TARGET_ALL "all"

static bool build_base(const struct cli *cli, struct wish *wish, struct strv *rebuilt,
                       struct err *err)
{
    CLEANUP(plan_free) struct plan plan = {0};
    CLEANUP(recipe_free) struct recipe recipe = {0};
    struct facts facts;
    wish->agent = NULL;
    if (!planning_make(cli, wish, &plan, err) || !paths_prepare(&cli->paths, err) ||
        !probe_host(&cli->paths, &facts, err))
        return false;
    const struct catalog_user user = {plan.spec.dir, RECIPE_BASE, plan.project.path, wish->profile};
    recipe.network = xstrdup(plan.recipe.network);
    if (!recipe_add_base(&recipe, &cli->paths, plan.base, err) ||
        !catalog_record(&cli->paths, &user, &recipe, err) ||
        !image_build(&cli->paths, &facts, &recipe, rebuilt, err))
        return false;
    printf(RECIPE_BASE " is ready: %s\n", recipe_image(&recipe));
    return true;
}

static bool list_targets(const struct cli *cli, struct strv *targets, struct err *err)
{
    const struct strv *words = &cli->args.words;
    AUTO_STRV struct strv known = {0};
    agent_names(&cli->paths, &known);
    strv_append(targets, words->len == 0 || strv_has(words, TARGET_ALL) ? &known : words);
    strv_add_all(&known, TARGET_ALL, RECIPE_BASE);
    for (size_t i = 0; i < words->len; i++) {
        const char *word = words->items[i];
        const char *meant = text_nearest(word, (const char *const *)known.items);
        if (!strv_has(&known, word))
            return fail_usage(err, "\"%s\" is not an agent, \"base\" or \"all\"%s%s%s", word,
                              meant ? "; did you mean \"" : "", meant ? meant : "",
                              meant ? "\"?" : "");
    }
    return true;
}

static bool run_prepare(struct cli *cli, struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_BUILD};
    AUTO_STRV struct strv targets = {0}, rebuilt = {0};
    AUTO_FREE char *dir = planning_folder(cli, NULL);
    struct strv *force = args_get(&cli->args, "force") ? &rebuilt : NULL;
    wish.dir = dir;
    planning_read(cli, &wish);
    bool ok = list_targets(cli, &targets, err);
    for (size_t i = 0; ok && i < targets.len; i++) {
        wish.agent = targets.items[i];
        ok = strcmp(wish.agent, RECIPE_BASE) == 0 ? build_base(cli, &wish, force, err)
                                                  : planning_build(cli, &wish, force, err);
    }
    return ok;
}

const struct command command_prepare = {
    .name = "prepare",
    .usage = "[AGENT... | base | all] [--force]",
    .summary = "Build images ahead of a launch",
    .details = "It builds what is missing for the project in the current folder, by default for\n"
               "all agents. \"abx-tui --build [TARGET]\" is the same command.",
    .max_words = ANY_NUMBER,
    .words = WORDS_AGENTS,
    .verbs = "base|all",
    .flags = (const struct flag[]){{"force", 'f', .help = "build again, to get newer packages"},
                                   FLAG_CONFIG,
                                   FLAG_PROFILE,
                                   FLAG_NON_INTERACTIVE,
                                   {0}},
    .run = run_prepare};
