/* Lists the sessions' open questions, and answers one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tui/cli/command.h"

static void print_question(json_object *question)
{
    AUTO_STRV struct strv answers = {0};
    const char *detail = js_str(question, "detail", "");
    js_strv(question, "answers", &answers);
    printf("%s %lld: %s%s (", js_str(question, "name", ""), (long long)js_int(question, "id", 0),
           js_str(question, "text", ""), js_bool(question, "waiting") ? " It waits." : "");
    for (size_t i = 0; i < answers.len; i++)
        printf("%s%s", i ? ", " : "", answers.items[i]);
    puts(")");
    for (const char *line = detail; *line; line += strcspn(line, "\n"), line += *line == '\n')
        printf("    %.*s\n", (int)strcspn(line, "\n"), line);
}

static bool list_questions(struct cli *cli, struct err *err)
{
    bool one = cli->args.words.len > 0;
    AUTO_JS json_object *reply =
        one ? cli_ask(cli, js_new("op", "get"), err) : cli_call(cli, js_new("op", "list"), err);
    AUTO_JS json_object *all = json_object_new_array();
    if (!reply)
        return false;
    json_object *sessions = js_get(reply, "sessions");
    for (size_t i = 0; i < (one ? 1 : js_len(sessions)); i++) {
        json_object *session =
            one ? js_get(reply, "session") : json_object_array_get_idx(sessions, i);
        json_object *questions = js_get(session, "questions");
        js_each(question, questions) {
            js_set_str(question, "name", js_str(session, "name", ""));
            json_object_array_add(all, json_object_get(question));
        }
    }
    if (args_get(&cli->args, "json"))
        puts(js_text(all, true));
    else
        js_each(question, all)
            print_question(question);
    return true;
}

static bool run_answer(struct cli *cli, struct err *err)
{
    const struct strv *words = &cli->args.words;
    if (words->len < 2)
        return list_questions(cli, err);
    json_object *request = js_new("op", "answer");
    const char *which = words->len > 2 ? words->items[1] : NULL;
    js_set_str(request, "answer", words->items[words->len - 1]);
    if (which && *which && !which[strspn(which, "0123456789")])
        js_set_int(request, "question", strtoll(which, NULL, 10) ?: -1);
    else
        js_set_str(request, "subject", which);
    AUTO_JS json_object *reply = cli_ask(cli, request, err);
    return reply != NULL;
}

const struct command command_answer = {
    .name = "answer",
    .usage = "[NAME [[HOST | NUMBER] ANSWER]] [--json]",
    .summary = "List the open questions, or answer one",
    .details = "A host is answered with once, session, always (in this project) or deny; a held\n"
               "command with once or deny; a secret in a request with redact, send or block;\n"
               "a tag with sign or deny; and a held change with apply or discard.",
    .max_words = 3,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"json", .help = "list them as JSON"}, {0}},
    .run = run_answer};
