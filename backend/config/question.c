#include "backend/config/question.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/signin.h"
#include "backend/config/trust.h"

static const struct {
    const char *remedy; /* the subject follows, if there is a `tail` */
    const char *tail;
    struct answer answers[4];
} kinds[] = {
    [QUESTION_TRUST] = {"to allow this, run \"abx-tui trust --config ",
                        "\"",
                        {{"yes", false}, {"no", true}}},
    [QUESTION_SIGN_IN] = {"choose with --sign-in own, --sign-in host or --sign-in copy",
                          NULL,
                          {{"own", false}, {"host", false}, {"copy", false}}},
    [QUESTION_MOUNT] = {"to mount it all the same, add --confirm-mount ",
                        "",
                        {{"yes", false}, {"no", true}}},
    [QUESTION_LINKED_GIT] = {"confirm with --linked-git mount, or go without git with --linked-git "
                             "skip",
                             NULL,
                             {{"yes", false}, {"no", false}}},
};

bool question_raise(struct question *question, enum question_kind kind, const char *subject,
                    const char *text, struct err *err)
{
    AUTO_BUF struct buf clean = {0}, quoted = {0};
    text_clean(text, strlen(text), "\n", &clean);
    question_free(question);
    *question =
        (struct question){.kind = kind, .text = buf_take(&clean), .subject = xstrdup(subject)};
    if (!kinds[kind].tail)
        return fail(err, "%s", kinds[kind].remedy);
    strv_quote(&(struct strv){&question->subject, 1}, &quoted);
    return fail(err, "%s%s%s", kinds[kind].remedy, buf_str(&quoted), kinds[kind].tail);
}

void question_free(struct question *question)
{
    free(question->text);
    free(question->subject);
    free(question->detail);
    *question = (struct question){0};
}

int question_matter_len(const struct question *question)
{
    return (int)(strrchr(question->text, '\n') - question->text);
}

const struct answer *question_answers(const struct question *question)
{
    return kinds[question->kind].answers;
}

bool question_settle(const struct paths *paths, const struct question *question,
                     const struct answer *answer, struct wish *wish, struct err *err)
{
    switch (question->kind) {
    case QUESTION_TRUST:
        return trust_grant(paths, question->subject, question->detail, err);
    case QUESTION_SIGN_IN:
        return signin_remember(paths, question->subject, answer->word, err);
    case QUESTION_MOUNT:
        strv_add(&wish->confirmed, question->subject);
        break;
    case QUESTION_LINKED_GIT:
        strv_setenv(&wish->settings, "linked-git", *answer->word == 'y' ? "mount" : "skip");
        break;
    case QUESTION_NONE:
        break;
    }
    return true;
}
