#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tui/cli/command.h"
#include "tui/cli/help.h"
#include "tui/cli/reorder.h"

/* Otherwise the next descriptor that we open would be taken for a standard stream. */
static void fill_standard_streams(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(1);
}

static bool run_command(struct cli *cli, const char *name, char **argv, struct err *err)
{
    const struct command *command = command_find(cli, name, err);
    if (!command)
        return false;
    AUTO_FREE struct flag *flags = command_flags(command);
    const struct strv *words = &cli->args.words;
    cli->agent = command == &command_agent ? name : NULL;
    bool ok = args_parse(argv, flags, command->takes_rest, &cli->args, err);
    if (ok && args_get(&cli->args, "help"))
        help_command(cli, command, name);
    else if (ok && words->len < command->min_words)
        ok = fail_usage(err, "an argument is missing");
    else if (ok && words->len > command->max_words)
        ok = fail_usage(err, "\"%s\" is one argument too many%s", words->items[command->max_words],
                        command->takes_rest ? "; a command's own arguments go after \"--\"" : "");
    else if (ok)
        ok = command->run(cli, err);
    if (!ok && err->usage)
        fail_usage(err, "%s\nUsage: abx-tui %s %s", err->text, name, command->usage);
    return ok;
}

static bool dispatch(struct cli *cli, char **argv, struct err *err)
{
    if (!*argv)
        return run_command(cli, "attach", argv, err);
    if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0)
        return run_command(cli, "help", argv + 1, err);
    if (strcmp(*argv, "--version") == 0 || strcmp(*argv, "-V") == 0)
        return run_command(cli, "version", argv + 1, err);
    /* The arguments borrow from it until the end. */
    static struct strv words;
    return reorder_words(cli, argv, &words, err) &&
           run_command(cli, words.items[0], words.items + 1, err);
}

int main(int argc, char **argv)
{
    static struct cli cli;
    struct err err;
    fill_standard_streams();
    bool ok = paths_find(&cli.paths, &err) && dispatch(&cli, argv + (argc > 0), &err);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        ok = fail_errno(&err, "cannot write the output");
    if (ok)
        return cli.status;
    cli_say("%s%s", err.text, err.usage ? "\nSee \"abx-tui --help\"." : "");
    return err.usage ? 2 : 1;
}
