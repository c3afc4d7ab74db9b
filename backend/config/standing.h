/* The user's lasting answers about a project's hosts and secrets. They are kept outside it. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

/* Appends them. A record that cannot be read is an error, since it may hold denials. */
bool standing_load(const struct paths *paths, const char *dir, struct strv *allow,
                   struct strv *deny, struct err *err);
/* A host is in one list at most: the latest word counts. */
bool standing_change(const struct paths *paths, const char *dir, const struct strv *allow,
                     const struct strv *deny, const struct strv *forget, struct err *err);
/* True only once for each project: it starts the record. */
bool standing_first_time(const struct paths *paths, const char *dir, struct err *err);

/* Appends the fingerprints of the secrets that may always be sent to a model. */
bool standing_load_secrets(const struct paths *paths, const char *dir, struct strv *fingerprints,
                           struct err *err);
bool standing_add_secret(const struct paths *paths, const char *dir, const char *fingerprint,
                         struct err *err);
