/* Text that came from elsewhere, made fit to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "vt/buf.h"

/*
 * Appends the text with "?" for each control character, direction override and invalid byte.
 * Control characters listed in `keep` pass.
 */
void text_clean(const char *text, size_t len, const char *keep, struct buf *out);
/* The same for one line. The caller frees it. */
char *text_cleaned(const char *text);
bool text_is_clean(const char *text);
/* How many bytes at the end begin a UTF-8 character that is not complete. */
size_t text_partial_tail(const char *text, size_t len);
/* Cuts white space from both ends, in place, and returns the new start. */
char *text_trim(char *text);
bool text_starts(const char *text, const char *prefix);
/* The one of `choices` that `word` is probably a misspelling of, or NULL. They end with NULL. */
const char *text_nearest(const char *word, const char *const *choices);
bool text_ends(const char *text, const char *suffix);
/* Appends the bytes in hexadecimal. */
void text_hex(const void *bytes, size_t len, struct buf *out);
