/* A passage of ours in info/exclude: a note that starts with a line break, paths, an empty line. */
#pragma once

#include "backend/base/strv.h"

void exclude_add(const struct strv *names, const char *note, struct buf *out);
/* Appends the text without that passage. */
void exclude_drop(const char *text, const char *note, struct buf *out);
