/* The error convention: return false, or NULL, and leave a sentence that callers wrap in context.
 */
#pragma once

#include <stdbool.h>

#include "vt/mem.h"

struct err {
    char text[2048];
    bool usage; /* the user asked for something that cannot be meant: exit code 2 */
};

/* Each returns false, for `return fail(...)`. */
bool fail(struct err *err, const char *format, ...) PRINTF(2, 3);
bool fail_usage(struct err *err, const char *format, ...) PRINTF(2, 3);
/* Adds ": " and the text for errno, with a remedy when space or descriptors have run out. */
bool fail_errno(struct err *err, const char *format, ...) PRINTF(2, 3);
/* Puts context and ": " in front of what `err` holds. */
bool fail_wrap(struct err *err, const char *format, ...) PRINTF(2, 3);
