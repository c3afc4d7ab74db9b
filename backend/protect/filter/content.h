/* Checks of a file that is about to get the name of an index, of packed-refs or of an object. */
#pragma once

#include "backend/protect/filter/target.h"

/* Before confinement: loads what the checks need. */
void content_prepare(void);
/* Why the content of `fd` may not get that name, or NULL. A commit is recorded as a sandbox's. */
const char *content_check(const struct fs *fs, const struct target *target, int fd);
