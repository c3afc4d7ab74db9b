/* SHA-256, for names and approvals that a hostile project must not be able to collide with. */
#pragma once

#include "vt/buf.h"

enum {
    DIGEST_NAME_LEN = 20
};

/* Adds one field, so that no two lists of fields give the same input. NULL counts as empty. */
void digest_add(struct buf *input, const char *text);
/* In hexadecimal. The caller frees it. */
char *digest_of(const struct buf *input);
/* The first DIGEST_NAME_LEN digits of that. */
char *digest_name(const struct buf *input);
