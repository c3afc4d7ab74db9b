/* The server's end of one abx-guard: starting it through sudo, and talking to it. */
#pragma once

#include <uv.h>

#include "backend/base/paths.h"
#include "backend/base/strv.h"

struct sentry;

/* Only `failed` and `done` may call sentry_free, and they must. */
struct sentry_events {
    /* sudo wants one; `again` after a wrong one. Answer with sentry_give_password, or free it. */
    void (*password)(void *context, bool again);
    /* The rules that it was last given are in force. */
    void (*applied)(void *context);
    /* It did not start, or has died. The text is clean. */
    void (*failed)(void *context, const char *why);
    /* Its container has ended. */
    void (*done)(void *context);
    /* As in process.h. */
    void (*denied)(void *context, const char *rule, const char *command_line);
};

struct sentry_options {
    uv_loop_t *loop;
    const struct paths *paths;
    const char *socket_path; /* where the guard listens for later servers */
    const struct strv *rules;
    const struct sentry_events *events;
    void *context;
};

/* Owns `init`, a new connection to the sandbox's abx-init. No event comes from inside it. */
struct sentry *sentry_start(const struct sentry_options *options, int init);
/* Takes up one that an earlier server started. NULL if none is there. */
struct sentry *sentry_adopt(const struct sentry_options *options);
/* A guard that has applied its rules runs on. NULL is allowed. */
void sentry_free(struct sentry *sentry);

void sentry_give_password(struct sentry *sentry, const char *password);
/* Only after `applied`. */
void sentry_set_rules(struct sentry *sentry, const struct strv *rules);
