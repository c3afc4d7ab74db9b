/* The passes that were signed out before they expired: an empty file for each, named by its claim.
 */
#pragma once

#include "backend/web/token.h"

#define REVOKED_FOLDER "web-signed-out"

bool revoked_has(const char *folder, const struct pass *pass);
/* Also forgets those that have expired. */
bool revoked_add(const char *folder, const struct pass *pass, struct err *err);
