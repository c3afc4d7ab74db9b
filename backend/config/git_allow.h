/* Which of git's settings may enter a sandbox: none that holds a credential, a URL or a program. */
#pragma once

#include "backend/config/git_config.h"

/* `config` has the aliases that an alias may build on. */
bool git_allow_entry(const struct git_config *config, const struct git_entry *entry);
/* Whether the key is a name or an address of the user's. */
bool git_allow_is_identity(const char *key);
