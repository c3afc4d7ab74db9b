/* What a session's own checkout holds, in the words that the user sees. */
#pragma once

#include "backend/base/js.h"

/* All its text is clean, and "" where there is none. */
struct work {
    bool exists, stopped, uncommitted;
    int commits, files, added, removed;
    char *owner; /* the session's name, or for a shell in its sandbox, that session's */
    char *base, *integration, *merged_into, *error;
    char *overlap; /* "overlaps b, c: main.c" */
};

void work_read(struct work *work, json_object *session);
void work_free(struct work *work);
/* "2 commits +30 -4, merged". The caller frees it. */
char *work_text(const struct work *work);
