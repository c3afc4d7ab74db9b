#include "tui/cli/planning.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/prompt.h"

const struct flag planning_flags[] = {
    {"dir", .placeholder = "[NAME=]PATH[:ro]",
     .help = "also mount this folder, at /workspace/NAME"},
    {"confirm-mount", .placeholder = "PATH", .help = "allow mounting a folder such as ~ or ~/.ssh"},
    FLAG_CONFIG,
    FLAG_PROFILE,
    FLAG_NON_INTERACTIVE,
    {"network-off", 'n', .help = "the same as --network off"},
    {"preset", .placeholder = "NAME", .help = "allow the hosts of npm, python, github, ... or all"},
    {"no-api-key", .help = "pass no API key, and require none"},
    {"block-cmd", 'b', "PROGRAM:ARGS", .help = "block a command, as in git:push or curl:"},
    {"web-name", .placeholder = "NAME", .help = "the same as --name"},
    {"web-size", .placeholder = "COLSxROWS", .help = "the same as --size"},
    {0}};

static void read_flag(const struct arg *arg, struct wish *wish)
{
    const char *name = arg->flag->name;
    if (text_starts(name, "web-"))
        name += strlen("web-");
    if (strcmp(name, "dir") == 0)
        strv_add(&wish->dirs, arg->value);
    else if (strcmp(name, "block-cmd") == 0)
        strv_add(&wish->rules, arg->value);
    else if (strcmp(name, "preset") == 0)
        strv_add(&wish->presets, arg->value);
    else if (strcmp(name, "confirm-mount") == 0)
        strv_add(&wish->confirmed, arg->value);
    else if (strcmp(name, "network-off") == 0)
        strv_setenv(&wish->settings, "network", "off");
    else if (list_find(name))
        strv_addf(&wish->entries, "%s=%s", name, arg->value);
    else if (spec_find_option(name))
        strv_setenv(&wish->settings, name, arg->flag->placeholder ? arg->value : "on");
}

void planning_read(const struct cli *cli, struct wish *wish)
{
    const struct args *args = &cli->args;
    wish->config = args_get(args, "config");
    wish->profile = args_get(args, "profile");
    wish->no_api_key = args_get(args, "no-api-key");
    strv_append(&wish->args, &args->rest);
    for (size_t i = 0; i < args->count; i++)
        if (args->items[i].flag)
            read_flag(&args->items[i], wish);
}

static bool ask(const struct cli *cli, const struct question *question, struct wish *wish,
                struct err *err)
{
    if (!prompt_possible(cli)) {
        fprintf(stderr, "%.*s\n", question_matter_len(question), question->text);
        return fail_wrap(err, "an answer is needed");
    }
    const struct answer *answer = prompt_choice(question->text, question_answers(question), err);
    return answer && question_settle(&cli->paths, question, answer, wish, err);
}

bool planning_make(const struct cli *cli, struct wish *wish, struct plan *plan, struct err *err)
{
    bool ok;
    do {
        plan_free(plan);
        ok = plan_make(&cli->paths, wish, plan, err);
    } while (!ok && plan->question.kind != QUESTION_NONE && ask(cli, &plan->question, wish, err));
    /* On failure too: a line that was passed over may be why a key is missing. */
    for (size_t i = 0; i < plan->notes.len && (wish->purpose != FOR_BUILD || !ok); i++)
        cli_say("%s", plan->notes.items[i]);
    return ok;
}

bool planning_build(const struct cli *cli, const struct wish *wish, struct strv *rebuilt,
                    struct err *err)
{
    CLEANUP(plan_free) struct plan plan = {0};
    struct facts facts;
    /* A shallow copy will do: the one question here, trust, changes no list of the wish. */
    struct wish image_only = *wish;
    image_only.purpose = FOR_BUILD;
    if (!planning_make(cli, &image_only, &plan, err) ||
        !plan_commit(&cli->paths, wish, &plan, err) || !probe_host(&cli->paths, &facts, err) ||
        !(plan.recipe.count ? image_build(&cli->paths, &facts, &plan.recipe, rebuilt, err)
                            : image_provide(&cli->paths, &facts, plan.spec.image, err)))
        return false;
    printf("%s is ready: %s\n", plan.spec.agent, plan.spec.image);
    return true;
}

char *planning_folder(const struct cli *cli, const char *given)
{
    const char *config = args_get(&cli->args, "config");
    AUTO_FREE char *copy = xstrdup(config);
    return xstrdup(given ? given : copy ? dirname(copy) : ".");
}
