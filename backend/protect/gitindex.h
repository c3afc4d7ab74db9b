/* git's index file, read strictly, since a sandbox may have written it. */
#pragma once

#include <sys/stat.h>

#include "backend/base/strv.h"

enum {
    GITINDEX_MAX = 256 << 20,
    GITINDEX_STAT_LEN = 40,
    GITINDEX_SHA1 = 20,
    GITINDEX_SHA256 = 32,
    GITINDEX_LINK = 0160000 /* the mode of a submodule */
};

/* What git remembers of an entry's file. */
struct gitindex_state {
    uint8_t stat[GITINDEX_STAT_LEN];
    uint8_t skipped; /* skip-worktree */
};

/* It is borrowed from the bytes, until the next one. */
struct gitindex_entry {
    const char *path; /* "" for one that changes an entry of a shared index */
    size_t path_len;
    uint32_t mode;
    const uint8_t *id;
    bool skipped;
    const uint8_t *start, *name, *name_end, *end; /* its place in the bytes */
};

typedef void gitindex_edit(void *context, const struct gitindex_entry *entry,
                           struct gitindex_state *state);
typedef void gitindex_visit(void *context, const struct gitindex_entry *entry);

struct gitindex {
    const uint8_t *bytes;
    size_t len, id_len;
    /* What a walk finds. */
    const uint8_t *shared;  /* the id of the other half of a split index */
    bool unusual_extension; /* git might then read other entries than we did */
};

/* The length of object ids in the repository with this common directory. */
size_t gitindex_id_len(const char *common);
/* False if it is damaged. */
bool gitindex_walk(struct gitindex *index, gitindex_visit *visit, void *context);
/* The same for a file. Of a split index it visits both halves, so also entries that are gone. */
bool gitindex_walk_file(const char *path, size_t id_len, gitindex_visit *visit, void *context);
/* Whether git on the host may have it: sound, in one piece, and with no path that leaves the tree.
 */
bool gitindex_is_safe(const struct buf *bytes, size_t id_len);

/* Records the file's times, size and owner. git then takes it for unchanged without reading it. */
void gitindex_set_stat(struct gitindex_state *state, const struct stat *info);
/* Gives each entry the state that `edit` leaves. False if that changes nothing. */
bool gitindex_rewrite(struct buf *bytes, size_t id_len, gitindex_edit *edit, void *context);
