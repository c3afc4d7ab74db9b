#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "backend/remote/bridge.h"
#include "backend/remote/console.h"
#include "backend/remote/ssh.h"
#include "backend/remote/tunnel.h"
#include "tui/cli/command.h"
#include "tui/cli/far.h"
#include "tui/cli/help.h"
#include "tui/cli/reorder.h"

/* Otherwise the next descriptor that we open would be taken for a standard stream. */
static void fill_standard_streams(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(1);
}

static bool choose_host(struct cli *cli, const char *name, struct err *err)
{
    static struct machine machine;
    if (console_is_far())
        return fail_usage(err, "one --host leads to no other; use ProxyJump in ~/.ssh/config");
    if (machine.name)
        return fail_usage(err, "--host is given twice");
    if (strcasecmp(name, MACHINE_LOCAL) == 0)
        return true;
    cli->machine = &machine;
    return machine_find(&cli->paths, name, &machine, err);
}

/* How many of the words, from `*first` on, name sessions. The cockpit finds its own. */
static size_t find_session_words(const struct command *command, const struct strv *words,
                                 size_t *first)
{
    *first = command->verbs != NULL;
    if (!(command->words & WORDS_SESSIONS) || command == &command_attach || words->len <= *first)
        return 0;
    if (command == &command_network && strcmp(words->items[0], "learn") == 0)
        return 0;
    return strstr(command->usage, "NAME...") ? words->len - *first : 1;
}

/* HOST:NAME, as the cockpit and on_state name a session, is short for --host HOST NAME. */
static bool follow_host_names(struct cli *cli, const struct command *command, struct err *err)
{
    size_t first, count = find_session_words(command, &cli->args.words, &first);
    const char *given = cli->machine ? cli->machine->name : MACHINE_LOCAL;
    AUTO_FREE char *chosen = cli->machine ? xstrdup(given) : NULL;
    for (size_t i = first; i < first + count; i++) {
        const char *word = cli->args.words.items[i], *colon = strrchr(word, ':');
        AUTO_FREE char *host = colon ? xstrndup(word, colon - word) : xstrdup(given);
        if (chosen && strcasecmp(chosen, host) != 0)
            return fail_usage(err, "one command works on one machine, and not on both %s and %s",
                              chosen, host);
        if (colon)
            args_shorten_word(&cli->args, i, colon + 1 - word);
        chosen = chosen ? chosen : xstrdup(host);
    }
    return cli->machine || !chosen || strcasecmp(chosen, MACHINE_LOCAL) == 0 ||
           choose_host(cli, chosen, err);
}

static bool check_arguments(struct cli *cli, const struct command *command, struct err *err)
{
    const struct strv *words = &cli->args.words;
    for (size_t i = 0; i < cli->args.count; i++)
        if (command_is_host_flag(cli->args.items[i].flag) &&
            !choose_host(cli, cli->args.items[i].value, err))
            return false;
    if (!follow_host_names(cli, command, err))
        return false;
    if (words->len < command->min_words)
        return fail_usage(err, "an argument is missing");
    return words->len <= command->max_words ||
           fail_usage(err, "\"%s\" is one argument too many%s", words->items[command->max_words],
                      command->takes_rest ? "; a command's own arguments go after \"--\"" : "");
}

/* `line` is all that was typed after --host, for that machine to try if it means nothing here. */
static bool run_command(struct cli *cli, const char *name, char **argv, char **line,
                        struct err *err)
{
    const struct command *command = command_find(cli, name, err);
    if (!command && !cli->machine)
        return false;
    bool known = command != NULL;
    command = known ? command : &command_agent;
    AUTO_FREE struct flag *flags = command_flags(command);
    cli->agent = command == &command_agent ? name : NULL;
    bool ok = args_parse(argv, flags, command->takes_rest, &cli->args, err);
    if (cli->machine &&
        (!ok || (!known && (cli->args.words.len > 1 || args_get(&cli->args, "help"))))) {
        args_free(&cli->args);
        return far_unparsed(cli, line, err);
    }
    if (ok && args_get(&cli->args, "help"))
        help_command(cli, command, name);
    else if (ok && (ok = check_arguments(cli, command, err)))
        ok = cli->machine ? far_command(cli, command, name, err) : command->run(cli, err);
    if (!ok && err->usage)
        fail_usage(err, "%s\nUsage: abx-tui %s %s", err->text, name, command->usage);
    return ok;
}

static bool dispatch(struct cli *cli, char **argv, struct err *err)
{
    if (!*argv)
        return run_command(cli, "attach", argv, argv, err);
    if (text_starts(*argv, "--host="))
        return choose_host(cli, *argv + strlen("--host="), err) && dispatch(cli, argv + 1, err);
    if (strcmp(*argv, "--host") == 0)
        return argv[1] ? choose_host(cli, argv[1], err) && dispatch(cli, argv + 2, err)
                       : fail_usage(err, "--host needs a value: HOST");
    if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0)
        return run_command(cli, "help", argv + 1, argv, err);
    if (strcmp(*argv, "--version") == 0 || strcmp(*argv, "-V") == 0)
        return run_command(cli, "version", argv + 1, argv, err);
    /* The arguments borrow from it until the end. */
    static struct strv words;
    return reorder_words(cli, argv, &words, err) &&
           run_command(cli, words.items[0], words.items + 1, argv, err);
}

/* The command line is that of a user at another machine, and comes from the bridge. */
static bool run_for_bridge(struct cli *cli, struct err *err)
{
    static struct strv words;
    AUTO_JS json_object *start = console_open(err);
    if (!start)
        return false;
    json_object *message = json_object_new_object();
    js_set_int(message, "pid", getpid());
    console_send(message);
    js_strv(start, "words", &words);
    cli->input_prepared = js_bool(start, "prepared");
    return words.len > 0 ? dispatch(cli, words.items, err) : fail_usage(err, "give a command");
}

/* The ways in which abx-tui calls itself to reach another machine take no options. */
static bool run(struct cli *cli, char **argv, struct err *err)
{
    const char *verb = argv[0] && argv[1] && strcmp(argv[0], "server") == 0 ? argv[1] : "";
    if (strcmp(verb, "ssh") == 0)
        return ssh_become(argv + 2, err);
    if (strcmp(verb, "tunnel") == 0)
        return tunnel_run(&cli->paths, argv + 2, err);
    if (strcmp(verb, "stdio") == 0)
        return bridge_run(&cli->paths, err);
    if (strcmp(verb, "counsel") == 0)
        return bridge_counsel(&cli->paths, err);
    return strcmp(verb, "command") == 0 ? run_for_bridge(cli, err) : dispatch(cli, argv, err);
}

int main(int argc, char **argv)
{
    static struct cli cli;
    struct err err;
    fill_standard_streams();
    bool ok = paths_find(&cli.paths, &err) && run(&cli, argv + (argc > 0), &err);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        ok = fail_errno(&err, "cannot write the output");
    for (size_t i = 0; cli.link && i < link_advice(cli.link)->len; i++)
        cli_say("%s", link_advice(cli.link)->items[i]);
    if (ok)
        return cli.status;
    cli_say("%s%s", err.text, err.usage ? "\nSee \"abx-tui --help\"." : "");
    return err.usage ? 2 : 1;
}
