#include "tui/cli/command.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/agent.h"
#include "backend/config/lists.h"
#include "backend/remote/console.h"
#include "backend/remote/dial.h"
#include "tui/cli/planning.h"
#include "tui/cli/rules.h"
#include "tui/cli/work.h"

/* clang-format off */
const struct command *const commands[] = {
    &command_agent, &command_run, &command_fan, &command_attach, &command_list, &command_stop,
    &command_send, &command_capture, &command_wait, &command_exec, &command_restart, &command_resume,
    &command_rename,
    &command_answer, &command_held, &command_network, &command_secret, &command_rules, &command_denials,
    &command_diff, &command_merge, &command_discard,
    &command_explain, &command_events, &command_keys, &command_server, &command_web,
    &command_init, &command_check, &command_doctor, &command_trust, &command_prepare,
    &command_cache, &command_completion, &command_version, &command_help, NULL};
/* clang-format on */

const struct command *command_find(const struct cli *cli, const char *name, struct err *err)
{
    AUTO_STRV struct strv known = {0};
    for (const struct command *const *command = commands; *command; command++) {
        if (*command == &command_agent)
            continue;
        if (strcmp((*command)->name, name) == 0)
            return *command;
        strv_add(&known, (*command)->name);
    }
    agent_names(&cli->paths, &known);
    if (strv_has(&known, name))
        return &command_agent;
    const char *meant = text_nearest(name, (const char *const *)known.items);
    if (meant)
        fail_usage(err, "\"%s\" is not a command or an agent; did you mean \"%s\"?", name, meant);
    else
        fail_usage(err, "\"%s\" is not a command or an agent", name);
    return NULL;
}

static const char host_help[] = "run it on that machine, over ssh";

bool command_is_host_flag(const struct flag *flag)
{
    return flag && flag->help == host_help;
}

struct flag *command_flags(const struct command *command)
{
    struct buf rows = {0};
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        buf_add(&rows, flag, sizeof *flag);
    for (const struct flag *flag = planning_flags; command->launches && flag->name; flag++)
        buf_add(&rows, flag, sizeof *flag);
    for (const struct spec_option *o = spec_options; command->launches && o->name; o++) {
        struct flag flag = {o->name, o->letter,   o->placeholder,
                            o->help, o->fallback, o->type.choices};
        if (!o->placeholder)
            flag.fallback = NULL;
        else if (o->type.kind == VALUE_SWITCH)
            flag.choices = "on|off";
        buf_add(&rows, &flag, sizeof flag);
    }
    for (const struct spec_list *list = spec_lists; command->launches && list->key; list++)
        if (list->flag)
            buf_add(&rows, &(struct flag){list->flag, 0, list->placeholder, .help = list->help},
                    sizeof(struct flag));
    static const struct flag last[] = {
        {"host", 0, "HOST", .help = host_help}, {"help", 'h', .help = "show this help"}, {0}};
    buf_add(&rows, last, sizeof last);
    return (struct flag *)(void *)rows.data;
}

bool cli_connect(struct cli *cli, struct err *err)
{
    if (!cli->link && cli->machine)
        cli->link =
            dial_wait(uv_default_loop(), &cli->paths,
                      (struct dial_options){cli->machine, .prompts = cli_may_prompt(cli)}, err);
    else if (!cli->link)
        cli->link = link_open(uv_default_loop(), &cli->paths, err);
    return cli->link != NULL;
}

void cli_set_timeout(struct cli *cli, uint64_t milliseconds)
{
    cli->deadline = uv_hrtime() / 1000000 + milliseconds;
    link_set_timeout(cli->link, milliseconds);
}

static bool reconnect(struct cli *cli, struct err *err)
{
    link_close(cli->link);
    cli->link = NULL;
    if (!cli_connect(cli, err))
        return false;
    if (cli->deadline)
        link_set_timeout(cli->link, cli->deadline - zmin(cli->deadline, uv_hrtime() / 1000000));
    return true;
}

/* A question that changes nothing is put to the next server, if this one goes first. */
json_object *cli_call(struct cli *cli, json_object *request, struct err *err)
{
    enum {
        TRIES = 20,       /* a crash can cost two, since its socket closes last */
        STEADY_MS = 10000 /* a server that lasts this long was no failed try */
    };
    static const char *const questions[] = {"get", "list", "status", "inspect", "capture", "wait"};
    AUTO_JS json_object *owned = request;
    bool repeatable = false;
    for (size_t i = 0; i < COUNT(questions); i++)
        repeatable |= strcmp(js_str(request, "op", ""), questions[i]) == 0;
    if (!cli_connect(cli, err))
        return NULL;
    for (int tries = 1;; tries++) {
        uint64_t asked = uv_hrtime();
        json_object *reply = link_call(cli->link, json_object_get(owned), err);
        tries = uv_hrtime() - asked > STEADY_MS * 1000000ULL ? 1 : tries;
        if (reply || link_alive(cli->link) || !repeatable || tries == TRIES || !reconnect(cli, err))
            return reply;
    }
}

json_object *cli_ask(struct cli *cli, json_object *request, struct err *err)
{
    js_set_str(request, "session", cli->args.words.items[0]);
    return cli_call(cli, request, err);
}

bool cli_has_terminal(void)
{
    return console_is_terminal(STDIN_FILENO) && console_is_terminal(STDOUT_FILENO);
}

bool cli_may_prompt(const struct cli *cli)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return !args_get(&cli->args, "non-interactive") && terminal >= 0 &&
           tcgetpgrp(terminal) == getpgrp();
}

void cli_say(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO_BUF struct buf clean = {0};
    text_clean(text, strlen(text), "\n", &clean);
    fprintf(stderr, "abx-tui: %s\n", buf_str(&clean));
}

void cli_say_alarms(json_object *session)
{
    json_object *alarms = js_get(js_get(js_get(session, "protections"), "files"), "alarms");
    json_object *held = js_get(js_get(js_get(session, "protections"), "files"), "held");
    const char *name = js_str(session, "name", "");
    AUTO_BUF struct buf subjects = {0};
    if (js_str(session, "parent", NULL))
        return;
    js_each(alarm, alarms)
        cli_say("%s: %s", name, json_object_get_string(alarm));
    js_each(subject, held)
        buf_printf(&subjects, "\n  %s", json_object_get_string(subject));
    if (subjects.len > 0)
        cli_say("%s: these changes are held back from the host; \"abx-tui held diff\" in %s shows "
                "them:%s",
                name, js_str(session, "dir", "the project"), buf_str(&subjects));
}
