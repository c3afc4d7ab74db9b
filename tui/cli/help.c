#include "tui/cli/help.h"

#include <stdio.h>

#include "backend/base/text.h"
#include "backend/config/agent.h"

enum {
    FLAG_COLUMN = 28
};

void help_overview(const struct cli *cli)
{
    puts("abx-tui runs coding agents side by side, each in a sandbox.\n\n"
         "Usage: abx-tui [COMMAND]    with no command, the cockpit as it was last left\n"
         "       abx-tui --host HOST [COMMAND]    the same on another machine, over ssh\n\n"
         "Commands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-14s %s\n", (*command)->name, (*command)->summary);

    puts("\nAgents:");
    AUTO_STRV struct strv names = {0};
    agent_names(&cli->paths, &names);
    for (size_t i = 0; i < names.len; i++) {
        CLEANUP(agent_free) struct agent agent = {0};
        struct err err;
        bool ok = agent_load(&cli->paths, names.items[i], &agent, &err);
        AUTO_FREE char *name = text_cleaned(names.items[i]);
        AUTO_FREE char *about = text_cleaned(!ok                 ? err.text
                                             : agent.description ? agent.description
                                                                 : "");
        printf("  %-14s %s\n", name, about);
    }
    puts("\nStart with \"abx-tui shell .\". In the cockpit, Ctrl+Q and then ? lists the keys.\n"
         "\"abx-tui help COMMAND\" tells more.");
}

static void print_flag(const struct flag *flag)
{
    int width = flag->letter ? printf("  -%c, --%s", flag->letter, flag->name)
                             : printf("      --%s", flag->name);
    if (flag->placeholder)
        width += printf(" %s", flag->placeholder);
    if (width >= FLAG_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s", FLAG_COLUMN - width, "", flag->help);
    if (flag->fallback)
        printf(" (%s)", flag->fallback);
    putchar('\n');
}

static void print_list(const char *title, const struct strv *items)
{
    AUTO_BUF struct buf line = {0};
    strv_quote(items, &line);
    AUTO_FREE char *clean = text_cleaned(buf_str(&line));
    if (items->len > 0)
        printf("  %-12s %s\n", title, clean);
}

static void describe_agent(const struct cli *cli, const char *name)
{
    CLEANUP(agent_free) struct agent agent = {0};
    struct err ignored;
    if (!agent_load(&cli->paths, name, &agent, &ignored))
        return;
    AUTO_FREE char *about = text_cleaned(agent.description ? agent.description : name);
    printf("\n%s\n", about);
    print_list("file", &(struct strv){&agent.path, 1});
    print_list("keys", &agent.keys);
    print_list("variables", &agent.variables);
    for (const char *const *option = agent_options; *option; option++) {
        const char *variable = strv_getenv(&agent.option_variables, *option);
        const char *fallback = strv_getenv(&agent.option_defaults, *option);
        if (variable)
            printf("  --%-10s or %s%s%s\n", *option, variable, *fallback ? "; default " : "",
                   fallback);
    }
}

void help_command(const struct cli *cli, const struct command *command, const char *name)
{
    printf("Usage: abx-tui %s %s\n\n%s.\n", name, command->usage, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command == &command_agent)
        describe_agent(cli, name);
    puts("\nOptions:");
    AUTO_FREE struct flag *flags = command_flags(command);
    for (const struct flag *flag = flags; flag->name; flag++)
        print_flag(flag);
}

static bool run_help(struct cli *cli, struct err *err)
{
    if (cli->args.words.len == 0) {
        (args_get(&cli->args, "manual") ? help_manual : help_overview)(cli);
        return true;
    }
    const char *name = cli->args.words.items[0];
    const struct command *command = command_find(cli, name, err);
    if (command)
        help_command(cli, command, name);
    return command != NULL;
}

const struct command command_help = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Explain a command",
    .max_words = 1,
    .words = WORDS_COMMANDS | WORDS_AGENTS,
    .flags = (const struct flag[]){{"manual", .help = "print the manual page, in roff"}, {0}},
    .run = run_help};
