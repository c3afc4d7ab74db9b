/* The folders that the browser may name. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

#define ROOTS_VARIABLE "AI_SANDBOX_WEB_ROOTS"

enum {
    ROOTS_OFFERS_MAX = 500
};

/* Appends them, resolved. The variable is read from the environment and the env files. */
bool roots_load(const struct paths *paths, struct strv *roots, struct err *err);
/* Whether a resolved path lies strictly below a root, with no hidden component after it. */
bool roots_admit(const struct strv *roots, const char *real);
/*
 * The resolved folder, which the caller frees; or NULL. The error is the same for what is out of
 * bounds and for what is not there, so it tells nothing about the former.
 */
char *roots_resolve(const struct paths *paths, const struct strv *roots, const char *typed,
                    struct err *err);
/* Appends the folders that `typed` is the start of. False if there were more than the limit. */
bool roots_complete(const struct paths *paths, const struct strv *roots, const char *typed,
                    struct strv *offers);
