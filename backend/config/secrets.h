/*
 * Stored secrets. secrets.json in the configuration folder lists them all, and holds the values of
 * those that are not in the system's store, so nothing is asked of that store for any other name.
 */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

enum {
    SECRET_VALUE_MAX = 8000,
    SECRETS_MAX = 256,
};

/* All zeros is an empty list. */
struct secrets {
    char *path;
    json_object *entries; /* by name */
};

/* A missing file is an empty list. Free it whatever the result. */
bool secrets_load(const struct paths *paths, struct secrets *secrets, struct err *err);
void secrets_free(struct secrets *secrets);

/* Appends the names, sorted. */
void secrets_names(const struct secrets *secrets, struct strv *names);
bool secrets_has(const struct secrets *secrets, const char *name);
bool secrets_in_file(const struct secrets *secrets, const char *name);
/* May wait for the system's store, for a limited time. The caller frees the value. */
char *secrets_read(const struct secrets *secrets, const char *name, struct err *err);

/* These add to `notes` what the user should be told. */
bool secrets_set(const struct paths *paths, const char *name, const char *value, bool in_file,
                 struct strv *notes, struct err *err);
bool secrets_remove(const struct paths *paths, const char *name, struct strv *notes,
                    struct err *err);
