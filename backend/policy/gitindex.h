/* git's index file, read strictly, since a sandbox may have written it. */
#pragma once

#include "backend/base/strv.h"

enum {
    GITINDEX_MAX = 256 << 20,
    GITINDEX_SHA1 = 20,
    GITINDEX_SHA256 = 32
};

/* All zeros is empty. */
struct gitindex {
    struct buf entries; /* in order: each one's fixed part as in the file, its path, and a NUL */
    size_t id_len;
    bool sparse, split;
    uint64_t meaning;     /* a hash of what is staged, which a mere refresh leaves alone */
    struct strv gitlinks; /* the paths of submodules */
};

/*
 * False if it is damaged, or has a path that leaves the work tree. Free `index` anyway.
 * The rest of a split index is read from the descriptor `folder`.
 */
bool gitindex_read(const struct buf *bytes, size_t id_len, int folder, struct gitindex *index);
void gitindex_free(struct gitindex *index);
/* What either has staged since `base`. For a path that both have changed, `later` wins. */
void gitindex_merge(const struct gitindex *base, const struct gitindex *earlier,
                    const struct gitindex *later, struct gitindex *out);
/*
 * Writes it from its entries alone, less the submodules that are not in `allowed`.
 * Its caches go, since they could tell git another story than the entries that were checked.
 */
void gitindex_write(const struct gitindex *index, const struct strv *allowed, struct buf *out);
