/* What a launch needs the user to decide, as data that a prompt or a dialog can show. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/wish.h"

enum question_kind {
    QUESTION_NONE,
    QUESTION_TRUST,     /* subject: the file; detail: its digest */
    QUESTION_SIGN_IN,   /* subject: the agent */
    QUESTION_MOUNT,     /* subject: the folder */
    QUESTION_LINKED_GIT /* subject: the repository */
};

struct question {
    enum question_kind kind;
    char *text; /* clean: the matter, and then the question on a line of its own */
    char *subject, *detail;
};

struct answer {
    const char *word; /* its first letter is its key */
    bool cancels;
};

/* Fills `question`, and fails with the way to answer it without a terminal. */
bool question_raise(struct question *question, enum question_kind kind, const char *subject,
                    const char *text, struct err *err);
void question_free(struct question *question);
/* How much of the text is left for where nobody can answer. */
int question_matter_len(const struct question *question);
/* Ends with a row that has no word. */
const struct answer *question_answers(const struct question *question);
/* Puts an answer that does not cancel into `wish`, or on record. Then plan again. */
bool question_settle(const struct paths *paths, const struct question *question,
                     const struct answer *answer, struct wish *wish, struct err *err);
