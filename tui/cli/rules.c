/* The commands for a running session's block rules, and for what they have denied. */
#include "tui/cli/rules.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "backend/base/text.h"
#include "tui/cli/planning.h"
#include "tui/cli/prompt.h"

static void on_event(void *context, const char *name, json_object *event)
{
    if (strcmp(name, "password") == 0)
        prompt_password(context, event);
}

static void collect(const struct args *args, const char *flag, json_object *request)
{
    AUTO_STRV struct strv values = {0};
    for (size_t i = 0; i < args->count; i++)
        if (args->items[i].flag && strcmp(args->items[i].flag->name, flag) == 0)
            strv_add(&values, args->items[i].value);
    js_set_strv(request, flag, &values);
}

static void print_rules(json_object *block)
{
    AUTO_STRV struct strv rules = {0}, fixed = {0}, asks = {0};
    js_strv(block, "rules", &rules);
    js_strv(block, "fixed", &fixed);
    js_strv(block, "asks", &asks);
    printf("%-7s %s\n", "engine", js_str(block, "engine", "none"));
    for (size_t i = 0; i < rules.len; i++)
        printf("%-7s %s\n", strv_has(&fixed, rules.items[i]) ? "policy" : "rule", rules.items[i]);
    for (size_t i = 0; i < asks.len; i++)
        printf("%-7s %s\n", "asks", asks.items[i]);
}

static bool run_rules(struct cli *cli, struct err *err)
{
    static const struct link_events events = {.event = on_event};
    if (!cli_connect(cli, err))
        return false;
    bool edits = args_get(&cli->args, "add") || args_get(&cli->args, "lift");
    json_object *request = js_new("op", edits ? "rules" : "get");
    collect(&cli->args, "add", request);
    collect(&cli->args, "lift", request);
    js_set_bool(request, "prompts", prompt_possible(cli));
    link_listen(cli->link, &events, cli);
    AUTO_JS json_object *reply = cli_ask(cli, request, err);
    json_object *block = js_get(js_get(js_get(reply, "session"), "protections"), "block");
    if (reply && args_get(&cli->args, "json"))
        puts(js_text(block, true));
    else if (reply)
        print_rules(block);
    return reply != NULL;
}

const struct command command_rules = {
    .name = "rules",
    .usage = "NAME [--add RULE]... [--lift RULE]... [--json]",
    .summary = "Show or change a running session's block rules",
    .details = "It returns once the change is in force. A rule that a file of settings gave comes\n"
               "back at a restart.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"add", .placeholder = "RULE", .help = "block this too"},
                                   {"lift", .placeholder = "RULE", .help = "let this run again"},
                                   {"json", .help = "print JSON"},
                                   FLAG_NON_INTERACTIVE,
                                   {0}},
    .run = run_rules};

static bool run_denials(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *reply = cli_ask(cli, js_new("op", "denials"), err);
    json_object *denials = js_get(reply, "denials");
    if (reply && args_get(&cli->args, "json")) {
        puts(js_text(denials, true));
        return true;
    }
    js_each(denial, denials) {
        char clock[32];
        time_t when = js_int(denial, "time_ms", 0) / 1000;
        strftime(clock, sizeof clock, "%F %T", localtime_r(&when, &(struct tm){0}));
        AUTO_FREE char *line = xasprintf("%s  %-18s %s", clock, js_str(denial, "rule", ""),
                                         js_str(denial, "command", ""));
        AUTO_FREE char *clean = text_cleaned(line);
        puts(clean);
    }
    return reply != NULL;
}

const struct command command_denials = {
    .name = "denials",
    .usage = "NAME [--json]",
    .summary = "List the commands that a session's block rules have denied",
    .details = "The last 200, oldest first, each with its rule.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"json", .help = "print JSON"}, {0}},
    .run = run_denials};
