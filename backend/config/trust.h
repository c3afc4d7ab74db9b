/* What a project file asks for beyond the user's own settings, and the user's approval of it. */
#pragma once

#include "backend/config/conf.h"

/* Appends an indented line for each thing by which `project`, used in `dir`, widens access. */
void trust_list_asks(const struct conf *project, const struct conf *user, const char *dir,
                     struct buf *out);
/* Changes with the file, its fragments and what its paths lead to. The caller frees it. */
char *trust_digest(const struct conf *project);

bool trust_holds(const struct paths *paths, const char *file, const char *digest);
bool trust_grant(const struct paths *paths, const char *file, const char *digest, struct err *err);
bool trust_revoke(const struct paths *paths, const char *file, struct err *err);
