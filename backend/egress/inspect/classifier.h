/* The user's own command as a judge of request bodies, for a process that can no longer exec. */
#pragma once

#include <uv.h>

#include "backend/base/err.h"
#include "backend/base/strv.h"

enum {
    CLASSIFIER_SECONDS = 30
};

enum classifier_verdict {
    CLASSIFIER_ALLOW,
    CLASSIFIER_ASK,
    CLASSIFIER_BLOCK, /* also when the command fails, is late or says something else */
};

struct classifier;
struct classifier_call;

/* `reason` is one clean line, never empty. The call is gone afterwards. */
typedef void classifier_done(void *context, enum classifier_verdict verdict, const char *reason);

/*
 * Forks the process that will run the command, so call it before confinement, and before any
 * thread starts. That process keeps only standard error, and ends when we do.
 */
struct classifier *classifier_start(uv_loop_t *loop, const struct strv *argv, unsigned seconds,
                                    struct err *err);
/* Drops the calls that wait. NULL is allowed. */
void classifier_free(struct classifier *classifier);

/* Copies `text`. `done` is called once, and never from inside this function. */
struct classifier_call *classifier_ask(struct classifier *classifier, const char *host,
                                       const char *text, size_t len, classifier_done *done,
                                       void *context);
/* `done` will not be called. NULL is allowed. */
void classifier_cancel(struct classifier_call *call);
