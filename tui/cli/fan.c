/* One prompt, given to several agents, each in a checkout of its own. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/order.h"
#include "tui/cli/planning.h"
#include "tui/cli/start.h"
#include "tui/cli/work.h"

enum {
    FAN_MAX = 16
};

static bool read_agents(const char *word, struct strv *agents, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(word);
    for (char *rest = copy, *part; (part = strsep(&rest, ","));) {
        char *end = "", *name = text_trim(strsep(&part, ":"));
        long count = part ? strtol(text_trim(part), &end, 10) : 1;
        if (!*name || *end || count < 1)
            return fail_usage(err, "\"%s\" is not a list of agents such as claude:2,codex", word);
        if (count > FAN_MAX - (long)agents->len)
            return fail_usage(err, "a prompt goes to at most %d agents", FAN_MAX);
        while (count-- > 0)
            strv_add(agents, name);
    }
    return true;
}

static void number_setting(const struct cli *cli, const char *name, size_t number,
                           struct wish *wish)
{
    const char *stem = args_get(&cli->args, name);
    AUTO_FREE char *value = stem ? xasprintf("%s-%zu", stem, number) : NULL;
    if (value)
        strv_setenv(&wish->settings, name, value);
}

/* All are planned before any starts, so that a missing key for the last starts none. */
static bool plan_all(struct cli *cli, const struct strv *agents, json_object *requests,
                     struct err *err)
{
    const struct args *args = &cli->args;
    CLEANUP(wish_free)
    struct wish wish = {.purpose = FOR_LAUNCH,
                        .prompt = args_get(args, "prompt"),
                        .dir = args->words.len > 1 ? args->words.items[1] : NULL};
    planning_read(cli, &wish);
    strv_setenv(&wish.settings, "worktree", "on");
    for (size_t i = 0; i < agents->len; i++) {
        CLEANUP(plan_free) struct plan plan = {0};
        wish.agent = agents->items[i];
        number_setting(cli, "name", i + 1, &wish);
        number_setting(cli, "branch", i + 1, &wish);
        json_object *request = planning_make(cli, &wish, &plan, err)
                                   ? order_request(&cli->paths, &wish, &plan, NULL, err)
                                   : NULL;
        if (!request)
            return false;
        json_object_array_add(requests, request);
    }
    return true;
}

static bool run_fan(struct cli *cli, struct err *err)
{
    AUTO_STRV struct strv agents = {0};
    AUTO_JS json_object *requests = json_object_new_array();
    if (!args_get(&cli->args, "prompt"))
        return fail_usage(err, "give the prompt with --prompt TEXT");
    if (!read_agents(cli->args.words.items[0], &agents, err) ||
        !plan_all(cli, &agents, requests, err))
        return false;
    js_each(request, requests) {
        if (start_session(cli, request, true, err))
            continue;
        cli_say("%s", err->text);
        cli->status = 1;
    }
    return true;
}

const struct command command_fan = {
    .name = "fan",
    .usage = "AGENT[:COUNT],... [DIR] --prompt TEXT [OPTIONS] [-- ARGS]",
    .summary = "Give one prompt to several agents, each in its own checkout",
    .details = "It prints their names and returns. --name and --branch get a number at the end.",
    .min_words = 1,
    .max_words = 2,
    .takes_rest = true,
    .launches = true,
    .words = WORDS_AGENTS | WORDS_FOLDERS,
    .flags = (const struct flag[]){{"prompt", .placeholder = "TEXT", .help = "their first prompt"},
                                   {"detach", .help = "it always does"},
                                   {0}},
    .run = run_fan};
