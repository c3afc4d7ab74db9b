/* The commands that change a session in place. */
#include <stdlib.h>
#include <unistd.h>

#include "backend/config/order.h"
#include "backend/proto/state.h"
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
        AUTO_FREE char *value = prompt_possible(cli) ? prompt_secret(question) : NULL;
        if (!value)
            return fail(err,
                        "the session had %s, which is not set here; set it, or put it in %s/env",
                        names.items[i], cli->paths.config);
        setenv(names.items[i], value, 1);
    }
    return true;
}

static bool restart_one(struct cli *cli, const char *name, struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH};
    CLEANUP(plan_free) struct plan plan = {0};
    json_object *question = js_new("op", "inspect");
    js_set_str(question, "session", name);
    AUTO_JS json_object *earlier = cli_call(cli, question, err);
    if (!earlier)
        return false;
    if (!js_get(earlier, "wish"))
        return fail(err, "%s runs for another session; restart that one", name);
    order_wish(js_get(earlier, "wish"), &wish);
    AUTO_JS json_object *request =
        ask_for_keys(cli, earlier, err) && planning_make(cli, &wish, &plan, err)
            ? order_request(&cli->paths, &wish, &plan, earlier, err)
            : NULL;
    return request && start_session(cli, request, true, err);
}

static bool run_restart(struct cli *cli, struct err *err)
{
    return restart_one(cli, cli->args.words.items[0], err);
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

/* Looks just before it acts, since a cockpit may be resuming the same sessions. */
static bool resume_one(struct cli *cli, const char *name, struct err *err)
{
    json_object *question = js_new("op", "get");
    js_set_str(question, "session", name);
    AUTO_JS json_object *found = cli_call(cli, question, err);
    if (!found)
        return false;
    if (state_parse(js_str(js_get(found, "session"), "state", "")) == STATE_EXITED)
        return restart_one(cli, name, err);
    cli_say("%s is running already", name);
    return true;
}

static bool add_interrupted(struct cli *cli, struct strv *names, struct err *err)
{
    AUTO_JS json_object *reply = cli_call(cli, js_new("op", "list"), err);
    json_object *sessions = js_get(reply, "sessions");
    js_each(session, sessions)
        if (js_str(session, "interrupted", NULL))
            strv_add(names, js_str(session, "name", ""));
    if (reply && names->len == 0)
        cli_say("no session was ended by a reboot or a logout");
    return reply != NULL;
}

static bool run_resume(struct cli *cli, struct err *err)
{
    struct strv *names = &cli->args.words;
    bool all = args_get(&cli->args, "all") != NULL;
    if (all == (names->len > 0))
        return fail_usage(err, "give the names of sessions, or --all");
    if (all && !add_interrupted(cli, names, err))
        return false;
    for (size_t i = 0; i < names->len; i++) {
        struct err why;
        if (resume_one(cli, names->items[i], &why))
            continue;
        cli_say("cannot resume %s: %s", names->items[i], why.text);
        cli->status = 1;
    }
    return true;
}

const struct command command_resume = {
    .name = "resume",
    .usage = "NAME... | --all",
    .summary = "Start the sessions that a reboot or a logout has ended",
    .details =
        "Each gets its own conversation, workspace and settings back, and its keys from this\n"
        "command. One that runs is left alone, and one that fails does not stop the others.",
    .max_words = ANY_NUMBER,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"all", .help = "every session that was ended so"},
                                   FLAG_NON_INTERACTIVE,
                                   {0}},
    .run = run_resume};
