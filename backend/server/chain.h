/*
 * A terminal as a chain of checkpoints, in memory or in a file. The first link is whole, and each
 * later one adds the screen and the new history. A link is a u32 length and what vt_save_update
 * gave.
 */
#pragma once

#include "vt/term.h"

/* All zeros has no link yet. */
struct chain {
    struct buf mark;
    size_t len, links;
};

/* The next link is then a first one. */
void chain_clear(struct chain *chain);
/* Appends the next link. True if that begins a new chain, as the old is mostly out of date. */
bool chain_extend(struct chain *chain, struct vt *vt, struct buf *out);
/* What the sound links at the start give, or NULL. `in` is left at the first that is not. */
struct vt *chain_read(struct reader *in);
/* The longest that a chain gets with so many rows of history. */
size_t chain_max(int history);
