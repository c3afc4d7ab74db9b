/* Reads which branches a git push over HTTP would change. */
#pragma once

#include "backend/base/strv.h"

enum {
    PUSH_COMMANDS_MAX = 4 << 20
};

enum push_status {
    PUSH_MORE,
    PUSH_BAD,
    PUSH_FREE,
    PUSH_PROTECTED,
};

/* Whether a request with a body may be a push. `type` may be NULL. */
bool push_is_one(const char *path, const char *type);
/*
 * `body` is the request's so far. For a protected one, `branch` gets its name, and `report` the
 * answer that git shows as a rejection, if the client asked for a report.
 */
enum push_status push_read(const struct buf *body, const struct strv *globs, struct buf *branch,
                           struct buf *report);
