/* The commands that tell scripts and people what sessions are doing. */
#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "tui/cli/command.h"

static const struct flag json_flag[] = {{"json", .help = "print JSON"}, {0}};

static void print_clean(const char *label, const char *text)
{
    AUTO_FREE char *clean = text_cleaned(text);
    if (*clean)
        printf("%-9s %s\n", label, clean);
}

static bool run_explain(struct cli *cli, struct err *err)
{
    static const char *const signals[][2] = {
        {"report", "OSC 7501: the program's own report"},
        {"title", "the title, by a rule of the agent"},
        {"notification", "a notification"},
        {"screen", "the screen, by a rule of the agent"},
        {"process", "the process: it is starting, or has exited"},
        {"none", "none: nothing is reported, and no rule matches"}};
    AUTO_JS json_object *reply = cli_ask(cli, js_new("op", "inspect"), err);
    json_object *why = js_get(reply, "why"), *session = js_get(reply, "session");
    if (!reply)
        return false;
    if (args_get(&cli->args, "json")) {
        js_set_str(why, "state", js_str(session, "state", ""));
        js_set_str(why, "detail", js_str(session, "detail", ""));
        puts(js_text(why, true));
        return true;
    }
    print_clean("state", js_str(session, "state", ""));
    print_clean("detail", js_str(session, "detail", ""));
    for (size_t i = 0; i < COUNT(signals); i++)
        if (strcmp(signals[i][0], js_str(why, "signal", "")) == 0)
            print_clean("signal", signals[i][1]);
    if (js_int(why, "rule", 0) > 0)
        printf("%-9s %d of %d\n", "rule", (int)js_int(why, "rule", 0),
               (int)js_int(why, "rules", 0));
    print_clean("evidence", js_str(why, "evidence", ""));
    return true;
}

const struct command command_explain = {.name = "explain",
                                        .usage = "NAME [--json]",
                                        .summary = "Say which signal decided a session's state",
                                        .min_words = 1,
                                        .max_words = 1,
                                        .words = WORDS_SESSIONS,
                                        .flags = json_flag,
                                        .run = run_explain};

struct listener {
    struct cli *cli;
    bool server_stopped;
};

static void on_event(void *context, const char *name, json_object *event)
{
    struct listener *listener = context;
    if (strcmp(name, "bye") == 0) {
        listener->server_stopped = !js_bool(event, "restarting");
    } else if (args_get(&listener->cli->args, "json")) {
        puts(js_text(event, false));
    } else {
        const char *more =
            js_str(event, "detail", js_str(event, "body", js_str(event, "command", "")));
        AUTO_FREE char *line = xasprintf("%s %s%s%s", js_str(event, "name", ""),
                                         js_str(event, "state", name), *more ? ": " : "", more);
        AUTO_FREE char *clean = text_cleaned(line);
        puts(clean);
    }
    fflush(stdout);
}

static bool run_events(struct cli *cli, struct err *err)
{
    static const struct link_events events = {.event = on_event};
    enum {
        TRIES = 10
    };
    struct listener listener = {.cli = cli};
    for (int failures = 0; !listener.server_stopped && !ferror(stdout);) {
        if (!cli_connect(cli, err))
            return false;
        link_listen(cli->link, &events, &listener);
        AUTO_JS json_object *reply = link_call(cli->link, js_new("op", "subscribe"), err);
        while (reply && !ferror(stdout) && link_turn(cli->link, err))
            continue;
        /* A server that goes before it has answered is followed by another. */
        failures = reply ? 0 : link_alive(cli->link) ? TRIES : failures + 1;
        link_close(cli->link);
        cli->link = NULL;
        if (failures == TRIES)
            return false;
    }
    return true;
}

const struct command command_events = {.name = "events",
                                       .usage = "[--json]",
                                       .summary = "Print each change of state as it happens",
                                       .details = "One line for each, until the server is stopped.",
                                       .flags = json_flag,
                                       .run = run_events};
