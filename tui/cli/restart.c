/* The commands that change a session in place. */
#include <stdlib.h>
#include <unistd.h>

#include "backend/config/order.h"
#include "tui/cli/planning.h"
#include "tui/cli/prompt.h"
#include "tui/cli/start.h"

static bool run_rename(struct cli *cli, struct err *err)
{
    json_object *request = js_new("op", "rename");
    js_set_str(request, "name", cli->args.words.items[1]);
    AUTO_JS json_object *reply = cli_ask(cli, request, err);
    return reply != NULL;
}

const struct command command_rename = {.name = "rename",
                                       .usage = "NAME NEW-NAME",
                                       .summary = "Rename a session",
                                       .min_words = 2,
                                       .max_words = 2,
                                       .words = WORDS_SESSIONS,
                                       .run = run_rename};

static bool ask_for_keys(const struct cli *cli, json_object *earlier, struct err *err)
{
    AUTO_STRV struct strv names = {0};
    order_missing_keys(&cli->paths, earlier, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *question =
            xasprintf("The session had %s. Enter it, or nothing to go without: ", names.items[i]);
        const char *value = prompt_possible(cli) ? getpass(question) : NULL;
        if (!value)
            return fail(err,
                        "the session had %s, which is not set here; set it, or put it in %s/env",
                        names.items[i], cli->paths.config);
        setenv(names.items[i], value, 1);
    }
    return true;
}

static bool run_restart(struct cli *cli, struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH};
    CLEANUP(plan_free) struct plan plan = {0};
    AUTO_JS json_object *earlier = cli_ask(cli, js_new("op", "inspect"), err);
    if (!earlier)
        return false;
    if (!js_get(earlier, "wish"))
        return fail(err, "%s runs for another session; restart that one", cli->args.words.items[0]);
    order_wish(js_get(earlier, "wish"), &wish);
    AUTO_JS json_object *request =
        ask_for_keys(cli, earlier, err) && planning_make(cli, &wish, &plan, err)
            ? order_request(&cli->paths, &wish, &plan, earlier, err)
            : NULL;
    return request && start_session(cli, request, true, err);
}

const struct command command_restart = {
    .name = "restart",
    .usage = "NAME",
    .summary = "Start a session again, and resume its conversation",
    .details =
        "It keeps its name, place and history. Its files of settings and its keys are read anew.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){FLAG_NON_INTERACTIVE, {0}},
    .run = run_restart};
