#include <stdio.h>

#include "tui/cli/command.h"
#include "vt/term.h"

static bool run_capture(struct cli *cli, struct err *err)
{
    json_object *request = js_new("op", "capture");
    js_set_int(request, "history", args_get(&cli->args, "history") ? VT_MAX_HISTORY : 0);
    js_set_bool(request, "join", args_get(&cli->args, "join"));
    js_set_bool(request, "ansi", args_get(&cli->args, "ansi"));
    AUTO_JS json_object *reply = cli_ask(cli, request, err);
    if (reply)
        fputs(buf_str(link_text(cli->link)), stdout);
    return reply != NULL;
}

const struct command command_capture = {
    .name = "capture",
    .usage = "NAME [--history] [--join] [--ansi]",
    .summary = "Print a session's screen",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"history", .help = "begin with what has scrolled off"},
                                   {"join", .help = "undo soft wraps"},
                                   {"ansi", .help = "keep colours, attributes and links"},
                                   {0}},
    .run = run_capture};
