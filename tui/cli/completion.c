/* Completion scripts, written from the tables. They call back for the names that can change. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/config/agent.h"
#include "backend/config/conf.h"
#include "tui/cli/command.h"

enum value {
    NO_VALUE,
    ANY_TEXT,
    FILES,
    FOLDERS,
    PROFILES,
    HOSTS,
    CHOICES
};

static enum value value_of(const struct flag *flag)
{
    if (!flag->placeholder)
        return NO_VALUE;
    if (command_is_host_flag(flag))
        return HOSTS;
    return flag->choices                        ? CHOICES
           : strstr(flag->placeholder, "FILE")  ? FILES
           : strstr(flag->placeholder, "PATH")  ? FOLDERS
           : strcmp(flag->name, "profile") == 0 ? PROFILES
                                                : ANY_TEXT;
}

static void print_choices(const char *choices)
{
    for (; choices && *choices; choices++)
        putchar(*choices == '|' ? ' ' : *choices);
}

/* For use between single quotes. `special` characters get a backslash. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

/* The words that a command takes, as a shell expression. `open` begins a command substitution. */
static void print_words(const struct command *command, const char *open)
{
    print_choices(command->verbs);
    if (command->words & WORDS_AGENTS)
        printf(" %sabx-tui completion agents)", open);
    if (command->words & WORDS_SESSIONS)
        printf(" %sabx-tui completion sessions)", open);
    for (const struct command *const *other = commands; *other; other++)
        if ((command->words & WORDS_COMMANDS) && *other != &command_agent)
            printf(" %s", (*other)->name);
}

/* An agent's name is whatever is no command, so its case comes last. */
static void print_cases(void (*print)(const struct command *command))
{
    for (const struct command *const *command = commands; *command; command++) {
        if (*command != &command_agent) {
            printf("    %s)\n", (*command)->name);
            print(*command);
        }
    }
    puts("    *)");
    print(&command_agent);
}

static void bash_command(const struct command *command)
{
    static const char *const actions[] = {[ANY_TEXT] = "",
                                          [FILES] = "kind=-f",
                                          [FOLDERS] = "kind=-d",
                                          [HOSTS] = "words=$(abx-tui completion hosts)",
                                          [PROFILES] = "words=$(abx-tui completion profiles)"};
    AUTO_FREE struct flag *flags = command_flags(command);
    puts("        case $previous in");
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (value_of(flag) == NO_VALUE)
            continue;
        printf(flag->letter ? "        --%s | -%c) " : "        --%s) ", flag->name, flag->letter);
        fputs(flag->choices ? "words='" : actions[value_of(flag)], stdout);
        print_choices(flag->choices);
        puts(flag->choices ? "' ;;" : " ;;");
    }
    fputs("        *)\n            if [[ $current == -* ]]; then\n                words='", stdout);
    for (const struct flag *flag = flags; flag->name; flag++)
        printf("--%s ", flag->name);
    fputs("'\n            else\n                words=\"", stdout);
    print_words(command, "$(");
    printf("\"%s\n            fi ;;\n        esac ;;\n",
           command->words & WORDS_FOLDERS ? " kind=-d" : "");
}

static void print_bash(void)
{
    fputs("# shellcheck shell=bash\n"
          "_abx_tui() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local command=${COMP_WORDS[1]} words='' kind=''\n"
          "    local first=1\n"
          "    [[ $command == --host && $COMP_CWORD -gt 2 ]] && first=3 command=${COMP_WORDS[3]}\n"
          "    [[ $COMP_CWORD == \"$first\" && $current != -* ]] && command=help\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && command=--\n"
          "    case $command in\n"
          "    --) kind=-f ;;\n",
          stdout);
    print_cases(bash_command);
    puts("    esac\n"
         "    [[ -z $kind ]] || compopt -o filenames 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen ${kind:+\"$kind\"} -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -F _abx_tui abx-tui");
}

static void zsh_flag(const struct flag *flag, bool letter)
{
    static const char *const actions[] = {[ANY_TEXT] = " ",
                                          [FILES] = "_files",
                                          [FOLDERS] = "_files -/",
                                          [PROFILES] =
                                              "{compadd -- $(abx-tui completion profiles)}",
                                          [HOSTS] = "{compadd -- $(abx-tui completion hosts)}",
                                          [CHOICES] = "("};
    if (letter)
        printf("            '*-%c[", flag->letter);
    else
        printf("            '*--%s%s[", flag->name, flag->placeholder ? "=" : "");
    print_escaped(flag->help, "[]:");
    printf("]%s%s", flag->placeholder ? ":value:" : "",
           flag->placeholder ? actions[value_of(flag)] : "");
    print_choices(flag->choices);
    puts(flag->choices ? ")' \\" : "' \\");
}

static void zsh_command(const struct command *command)
{
    AUTO_FREE struct flag *flags = command_flags(command);
    puts("        _arguments -S \\");
    for (const struct flag *flag = flags; flag->name; flag++) {
        zsh_flag(flag, false);
        if (flag->letter)
            zsh_flag(flag, true);
    }
    printf("            '*:argument:{%scompadd -- ",
           command->words & WORDS_FOLDERS ? "_files -/; " : "");
    print_words(command, "$(");
    puts("}' ;;");
}

