/* git's files that have an item on each line: packed-refs, shallow and the logs. Pure functions. */
#pragma once

#include "vt/buf.h"

enum {
    GITLIST_MAX = 128 << 20
};

enum gitlist_form {
    GITLIST_REFS, /* sorted by name; a bare id is its own name */
    GITLIST_LOG   /* the latest comes last */
};

/* Whether git can read it as packed-refs or shallow. */
bool gitlist_is_sound(struct buf *text);
/* What either has added, changed or removed since `base`. Where both differ, `later` wins. */
void gitlist_merge(enum gitlist_form form, struct buf *base, struct buf *earlier, struct buf *later,
                   struct buf *out);
/* Appends the id to which a log's last line leads, and a newline. Nothing if it has no line. */
void gitlist_log_tip(struct buf *log, struct buf *out);
