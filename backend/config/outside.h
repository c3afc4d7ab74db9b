/*
 * The variables of the launching client: its environment, overridden by the "env" files. Stored
 * secrets fill in for what neither sets.
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"
#include "backend/config/secrets.h"

#define OUTSIDE_ENVIRONMENT "environment"
#define OUTSIDE_SECRETS "secret store"
/* Below the home folder. */
#define OUTSIDE_AI_SANDBOX ".config/ai-sandbox"

struct outside {
    struct strv values;    /* NAME=VALUE */
    struct strv sources;   /* NAME=FILE, for those that a file has set */
    struct strv notes;     /* lines that were passed over; they never quote a value */
    struct stored *stored; /* NULL when there are no secrets */
    bool names_only; /* for a look that must not wait: a stored secret gives a made-up value */
};

/* Appends the paths of the files, whether they exist or not. A later one wins. */
void outside_files(const struct paths *paths, struct strv *files);
/* Free it whatever the result. */
bool outside_load(const struct paths *paths, const char *const *environment,
                  struct outside *outside, struct err *err);
/* Takes in the lines of one file: a shell's assignments, read as data. */
void outside_read(struct outside *outside, const char *path, const struct strv *lines);
void outside_free(struct outside *outside);

/* NULL when it is unset or empty. A stored secret is read when it is first asked for. */
const char *outside_get(const struct outside *outside, const char *name);
/* Fails if a stored secret was asked for and could not be read. */
bool outside_check(const struct outside *outside, struct err *err);
/* A file's path, OUTSIDE_ENVIRONMENT or OUTSIDE_SECRETS. */
const char *outside_source(const struct outside *outside, const char *name);

/* How much of the start of `text` is a variable's name. */
size_t variable_name_len(const char *text);
bool variable_check_name(const char *name, struct err *err);
/* Replaces each ${NAME} from `values`, where it must be set. The caller frees the result. */
char *variable_expand(const char *text, const struct strv *values, struct err *err);