static void print_zsh(void)
{
    fputs("#compdef abx-tui\n"
          "_abx-tui() {\n"
          "    if [[ $words[2] == --host ]] && ((CURRENT > 3)); then\n"
          "        words[2,3]=()\n"
          "        ((CURRENT -= 2))\n"
          "    fi\n"
          "    local command=$words[2]\n"
          "    if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
          "        command=help\n"
          "    elif [[ $command != -* ]]; then\n"
          "        shift words\n"
          "        ((CURRENT--))\n"
          "    fi\n"
          "    case $command in\n",
          stdout);
    print_cases(zsh_command);
    puts("    esac\n"
         "}\n"
         "if [[ $funcstack[1] == _abx-tui ]]; then _abx-tui \"$@\"; else compdef _abx-tui abx-tui; "
         "fi");
}

static void fish_command(const struct command *command)
{
    static const char *const actions[] = {[NO_VALUE] = "",
                                          [ANY_TEXT] = " -x",
                                          [FILES] = " -r -F",
                                          [FOLDERS] = " -x -a '(__fish_complete_directories)'",
                                          [PROFILES] = " -x -a '(abx-tui completion profiles)'",
                                          [HOSTS] = " -x -a '(abx-tui completion hosts)'",
                                          [CHOICES] = " -x -a '"};
    AUTO_FREE struct flag *flags = command_flags(command);
    AUTO_FREE char *start =
        xasprintf("complete -c abx-tui -n '__abx_tui_using %s'",
                  command == &command_agent ? "(abx-tui completion agents)" : command->name);
    if (command != &command_agent) {
        printf("complete -c abx-tui -n '__abx_tui_using \"\"' -a %s -d '", command->name);
        print_escaped(command->summary, "\\");
        puts("'");
    }
    printf("%s -a '", start);
    print_words(command, "(");
    puts(command->words & WORDS_FOLDERS ? " (__fish_complete_directories)'" : "'");
    for (const struct flag *flag = flags; flag->name; flag++) {
        printf(flag->letter ? "%s -l %s -s %c" : "%s -l %s", start, flag->name, flag->letter);
        fputs(actions[value_of(flag)], stdout);
        print_choices(flag->choices);
        fputs(flag->choices ? "' -d '" : " -d '", stdout);
        print_escaped(flag->help, "\\");
        puts("'");
    }
}

static void print_fish(void)
{
    puts(
        "function __abx_tui_using\n"
        "    set -l words (commandline -opc)\n"
        "    test \"$words[2]\" = --host; and set -e words[2..3]\n"
        "    contains -- \"$words[2]\" $argv\n"
        "end\n"
        "complete -c abx-tui -n '__abx_tui_using \"\"' -l host -x -a '(abx-tui completion hosts)'\n"
        "complete -c abx-tui -f\n"
        "complete -c abx-tui -n '__abx_tui_using \"\"' -a '(abx-tui completion agents)' -d Agent");
    for (const struct command *const *command = commands; *command; command++)
        fish_command(*command);
}

/* Names are checked wherever they are made, so none holds anything that a shell would expand. */
static void list_names(struct cli *cli, const char *kind, struct strv *names)
{
    struct err ignored;
    if (strcmp(kind, "agents") == 0) {
        agent_names(&cli->paths, names);
    } else if (strcmp(kind, "profiles") == 0) {
        CLEANUP(conf_free) struct conf user = {0};
        AUTO_STRV struct strv variables = {0};
        strv_extend(&variables, (const char *const *)environ);
        if (conf_load_user(&(struct conf_context){.paths = &cli->paths, .variables = &variables},
                           &user, &ignored))
            strv_append(names, &user.profiles);
    } else if (strcmp(kind, "hosts") == 0) {
        CLEANUP(machines_free) struct machines machines = {0};
        machines_load(&cli->paths, &machines, &ignored);
        for (size_t i = 0; i < machines.count; i++)
            strv_add(names, machines.items[i].name);
    } else if (link_has_server(&cli->paths)) {
        AUTO_JS json_object *reply = cli_call(cli, js_new("op", "list"), &ignored);
        json_object *sessions = js_get(reply, "sessions");
        js_each(session, sessions)
            strv_add(names, js_str(session, "name", ""));
    }
}

static bool run_completion(struct cli *cli, struct err *err)
{
    static const struct {
        const char *word;
        void (*print)(void); /* NULL for a list of names */
    } kinds[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}, {"agents", NULL},
                 {"profiles", NULL},   {"sessions", NULL}, {"hosts", NULL}};
    const char *word = cli->args.words.items[0];
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        AUTO_STRV struct strv names = {0};
        if (strcmp(kinds[kind].word, word) != 0)
            continue;
        if (kinds[kind].print)
            kinds[kind].print();
        else
            list_names(cli, word, &names);
        for (size_t i = 0; i < names.len; i++)
            puts(names.items[i]);
        return true;
    }
    return fail_usage(err, "give one of bash, zsh and fish");
}

const struct command command_completion = {
    .name = "completion",
    .usage = "bash | zsh | fish",
    .summary = "Print a shell's completion script",
    .details = "An installation has all three in place. Otherwise, in bash or zsh:\n"
               "source <(abx-tui completion bash)",
    .min_words = 1,
    .max_words = 1,
    .verbs = "bash|zsh|fish",
    .run = run_completion};
