/* The hosts that the user has allowed or denied for good in a project. They are kept outside it. */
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
