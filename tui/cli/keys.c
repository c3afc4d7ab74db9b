/* The key reference, from the tables that the cockpit itself uses. */
#include <stdio.h>
#include <string.h>

#include "tui/cli/command.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/copy_keys.h"

static void print_keys(const char *names)
{
    AUTO_FREE char *copy = xstrdup(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (*name)
            printf(" `%s`", strcmp(name, "|") == 0 ? "\\|" : name);
}

static void print_actions(const struct prefs *prefs)
{
    for (const struct action *action = actions; action->name; action++) {
        AUTO_STRV struct strv keys = {0};
        if (action->heading)
            printf("\n## %s\n\n| Keys | Does | Name |\n|---|---|---|\n", action->heading);
        action_keys(prefs, action, &keys);
        putchar('|');
        for (size_t i = 0; i < keys.len; i++)
            print_keys(keys.items[i]);
        printf(" | %s | `%s` |\n", action->help, action->name);
    }
}

static bool run_keys(struct cli *cli, struct err *err)
{
    CLEANUP(prefs_free) struct prefs prefs = {0};
    if (!prefs_load(&cli->paths, &prefs, err) || !action_check_bindings(&prefs, err))
        return false;
    printf("# Keys\n\n`abx-tui keys` prints this page. Every key goes to the pane, except the "
           "prefix:");
    for (size_t i = 0; i < prefs.prefix.len; i++)
        print_keys(prefs.prefix.items[i]);
    puts(".\nPressed twice, it goes through as well. These follow it, and `keys` in config.yaml "
         "rebinds them by name.");
    print_actions(&prefs);
    puts("\n## In copy mode\n\nBoth sets work, and `copy_keys` decides where they disagree.\n\n"
         "| vi | emacs | Does |\n|---|---|---|");
    for (const struct copy_binding *row = copy_bindings; row->help; row++) {
        for (int emacs = 0; emacs < 2; emacs++) {
            putchar('|');
            print_keys(emacs ? row->emacs : row->vi);
            print_keys(row->both);
            putchar(' ');
        }
        printf("| %s |\n", row->help);
    }
    return true;
}

const struct command command_keys = {
    .name = "keys", .usage = "", .summary = "Print the cockpit's keys", .run = run_keys};
