/* Styles as a given terminal can show them, and the shortest way from one to another. */
#pragma once

#include "tui/term/caps.h"
#include "vt/buf.h"
#include "vt/style.h"

struct vt_style sgr_degrade(const struct caps *caps, const struct vt_style *style);
/* Appends nothing when the two are equal. */
void sgr_change(const struct vt_style *from, const struct vt_style *to, struct buf *out);

/* Writes a number from 0 to 9999, and gives the end. printf would cost more than all the rest. */
static inline char *put_decimal(char *to, unsigned number)
{
    if (number >= 1000)
        *to++ = (char)('0' + number / 1000);
    if (number >= 100)
        *to++ = (char)('0' + number / 100 % 10);
    if (number >= 10)
        *to++ = (char)('0' + number / 10 % 10);
    *to++ = (char)('0' + number % 10);
    return to;
}
