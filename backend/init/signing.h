/* abx-init as git's gpg.program. The host makes the signature, in the user's own format. */
#pragma once

#include <stdbool.h>

/* Whether git has called us with gpg's arguments. */
bool signing_is_wanted(char **argv);
/* Returns the exit code. */
int signing_main(char **argv);
