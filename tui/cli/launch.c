/* The commands that start something or open the cockpit. */
#include <stdio.h>
#include <string.h>

#include "backend/config/order.h"
#include "backend/remote/console.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/far.h"
#include "tui/cli/planning.h"
#include "tui/cli/prompt.h"
#include "tui/cli/start.h"

static const struct flag launch_flags[] = {
    {"detach", .help = "print the name once the command runs, and return"},
    {"prompt", .placeholder = "TEXT", .help = "the agent's first prompt"},
    {"as", .placeholder = "AGENT", .help = "read its state by this agent's rules"},
    {"build", .help = "only build the image, as \"prepare\" does"},
    {"dry-run", .help = "print podman's command line, and start nothing"},
    {"verbose", 'v', .help = "print podman's command line on standard error"},
    {0}};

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

/* These reach the sandbox over abx-init's socket, so podman's command line does not show them. */
static void print_inside(const struct plan *plan)
{
    AUTO_BUF struct buf command = {0}, names = {0};
    strv_quote(&plan->spec.command, &command);
    for (size_t i = 0; i < plan->env.len; i++)
        buf_printf(&names, " %.*s", (int)strcspn(plan->env.items[i], "="), plan->env.items[i]);
    cli_say("inside, it runs: %s", buf_str(&command));
    cli_say("with the variables%s", buf_str(&names));
}

static bool run_launch(struct cli *cli, struct err *err)
{
    const struct args *args = &cli->args;
    CLEANUP(wish_free)
    struct wish wish = {.purpose = args_get(args, "dry-run") ? FOR_DRY_RUN : FOR_LAUNCH,
                        .agent = cli->agent,
                        .attended = prompt_possible(cli) && !args_get(args, "detach"),
                        .as = args_get(args, "as"),
                        .prompt = args_get(args, "prompt"),
                        .dir = args->words.len ? args->words.items[0] : NULL};
    CLEANUP(plan_free) struct plan plan = {0};
    planning_read(cli, &wish);
    if (args_get(args, "build") && wish.purpose == FOR_LAUNCH)
        return planning_build(cli, &wish, NULL, err);
    if (!wish.agent && wish.args.len == 0)
        return fail_usage(err, "give a command after \"--\", as in: abx-tui run . -- make test");
    if (!planning_make(cli, &wish, &plan, err))
        return plan.needs_host && !console_is_far() && far_place(cli, plan.spec.dir, err);
    if (spec_sandboxed(&plan.spec) && (wish.purpose == FOR_DRY_RUN || args_get(args, "verbose")))
        print_inside(&plan);
    if (wish.purpose == FOR_DRY_RUN)
        return print_argv(cli, &plan.spec, stdout, err);
    if (args_get(args, "verbose") && !print_argv(cli, &plan.spec, stderr, err))
        return false;
    AUTO_JS json_object *request = order_request(&cli->paths, &wish, &plan, NULL, err);
    return request && start_session(cli, request, args_get(&cli->args, "detach"), err);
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
                                      .words = WORDS_FOLDERS,
                                      .flags = launch_flags,
                                      .run = run_launch};

const struct command command_run = {.name = "run",
                                    .usage = "[DIR] [OPTIONS] -- COMMAND...",
                                    .summary = "Start any command in a sandbox",
                                    .details = LAUNCH_DETAILS,
                                    .max_words = 1,
                                    .takes_rest = true,
                                    .launches = true,
                                    .words = WORDS_FOLDERS,
                                    .flags = launch_flags,
                                    .run = run_launch};

const struct command command_exec = {.name = "exec",
                                     .usage = "NAME [-- COMMAND...]",
                                     .summary = "Run a shell or a command in a session's sandbox",
                                     .details = "The exit code is the command's.",
                                     .min_words = 1,
                                     .max_words = 1,
                                     .takes_rest = true,
                                     .words = WORDS_SESSIONS,
                                     .run = run_exec};

const struct command command_attach = {
    .name = "attach",
    .usage = "[NAME...]",
    .summary = "Open the cockpit",
    .details = "Several names open side by side, and the first has the focus. With none, the\n"
               "cockpit is as it was last left. HOST:NAME is a session on another machine.",
    .max_words = ANY_NUMBER,
    .words = WORDS_SESSIONS,
    .run = run_attach};
