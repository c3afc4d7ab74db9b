#include "tui/cli/reorder.h"

#include <fnmatch.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/agent.h"

static const struct flag *find_long(const struct flag *flags, const char *word)
{
    size_t len = strcspn(word, "=");
    for (; text_starts(word, "--") && flags->name; flags++)
        if (strlen(flags->name) == len - 2 && strncmp(flags->name, word + 2, len - 2) == 0)
            return flags;
    return NULL;
}

static const struct flag *find_letter(const struct flag *flags, char letter)
{
    while (flags->name && flags->letter != letter)
        flags++;
    return flags->name ? flags : NULL;
}

static bool takes_next_word(const struct flag *flags, const char *word)
{
    const struct flag *flag = find_long(flags, word);
    if (word[1] == '-')
        return flag && flag->placeholder && !strchr(word, '=');
    for (word++; *word && (flag = find_letter(flags, *word)); word++)
        if (flag->placeholder)
            return !word[1];
    return false;
}

/* One of ours, or so like one that it is a slip of the hand. */
static bool looks_like_ours(const struct flag *flags, const char *word)
{
    if (*word != '-')
        return file_is_dir(word);
    if (word[1] != '-')
        return word[1] && find_letter(flags, word[1]);
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    for (; flags->name; flags++)
        strv_add(&names, flags->name);
    return !*name || text_nearest(name, (const char *const *)names.items);
}

static bool begins_own_arguments(const struct cli *cli, const char *name, const char *word)
{
    CLEANUP(agent_free) struct agent agent = {0};
    struct err ignored;
    if (command_find(cli, name, &ignored) != &command_agent ||
        !agent_load(&cli->paths, name, &agent, &ignored))
        return false;
    for (size_t i = 0; i < agent.first_words.len; i++)
        if (fnmatch(agent.first_words.items[i], word, 0) == 0)
            return true;
    return false;
}

/* Handing "--network-off" to the agent would leave the network on, so that is not guessed. */
static bool check_own_arguments(const struct flag *flags, char *const *argv, struct err *err)
{
    static const char *const harmless[] = {"--model", "--verbose", "--help", NULL};
    for (char *const *word = argv; *word; word++)
        if ((find_long(flags, *word) && !strv_env_matches(*word, harmless)) ||
            strcmp(*word, "-n") == 0 || strcmp(*word, "-b") == 0)
            return fail_usage(err,
                              "\"%.40s\" begins the agent's arguments, but %.*s is an option of "
                              "abx-tui; put \"--\" after our options and before the agent's",
                              *argv, (int)strcspn(*word, "="), *word);
    return true;
}

bool reorder_words(const struct cli *cli, char *const *argv, struct strv *out, struct err *err)
{
    AUTO_FREE struct flag *flags = command_flags(&command_agent);
    AUTO_STRV struct strv before = {0};
    bool build = false;
    for (; *argv && **argv == '-' && strcmp(*argv, "--") != 0; argv++) {
        if (strcmp(*argv, "--build") == 0) {
            build = true;
            continue;
        }
        strv_add(&before, *argv);
        if (argv[1] && takes_next_word(flags, *argv))
            strv_add(&before, *++argv);
    }
    if (!build && (!*argv || **argv == '-')) {
        /* An unknown option is the better explanation. */
        CLEANUP(args_free) struct args args = {0};
        return (before.len == 0 || args_parse(before.items, flags, true, &args, err)) &&
               fail_usage(err, "give a command or an agent");
    }
    strv_add(out, build ? command_prepare.name : *argv++);
    strv_append(out, &before);
    if (*argv && !looks_like_ours(flags, *argv) &&
        begins_own_arguments(cli, out->items[0], *argv)) {
        if (!check_own_arguments(flags, argv, err))
            return false;
        strv_add(out, "--");
    }
    strv_extend(out, (const char *const *)argv);
    return true;
}
