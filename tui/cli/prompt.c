#include "tui/cli/prompt.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "backend/remote/console.h"

enum {
    ANSWER_MAX = 4096
};

bool prompt_possible(const struct cli *cli)
{
    return !args_get(&cli->args, "non-interactive") && console_is_terminal(STDIN_FILENO) &&
           console_is_terminal(STDERR_FILENO);
}

/* The user is at another machine. */
static char *ask_far(const char *text, bool secret)
{
    json_object *question = js_new("event", "ask");
    const char *last = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    fprintf(stderr, "%.*s", (int)(last - text), text);
    js_set_str(question, "text", last);
    js_set_bool(question, "secret", secret);
    AUTO_JS json_object *answer = console_ask(question);
    return xstrdup(js_str(answer, "text", NULL));
}

char *prompt_secret(const char *text)
{
    if (console_is_far())
        return ask_far(text, true);
    char *typed = getpass(text), *copy = xstrdup(typed);
    if (typed)
        explicit_bzero(typed, strlen(typed));
    return copy;
}

char *prompt_line(const char *text, struct err *err)
{
    char line[ANSWER_MAX + 1];
    if (console_is_far()) {
        char *answer = ask_far(text, false);
        if (!answer)
            fail(err, "cancelled");
        return answer;
    }
    fflush(stdout);
    fputs(text, stderr);
    /* Unbuffered: a terminal gives one line, and what is typed after it belongs to the agent. */
    ssize_t len = read(STDIN_FILENO, line, ANSWER_MAX);
    if (len <= 0) {
        fputc('\n', stderr);
        fail(err, "cancelled");
        return NULL;
    }
    line[len] = '\0';
    return xstrdup(text_trim(line));
}

const struct answer *prompt_choice(const char *text, const struct answer *answers, struct err *err)
{
    AUTO_BUF struct buf words = {0};
    for (const struct answer *answer = answers; answer->word; answer++)
        buf_printf(&words, "%s%s%s", words.len ? "/" : "[", answer->word,
                   answer[1].word ? "" : "] ");
    fprintf(stderr, console_is_far() ? "%s\n" : "%s ", text);
    for (;;) {
        AUTO_FREE char *line = prompt_line(buf_str(&words), err);
        if (!line)
            return NULL;
        const struct answer *answer = answers;
        while (answer->word &&
               (*line ? strncasecmp(answer->word, line, strlen(line)) != 0 : !answer->cancels))
            answer++;
        if (answer->word)
            return !answer->cancels || fail(err, "cancelled") ? answer : NULL;
    }
}

void prompt_password(struct cli *cli, json_object *event)
{
    json_object *request = link_request("password", js_int(js_get(event, "about"), "id", 0));
    AUTO_FREE char *question =
        xasprintf("%sPassword for sudo, to run abx-guard%s: ",
                  js_bool(event, "again") ? "That was not accepted. " : "",
                  js_bool(event, "optional") ? " (or nothing, to use seccomp)" : "");
    AUTO_FREE char *password = prompt_secret(question);
    if (password && *password) {
        js_set_str(request, "password", password);
        explicit_bzero(password, strlen(password));
    }
    link_send(cli->link, request, NULL, NULL);
}
