/* Questions on the terminal, before the cockpit opens. They go to standard error. */
#pragma once

#include "backend/config/question.h"
#include "tui/cli/command.h"

/* Whether there is a terminal to ask on, and --non-interactive was not given. */
bool prompt_possible(const struct cli *cli);
/* The trimmed line, which the caller frees. NULL at the end of input. */
char *prompt_line(const char *text, struct err *err);
/* Asks until it gets one of the answers, and fails for one that cancels. */
const struct answer *prompt_choice(const char *text, const struct answer *answers, struct err *err);
/* Answers the server's event "password". Nothing typed declines. */
void prompt_password(struct cli *cli, json_object *event);
/* A line that is not shown as it is typed, or NULL. The caller frees it. */
char *prompt_secret(const char *text);
