/* Text as it reads with its escapes undone, and the way back to the original's offsets. */
#pragma once

#include "vt/buf.h"

enum escapes {
    /*
     * JSON's, at any depth at once: a run of backslashes counts as one. Tool calls and files
     * arrive as JSON inside JSON. Cutting between units leaves every level valid.
     */
    ESCAPE_BACKSLASH = 1,
    ESCAPE_PERCENT = 2,
    ESCAPE_PLUS = 4, /* a form's space */
};

/* Appends the text, unescaped. */
void escape_undo(const char *text, size_t len, unsigned escapes, struct buf *out);

/* Start with only `text`, `len` and `escapes` set. */
struct escape_walk {
    const char *text;
    size_t len;
    unsigned escapes;
    size_t at, undone;
};

/* The offset in the text of the first unit at or after `undone`, which may only grow. */
size_t escape_locate(struct escape_walk *walk, size_t undone);

/* Appends the text with %XX for each byte that is not a letter, a digit or in `keep`. */
void escape_percent(const char *text, size_t len, const char *keep, struct buf *out);
/* Appends the bytes in base64. */
void escape_base64(const char *bytes, size_t len, struct buf *out);
