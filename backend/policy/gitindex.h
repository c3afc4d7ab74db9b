/* git's index file, read strictly, since a sandbox may have written it. Pure functions. */
#pragma once

#include "backend/base/strv.h"

enum {
    GITINDEX_MAX = 256 << 20,
    GITINDEX_SHA1 = 20,
    GITINDEX_SHA256 = 32
};

struct gitindex {
    uint64_t meaning;     /* a hash of what is staged, which a mere refresh leaves alone */
    struct strv gitlinks; /* the paths of submodules */
    bool split;           /* most of its entries are in another file */
};

/* False if it is damaged, or has a path that leaves the work tree. Free `index` anyway. */
bool gitindex_read(const struct buf *bytes, size_t id_len, struct gitindex *index);
void gitindex_free(struct gitindex *index);
/*
 * Writes a sound index again from its entries alone, less the submodules that are not in `allowed`.
 * Its caches go, since they could tell git another story than the entries that were checked.
 */
void gitindex_rewrite(const struct buf *bytes, size_t id_len, const struct strv *allowed,
                      struct buf *out);
