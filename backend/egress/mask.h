/* Overwrites real keys in what a host sends back, piece by piece and without changing lengths. */
#pragma once

#include "backend/base/strv.h"

enum {
    MASK_SECRET_MIN = 8, /* anything shorter is a placeholder, and would match ordinary text */
    MASK_LEAD = 4,       /* a piece that ends in no more of a secret than this is not held back */
};

/* All zeros but for `secrets` is a new one. */
struct mask {
    const struct strv *secrets;
    struct buf tail; /* the end of the stream so far, where that begins a secret */
    size_t shown;    /* how much of the tail has been let through */
};

/* Replaces `piece` with what may be passed on. After the `last` piece the mask holds nothing. */
void mask_feed(struct mask *mask, struct buf *piece, bool last);
void mask_free(struct mask *mask);
/* For text that is whole. */
void mask_all(const struct strv *secrets, char *text, size_t len);
