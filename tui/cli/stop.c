#include "tui/cli/command.h"

struct stopping {
    struct cli *cli;
    size_t left;
    bool all;
};

static void on_stopped(void *context, json_object *reply)
{
    struct stopping *stopping = context;
    struct err err;
    stopping->left--;
    cli_say_alarms(js_get(reply, "session"));
    /* With --all, one that has gone by itself in the meantime is no failure. */
    if (link_check(reply, &err) || (stopping->all && !js_get(reply, "session")))
        return;
    cli_say("%s", err.text);
    stopping->cli->status = 1;
}

static bool add_every_name(struct cli *cli, struct strv *names, struct err *err)
{
    AUTO_JS json_object *reply = link_call(cli->link, js_new("op", "list"), err);
    json_object *sessions = js_get(reply, "sessions");
    js_each(session, sessions)
        strv_add(names, js_str(session, "name", ""));
    return reply != NULL;
}

static bool run_stop(struct cli *cli, struct err *err)
{
    struct strv *names = &cli->args.words;
    struct stopping stopping = {.cli = cli, .all = args_get(&cli->args, "all") != NULL};
    if (stopping.all == (names->len > 0))
        return fail_usage(err, "give the names of sessions, or --all");
    if (!cli_connect(cli, err) || (stopping.all && !add_every_name(cli, names, err)))
        return false;
    for (; stopping.left < names->len; stopping.left++) {
        json_object *request = js_new("op", "stop");
        js_set_str(request, "session", names->items[stopping.left]);
        link_send(cli->link, request, on_stopped, &stopping);
    }
    while (stopping.left > 0)
        if (!link_turn(cli->link, err))
            return false;
    return true;
}

const struct command command_stop = {
    .name = "stop",
    .usage = "NAME... | --all",
    .summary = "End sessions and remove their sandboxes",
    .details = "Their processes get SIGHUP and SIGTERM, and SIGKILL two seconds later.",
    .max_words = ANY_NUMBER,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"all", .help = "every session"}, {0}},
    .run = run_stop};
