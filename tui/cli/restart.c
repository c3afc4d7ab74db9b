/* The commands that change a session in place. */
#include "tui/cli/restart.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "backend/base/text.h"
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

/* `typed` has the keys that were entered so far, so that each is asked for once. */
static bool ask_for_keys(const struct cli *cli, const struct strv *names, struct strv *typed,
                         struct err *err)
{
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->items[i];
        if (strv_getenv(typed, name))
            continue;
        AUTO_FREE char *question =
            xasprintf("The session had %s. Enter it, or nothing to go without: ", name);
        AUTO_FREE char *value = prompt_possible(cli) ? prompt_secret(question) : NULL;
        if (!value)
            return fail(err,
                        "the session had %s, which is not set here; set it, or put it in %s/env",
                        name, cli->paths.config);
        strv_setenv(typed, name, text_trim(value));
    }
    return true;
}

/* A key that was typed in goes only to the sessions that had it. */
static json_object *plan_again(struct cli *cli, json_object *earlier, struct strv *typed,
                               struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH};
    CLEANUP(plan_free) struct plan plan = {0};
    AUTO_STRV struct strv missing = {0};
    order_wish(js_get(earlier, "wish"), &wish);
    order_missing_keys(&cli->paths, earlier, &missing);
    if (!ask_for_keys(cli, &missing, typed, err))
        return NULL;
    for (size_t i = 0; i < missing.len; i++)
        setenv(missing.items[i], strv_getenv(typed, missing.items[i]), 1);
    json_object *request = planning_make(cli, &wish, &plan, err)
                               ? order_request(&cli->paths, &wish, &plan, earlier, err)
                               : NULL;
    for (size_t i = 0; i < missing.len; i++)
        unsetenv(missing.items[i]);
    return request;
}

static json_object *inspect(struct cli *cli, const char *name, struct err *err)
{
    json_object *question = js_new("op", "inspect");
    js_set_str(question, "session", name);
    return cli_call(cli, question, err);
}

static bool restart_one(struct cli *cli, json_object *earlier, struct strv *typed, struct err *err)
{
    if (!js_get(earlier, "wish"))
        return fail(err, "%s runs for another session; restart that one",
                    js_str(js_get(earlier, "session"), "name", ""));
    AUTO_JS json_object *request = plan_again(cli, earlier, typed, err);
    return request && start_session(cli, request, true, err);
}

static bool run_restart(struct cli *cli, struct err *err)
{
    AUTO_STRV struct strv typed = {0};
    AUTO_JS json_object *earlier = inspect(cli, cli->args.words.items[0], err);
    return earlier && restart_one(cli, earlier, &typed, err);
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
static bool resume_one(struct cli *cli, const char *name, struct strv *typed, struct err *err)
{
    AUTO_JS json_object *earlier = inspect(cli, name, err);
    if (!earlier)
        return false;
    if (state_parse(js_str(js_get(earlier, "session"), "state", "")) == STATE_EXITED)
        return restart_one(cli, earlier, typed, err);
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

static void resume_or_say(struct cli *cli, const char *name, struct strv *typed)
{
    struct err why;
    if (resume_one(cli, name, typed, &why))
        return;
    cli_say("cannot resume %s: %s", name, why.text);
    cli->status = 1;
}

static json_object *handover_of(json_object *session)
{
    return js_get(js_get(session, "protections"), "handover");
}

/* The list of sessions. `waited` gets the names of those that were still handing over. */
static json_object *await_handovers(struct cli *cli, struct strv *waited, struct err *err)
{
    enum {
        PAUSE_MS = 100,
        TRIES = 1200
    };
    for (int tries = 1;; tries++) {
        AUTO_JS json_object *reply = cli_call(cli, js_new("op", "list"), err);
        json_object *sessions = js_get(reply, "sessions");
        const char *pending = NULL;
        js_each(session, sessions) {
            if (!js_bool(handover_of(session), "pending") || js_str(session, "parent", NULL))
                continue;
            pending = js_str(session, "name", "");
            if (!strv_has(waited, pending))
                strv_add(waited, pending);
        }
        if (!pending)
            return json_object_get(reply);
        if (tries == TRIES) {
            fail(err,
                 "the server runs, but %s has yet to hand over its git state; if it is paused, "
                 "let it go on, and then run \"abx-tui resume --all\"",
                 pending);
            return NULL;
        }
        uv_sleep(PAUSE_MS);
    }
}

bool restart_after_upgrade(struct cli *cli, struct err *err)
{
    AUTO_STRV struct strv waited = {0}, typed = {0};
    AUTO_JS json_object *reply = await_handovers(cli, &waited, err);
    json_object *sessions = js_get(reply, "sessions");
    js_each(session, sessions) {
        const char *name = js_str(session, "name", "");
        if (strcmp(js_str(session, "interrupted", ""), "upgrade") == 0) {
            cli_say("resuming %s, which had a private copy of .git", name);
            resume_or_say(cli, name, &typed);
        } else if (strv_has(&waited, name)) {
            cli_say_alarms(session);
        }
    }
    return reply != NULL;
}

static bool run_resume(struct cli *cli, struct err *err)
{
    AUTO_STRV struct strv typed = {0};
    struct strv *names = &cli->args.words;
    bool all = args_get(&cli->args, "all") != NULL;
    if (all == (names->len > 0))
        return fail_usage(err, "give the names of sessions, or --all");
    if (all && !add_interrupted(cli, names, err))
        return false;
    for (size_t i = 0; i < names->len; i++)
        resume_or_say(cli, names->items[i], &typed);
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
