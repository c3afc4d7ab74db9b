/* The manual page, in roff, written from the tables. */
#include <stdio.h>

#include "backend/config/agent.h"
#include "backend/config/spec.h"
#include "config.h"
#include "tui/cli/help.h"

static const char *const files[][2] = {
    {"~/.config/abx-tui/config.yaml", "The user's settings and profiles."},
    {"~/.config/abx-tui/env, ~/.config/ai-sandbox/env",
     "API keys and other variables, as NAME=VALUE. They are read, never run, and override the "
     "environment."},
    {"~/.config/abx-tui/agents/NAME/agent.yaml", "An agent of the user's own, or an override."},
    {"~/.config/abx-tui/policy.yaml", "Limits that no flag or project file loosens."},
    {"~/.config/abx-tui/web-token", "What signs a browser in to \"abx-tui web\"."},
    {".abx.yaml, .agbx.yaml",
     "The project's settings. What widens access needs \"abx-tui trust\"."},
    {"~/.local/state/abx-tui", "Sessions, approvals, and the agents' sign-ins and history."},
};

static const char *const variables[][2] = {
    {"ABX_HOME", "Keeps all files in its folders config, state and run."},
    {"ABX_NO_LINGER_WARNING", "With 1, only doctor warns that a logout can end the sessions."},
    {"ABX_PODMAN_TIMEOUT", "The seconds that podman may take; read when the server starts."},
    {"AI_SANDBOX_WEB_ROOTS", "The folders, separated by colons, below which a browser may start "
                             "sandboxes. The default is the home folder."},
};

static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text == '\n' ? ' ' : *text);
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    puts(".TP\n.B");
    print_text(term);
    print_text(text);
}

static void print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        AUTO_BUF struct buf term = {0}, text = {0};
        if (flag->letter)
            buf_printf(&term, "-%c, ", flag->letter);
        buf_printf(&term, "--%s", flag->name);
        if (flag->placeholder)
            buf_printf(&term, " %s", flag->choices ? flag->choices : flag->placeholder);
        buf_puts(&text, flag->help);
        if (flag->fallback)
            buf_printf(&text, " (default: %s)", flag->fallback);
        print_entry(buf_str(&term), buf_str(&text));
    }
}

static void print_commands(void)
{
    for (const struct command *const *at = commands; *at; at++) {
        const struct command *command = *at;
        AUTO_FREE char *term = xasprintf("abx-tui %s %s", command->name, command->usage);
        AUTO_FREE char *text = xasprintf("%s.%s%s%s", command->summary, command->details ? " " : "",
                                         command->details ? command->details : "",
                                         command->launches ? " It takes the launch options." : "");
        print_entry(term, text);
        if (!command->flags)
            continue;
        puts(".RS");
        print_flags(command->flags);
        puts(".RE");
    }
}

static void print_agents(const struct paths *paths)
{
    /* The page is made where the program is built, and must not list that user's own agents. */
    struct paths shipped = *paths;
    AUTO_STRV struct strv names = {0};
    shipped.config = "/dev/null";
    agent_names(&shipped, &names);
    for (size_t i = 0; i < names.len; i++) {
        CLEANUP(agent_free) struct agent agent = {0};
        struct err ignored;
        if (agent_load(&shipped, names.items[i], &agent, &ignored) && agent.description)
            print_entry(names.items[i], agent.description);
    }
}

void help_manual(const struct cli *cli)
{
    AUTO_FREE struct flag *launch_flags = command_flags(&(struct command){.launches = true});
    puts(".TH ABX\\-TUI 1 \"\" \"abx-tui " PACKAGE_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nabx\\-tui \\- run coding agents side by side, each in a sandbox\n"
         ".SH SYNOPSIS\n.B abx\\-tui\n.RI [ COMMAND \" | \" AGENT ]\n.RI [ OPTIONS ]\n"
         ".br\n.B abx\\-tui \\-\\-host\n.I HOST\n.RI [ COMMAND \" | \" AGENT ]\n.RI [ OPTIONS ]\n"
         ".SH DESCRIPTION");
    print_text("Each session runs in a hardened podman container, and goes on when the terminal "
               "is closed. With no command, abx-tui opens the cockpit as it was last left. There, "
               "Ctrl+Q and then ? lists the keys, and Ctrl+Q and then d detaches. With --host, any "
               "command runs on that machine, over ssh.");
    puts(".SH COMMANDS");
    print_commands();
    puts(".SH LAUNCH OPTIONS");
    print_flags(launch_flags);
    puts(".SH AGENTS");
    print_agents(&cli->paths);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < COUNT(variables); i++)
        print_entry(variables[i][0], variables[i][1]);
    for (const struct spec_option *option = spec_options; option->name; option++) {
        AUTO_FREE char *text = xasprintf("As --%s, which overrides it.", option->name);
        if (option->variable)
            print_entry(option->variable, text);
    }
    puts(".SH FILES");
    for (size_t i = 0; i < COUNT(files); i++)
        print_entry(files[i][0], files[i][1]);
    puts(".SH EXIT STATUS");
    print_text("0 for success, 1 for failure, and 2 for wrong usage. A launch without a terminal, "
               "and exec, give the command's own.");
    puts(".SH SEE ALSO\n.BR podman (1),\n.BR ssh (1),");
    print_text("and the full manual, which is installed in share/doc/abx-tui.");
}
