#include "tui/cli/args.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"

static void add(struct args *args, const struct flag *flag, const char *value)
{
    args->items = xrealloc(args->items, args->count + 1, sizeof *args->items);
    args->items[args->count++] = (struct arg){flag, value};
    if (!flag)
        strv_add(&args->words, value);
}

/* Takes the value from `attached`, or else from the next word. */
static bool add_flag(struct args *args, const struct flag *flag, const char *attached,
                     char *const **argv, struct err *err)
{
    if (!flag->placeholder && attached)
        return fail_usage(err, "--%s takes no value", flag->name);
    if (flag->placeholder && !attached) {
        if (!(*argv)[1] || strcmp((*argv)[1], "--") == 0)
            return fail_usage(err, "--%s needs a value: %s", flag->name, flag->placeholder);
        attached = *++*argv;
    }
    add(args, flag, attached ? attached : "");
    return true;
}

static bool parse_long(struct args *args, const struct flag *flags, char *const **argv,
                       struct err *err)
{
    const char *word = **argv + 2, *equals = strchr(word, '=');
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    AUTO_STRV struct strv known = {0};
    for (; flags->name; flags++) {
        if (strcmp(flags->name, name) == 0)
            return add_flag(args, flags, equals ? equals + 1 : NULL, argv, err);
        strv_add(&known, flags->name);
    }
    const char *meant = text_nearest(name, (const char *const *)known.items);
    if (meant)
        return fail_usage(err, "unknown option --%s; did you mean --%s?", name, meant);
    return fail_usage(err, "unknown option --%s", name);
}

static bool parse_short(struct args *args, const struct flag *flags, char *const **argv,
                        struct err *err)
{
    const char *word = **argv;
    for (const char *letter = word + 1; *letter; letter++) {
        const struct flag *flag = flags;
        while (flag->name && flag->letter != *letter)
            flag++;
        if (!flag->name)
            return fail_usage(err, "unknown option %s", word);
        if (flag->placeholder)
            return add_flag(args, flag, letter[1] ? letter + 1 : NULL, argv, err);
        add(args, flag, "");
    }
    return true;
}

bool args_parse(char *const *argv, const struct flag *flags, bool takes_rest, struct args *args,
                struct err *err)
{
    *args = (struct args){0};
    for (; *argv; argv++) {
        const char *word = *argv;
        if (strcmp(word, "--") == 0 && takes_rest) {
            strv_extend(&args->rest, (const char *const *)argv + 1);
            break;
        }
        if (strcmp(word, "--") == 0) {
            if (argv[1])
                add(args, NULL, *++argv);
        } else if (word[0] != '-' || !word[1]) {
            add(args, NULL, word);
        } else if (!(word[1] == '-' ? parse_long : parse_short)(args, flags, &argv, err)) {
            return false;
        }
    }
    return true;
}

void args_shorten_word(struct args *args, size_t index, size_t len)
{
    char *word = args->words.items[index];
    memmove(word, word + len, strlen(word + len) + 1);
    for (size_t i = 0, seen = 0; i < args->count; i++)
        if (!args->items[i].flag && seen++ == index)
            args->items[i].value += len;
}

void args_free(struct args *args)
{
    free(args->items);
    strv_free(&args->words);
    strv_free(&args->rest);
    *args = (struct args){0};
}

const char *args_get(const struct args *args, const char *name)
{
    for (size_t i = args->count; i-- > 0;)
        if (args->items[i].flag && strcmp(args->items[i].flag->name, name) == 0)
            return args->items[i].value;
    return NULL;
}
