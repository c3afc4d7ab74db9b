#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lines.h"
#include "backend/config/outside.h"
#include "backend/remote/console.h"
#include "tui/cli/command.h"
#include "tui/cli/prompt.h"

enum {
    TERMINAL_LINE_MAX = 4095, /* the kernel drops what is typed past this */
    NAME_MAX_LEN = 128,
};

static struct termios echoing;

static void restore_and_raise(int number)
{
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &echoing);
    signal(number, SIG_DFL);
    raise(number);
}

static bool read_unseen(const char *name, struct buf *input, struct err *err)
{
    static const int endings[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    AUTO_FREE char *question = xasprintf("Value of %s (not shown): ", name);
    if (console_is_far()) {
        AUTO_FREE char *value = prompt_secret(question);
        buf_puts(input, value ? value : "");
        return input->len > 0 || fail(err, "cancelled");
    }
    if (tcgetattr(STDIN_FILENO, &echoing) < 0)
        return fail_errno(err, "cannot use the terminal");
    struct termios silent = echoing;
    silent.c_lflag = (silent.c_lflag & ~ECHO) | ICANON;
    silent.c_cc[VSUSP] = _POSIX_VDISABLE; /* it would come back with echo on */
    for (size_t i = 0; i < COUNT(endings); i++)
        signal(endings[i], restore_and_raise);
    if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent) < 0)
        return fail_errno(err, "cannot turn the terminal's echo off");
    fputs(question, stderr);
    ssize_t len = read(STDIN_FILENO, buf_room(input, SECRET_VALUE_MAX), SECRET_VALUE_MAX);
    /* Flushing keeps further pasted lines from reaching the shell. */
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &echoing);
    fputc('\n', stderr);
    if (len <= 0)
        return fail(err, "cancelled");
    input->len = len;
    return len <= TERMINAL_LINE_MAX ||
           fail(err, "the value is too long for a terminal; give it on standard input");
}

static bool read_piped(struct buf *input, struct err *err)
{
    console_want_input();
    if (fd_read_all(STDIN_FILENO, SECRET_VALUE_MAX, input))
        return true;
    return errno == EFBIG ? fail(err, "the value is longer than %d bytes", SECRET_VALUE_MAX)
                          : fail_errno(err, "cannot read the value");
}

/* The one line that is not blank, without the spaces around it. The caller frees it. */
static char *read_value(const char *name, struct err *err)
{
    AUTO_BUF struct buf input = {0};
    AUTO_STRV struct strv lines = {0}, values = {0};
    if (!(console_is_terminal(STDIN_FILENO) ? read_unseen(name, &input, err)
                                            : read_piped(&input, err)) ||
        !lines_split("the value", input.data, input.len, &lines, err))
        return NULL;
    for (size_t i = 0; i < lines.len; i++)
        if (*text_trim(lines.items[i]))
            strv_add(&values, text_trim(lines.items[i]));
    if (values.len == 1 && text_is_clean(values.items[0]))
        return xstrdup(values.items[0]);
    fail(err, "%s; nothing was stored",
         values.len ? "the value must be one line of UTF-8 text" : "the value is empty");
    return NULL;
}

/* Where launches from here would take it from instead, or NULL. */
static const char *find_override(const struct outside *outside, const char *name)
{
    const char *value = strv_getenv(&outside->values, name);
    return value && *value ? outside_source(outside, name) : NULL;
}

static bool set(struct cli *cli, const struct outside *outside, struct strv *notes, struct err *err)
{
    const char *name = cli->args.words.items[1], *source = find_override(outside, name);
    AUTO_FREE char *value = read_value(name, err);
    if (!value || !secrets_set(&cli->paths, name, value, args_get(&cli->args, "file"), notes, err))
        return false;
    if (source)
        strv_addf(notes, "%s is also set in %s%s, which wins over it", name,
                  *source == '/' ? "" : "the ", source);
    return true;
}

static bool list(struct cli *cli, const struct outside *outside, struct err *err)
{
    CLEANUP(secrets_free) struct secrets secrets = {0};
    AUTO_STRV struct strv names = {0};
    AUTO_JS json_object *rows = json_object_new_array();
    bool json = args_get(&cli->args, "json");
    if (!secrets_load(&cli->paths, &secrets, err))
        return false;
    secrets_names(&secrets, &names);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i], *source = find_override(outside, name);
        bool in_file = secrets_in_file(&secrets, name);
        json_object *row = js_new("name", name);
        js_set_str(row, "store", in_file ? "file" : "system");
        js_set_str(row, "overridden_by", source);
        json_object_array_add(rows, row);
        AUTO_FREE char *shown = text_cleaned(name);
        if (!json)
            printf("%-32s %s%s%s\n", shown, in_file ? "private file" : "system's store",
                   source ? ", overridden by " : "", source ? source : "");
    }
    if (json)
        puts(js_text(rows, true));
    else if (names.len == 0)
        cli_say("no secret is stored; \"abx-tui secret set NAME\" adds one");
    return true;
}

/* No word is quoted, since it may be the value. */
static bool check_usage(const struct args *args, struct err *err)
{
    const char *verb = args->words.items[0];
    bool setting = strcmp(verb, "set") == 0, listing = strcmp(verb, "list") == 0;
    if (setting &&
        (args->words.len > 2 || (args->words.len == 2 && strchr(args->words.items[1], '='))))
        return fail_usage(err, "other users can see a command line, so give only the name; the "
                               "value is asked for, or read from standard input");
    if ((!setting && !listing && strcmp(verb, "rm") != 0) || args->words.len != (listing ? 1 : 2) ||
        (args_get(args, "file") && !setting) || (args_get(args, "json") && !listing))
        return fail_usage(err, "give \"set NAME [--file]\", \"list [--json]\" or \"rm NAME\"");
    const char *name = listing ? verb : args->words.items[1];
    size_t len = variable_name_len(name);
    return (len > 0 && len <= NAME_MAX_LEN && !name[len]) ||
           fail_usage(err, "a secret has the name of its variable, such as ANTHROPIC_API_KEY");
}

static bool run_secret(struct cli *cli, struct err *err)
{
    const char *verb = cli->args.words.items[0];
    CLEANUP(outside_free) struct outside outside = {0};
    AUTO_STRV struct strv notes = {0};
    struct err only_for_hints;
    if (!check_usage(&cli->args, err))
        return false;
    outside_load(&cli->paths, (const char *const *)environ, &outside, &only_for_hints);
    if (strcmp(verb, "list") == 0)
        return list(cli, &outside, err);
    bool ok = strcmp(verb, "set") == 0
                  ? set(cli, &outside, &notes, err)
                  : secrets_remove(&cli->paths, cli->args.words.items[1], &notes, err);
    for (size_t i = 0; i < notes.len; i++)
        cli_say("%s", notes.items[i]);
    return ok;
}

const struct command command_secret = {
    .name = "secret",
    .usage = "set NAME [--file] | list [--json] | rm NAME",
    .summary = "Keep keys in the system's secret store",
    .details =
        "NAME is a variable, such as ANTHROPIC_API_KEY. A launch that needs it takes it from\n"
        "here, unless the environment or an env file sets it. The value is asked for, or read\n"
        "from standard input. A machine with no store keeps it in a private file.",
    .min_words = 1,
    .max_words = ANY_NUMBER,
    .verbs = "set|list|rm",
    .flags = (const struct flag[]){{"file", .help = "keep it in the private file in any case"},
                                   {"json", .help = "print the list as an array"},
                                   {0}},
    .run = run_secret};
