/* The commands that start something or open the cockpit. */
#include <stdio.h>
#include <string.h>

#include "backend/config/agent.h"
#include "backend/config/plan.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/command.h"
#include "tui/cli/start.h"

static const struct flag launch_flags[] = {
    {"dir", .placeholder = "[NAME=]PATH[:ro]",
     .help = "also mount this folder, at /workspace/NAME"},
    {"detach", .help = "print the name once the command runs, and return"},
    {"network-off", 'n', .help = "the same as --network off"},
    {"dry-run", .help = "print podman's command line, and start nothing"},
    {"verbose", 'v', .help = "print podman's command line on standard error"},
    {0}};

static void read_wish(const struct cli *cli, struct wish *wish)
{
    const struct args *args = &cli->args;
    *wish =
        (struct wish){.agent = cli->agent, .dir = args->words.len ? args->words.items[0] : NULL};
    strv_append(&wish->args, &args->rest);
    for (const struct arg *arg = args->items; arg < args->items + args->count; arg++) {
        const char *name = arg->flag ? arg->flag->name : "";
        if (strcmp(name, "dir") == 0)
            strv_add(&wish->dirs, arg->value);
        else if (strcmp(name, "network-off") == 0)
            strv_setenv(&wish->settings, "network", "off");
        else if (spec_find_option(name))
            strv_setenv(&wish->settings, name, arg->value);
    }
}

static bool print_argv(const struct cli *cli, const struct spec *planned, FILE *out,
                       struct err *err)
{
    AUTO_STRV struct strv argv = {0}, warnings = {0};
    AUTO_BUF struct buf line = {0};
    strv_append(&warnings, &planned->warnings);
    if (spec_sandboxed(planned)) {
        struct facts facts;
        struct spec spec = *planned;
        spec.name = spec.name ? spec.name : spec.agent;
        probe_guess(&cli->paths, &facts);
        if (!argv_check(&spec, &facts, &warnings, err))
            return false;
        argv_run(&spec, &facts, &cli->paths, 0, &argv);
    } else {
        strv_add(&warnings, "unsandboxed: this would run on the host, without podman");
        strv_append(&argv, &planned->command);
    }
    strv_quote(&argv, &line);
    fprintf(out, "%s\n", buf_str(&line));
    for (size_t i = 0; out == stdout && i < warnings.len; i++)
        cli_say("%s", warnings.items[i]);
    return true;
}

static bool run_launch(struct cli *cli, struct err *err)
{
    CLEANUP(wish_free) struct wish wish;
    CLEANUP(plan_free) struct plan plan = {0};
    read_wish(cli, &wish);
    if (!wish.agent && wish.args.len == 0)
        return fail_usage(err, "give a command after \"--\", as in: abx-tui run . -- make test");
    if (!plan_make(&cli->paths, &wish, &plan, err))
        return false;
    if (args_get(&cli->args, "dry-run"))
        return print_argv(cli, &plan.spec, stdout, err);
    if (args_get(&cli->args, "verbose") && !print_argv(cli, &plan.spec, stderr, err))
        return false;
    AUTO_JS json_object *request = plan_request(&plan);
    return start_session(cli, request, args_get(&cli->args, "detach"), err);
}

static bool run_exec(struct cli *cli, struct err *err)
{
    CLEANUP(agent_free) struct agent shell = {0};
    if (cli->args.rest.len == 0 && !agent_load(&cli->paths, AGENT_PLAIN, &shell, err))
        return false;
    AUTO_JS json_object *found = cli_ask(cli, js_new("op", "get"), err);
    if (!found)
        return false;
    AUTO_JS json_object *request = link_request("exec", js_int(js_get(found, "session"), "id", 0));
    js_set_strv(request, "command", cli->args.rest.len ? &cli->args.rest : &shell.command);
    return start_session(cli, request, false, err);
}

static bool run_attach(struct cli *cli, struct err *err)
{
    return start_cockpit(cli, &cli->args.words, NULL, err);
}

#define LAUNCH_DETAILS                                                                         \
    "DIR, by default the current folder, is mounted at /workspace/<its name>. On a terminal\n" \
    "the session opens in the cockpit. Otherwise its input, output and exit code pass through."

const struct command command_agent = {.name = "AGENT",
                                      .usage = "[DIR] [OPTIONS] [-- ARGS]",
                                      .summary = "Start an agent in a sandbox",
                                      .details = LAUNCH_DETAILS,
                                      .max_words = 1,
                                      .takes_rest = true,
                                      .launches = true,
                                      .flags = launch_flags,
                                      .run = run_launch};

const struct command command_run = {.name = "run",
                                    .usage = "[DIR] [OPTIONS] -- COMMAND...",
                                    .summary = "Start any command in a sandbox",
                                    .details = LAUNCH_DETAILS,
                                    .max_words = 1,
                                    .takes_rest = true,
                                    .launches = true,
                                    .flags = launch_flags,
                                    .run = run_launch};

const struct command command_exec = {.name = "exec",
                                     .usage = "NAME [-- COMMAND...]",
                                     .summary = "Run a shell or a command in a session's sandbox",
                                     .details = "The exit code is the command's.",
                                     .min_words = 1,
                                     .max_words = 1,
                                     .takes_rest = true,
                                     .run = run_exec};

const struct command command_attach = {
    .name = "attach",
    .usage = "[NAME...]",
    .summary = "Open the cockpit",
    .details = "Several names open side by side, and the first has the focus. With none, the\n"
               "cockpit is as it was last left.",
    .max_words = ANY_NUMBER,
    .run = run_attach};
