#include "tui/cli/far.h"

#include <string.h>

#include "backend/config/agent.h"
#include "backend/config/reach.h"
#include "backend/remote/dial.h"
#include "tui/cli/far_run.h"
#include "tui/cli/send.h"

enum {
    PROBE_MS = 120000
};

/* A forward's first port is one of this machine's, so the other machine is not told of it. */
static const char *take_forward(const char *text, struct strv *forwards)
{
    unsigned port, local_port;
    struct err told_there;
    if (!reach_parse_forward(text, &port, &local_port, &told_there))
        return text;
    strv_add(forwards, text);
    return strchr(text, ':') ? strchr(text, ':') + 1 : text;
}

/* A command line that parses to the same, without --host. */
static void respell(const struct cli *cli, const struct command *command, bool with_words,
                    struct far_run *run)
{
    const struct args *args = &cli->args;
    for (const struct arg *arg = args->items; arg < args->items + args->count; arg++) {
        const struct flag *flag = arg->flag;
        if (!flag && with_words && *arg->value == '-' && !command->takes_rest)
            strv_add_all(&run->words, "--", arg->value);
        else if (!flag && with_words)
            strv_add(&run->words, arg->value);
        else if (!flag || command_is_host_flag(flag))
            continue;
        else if (!flag->placeholder)
            strv_addf(&run->words, "--%s", flag->name);
        else
            strv_addf(&run->words, "--%s=%s", flag->name,
                      strcmp(flag->name, "forward") == 0 ? take_forward(arg->value, &run->forwards)
                                                         : arg->value);
    }
    if (args->rest.len > 0)
        strv_add(&run->words, "--");
    strv_append(&run->words, &args->rest);
}

static bool dial(struct cli *cli, const char *policy_dir, struct err *err)
{
    cli->link = dial_wait(uv_default_loop(), &cli->paths,
                          (struct dial_options){cli->machine, .prompts = cli_may_prompt(cli),
                                                .policy_dir = policy_dir, .for_command = true},
                          err);
    return cli->link != NULL;
}

static bool forward_port(struct cli *cli, struct err *err)
{
    unsigned port, local_port;
    char **words = cli->args.words.items;
    if (!reach_parse_forward(words[2], &port, &local_port, err))
        return false;
    json_object *request = js_new("op", "get");
    js_set_str(request, "session", words[1]);
    AUTO_JS json_object *reply = cli_call(cli, request, err);
    return reply && far_run_forward(cli, js_int(js_get(reply, "session"), "id", 0), words[2]);
}

bool far_command(struct cli *cli, const struct command *command, const char *name, struct err *err)
{
    const struct strv *words = &cli->args.words;
    CLEANUP(far_run_free)
    struct far_run run = {.may_show = command->launches || command == &command_exec};
    if (command == &command_attach)
        return command->run(cli, err);
    if (command == &command_network && words->len == 3 && strcmp(words->items[0], "forward") == 0)
        return forward_port(cli, err);
    /* Its files and its clipboard are this machine's. */
    if (command == &command_send && !send_collect(&cli->args, &run.input, err))
        return false;
    strv_add(&run.words, name);
    respell(cli, command, true, &run);
    return dial(cli, NULL, err) && far_run(cli, &run, err);
}

bool far_unparsed(struct cli *cli, char *const *argv, struct err *err)
{
    CLEANUP(far_run_free) struct far_run run = {.may_show = true};
    strv_extend(&run.words, (const char *const *)argv);
    return dial(cli, NULL, err) && far_run(cli, &run, err);
}

/* Leaves the link open if it can. */
static bool try_host(struct cli *cli, const char *dir, const char *there, struct err *err)
{
    if (!dial(cli, dir, err))
        return false;
    json_object *request = js_new("op", "sandbox");
    js_set_str(request, "dir", there);
    link_set_timeout(cli->link, PROBE_MS);
    AUTO_JS json_object *reply = link_call(cli->link, request, err);
    link_set_timeout(cli->link, UINT32_MAX * 1000ULL);
    if (reply)
        return true;
    link_close(cli->link);
    cli->link = NULL;
    return fail_wrap(err, "%s", cli->machine->name);
}

bool far_place(struct cli *cli, const char *dir, struct err *err)
{
    static const char *const local_paths[] = {"dir", "config", "confirm-mount", "audit"};
    static struct machines machines;
    CLEANUP(far_run_free) struct far_run run = {.may_show = true};
    struct err cause = *err, why;
    if (!machines_load(&cli->paths, &machines, err))
        return false;
    for (size_t i = 0; machines.count > 0 && i < COUNT(local_paths); i++)
        if (args_get(&cli->args, local_paths[i]))
            return fail(err, "%s\nNo host was tried, since --%s names a path here; use --host",
                        cause.text, local_paths[i]);
    for (size_t i = 0; i < machines.count; i++) {
        cli->machine = &machines.items[i];
        AUTO_FREE char *there = machine_folder(cli->machine, &cli->paths, dir);
        if (!cli->machine->places)
            continue;
        if (!try_host(cli, dir, there, &why)) {
            fail(err, "%s\n%s", err->text, why.text);
            continue;
        }
        cli_say("%s\nSo it starts on %s, in that machine's own %s", cause.text, cli->machine->name,
                there);
        run.dir = there;
        strv_add(&run.words, cli->agent ? cli->agent : AGENT_RUN);
        respell(cli, &command_agent, false, &run);
        return far_run(cli, &run, err);
    }
    return false;
}
