#include "backend/egress/inspect/checksum.h"

#include <string.h>

#include "vt/mem.h"

enum {
    BILLING_LINE_MAX = 1024
};

bool checksum_is_in(const char *body, size_t len)
{
    static const char start[] = "\"x-anthropic-billing-header:";
    const char *end = body + len;
    for (const char *at = body; (at = memmem(at, end - at, start, strlen(start))); at++) {
        /* An escaped quote is inside some text that only mentions the line. */
        if (at > body && at[-1] == '\\')
            continue;
        size_t left = zmin(end - at - 1, BILLING_LINE_MAX);
        const char *close = memchr(at + 1, '"', left);
        if (memmem(at + 1, close ? (size_t)(close - at - 1) : left, "cch=", 4))
            return true;
    }
    return false;
}
