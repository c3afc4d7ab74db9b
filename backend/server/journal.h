/*
 * What the server leaves for the next one beside a ring: a chain of checkpoints, and a note. It is
 * memory that abx-init keeps alive, so it needs no disk, and none of it is trusted. Each change
 * takes effect by one store, so the server may die anywhere.
 */
#pragma once

#include "backend/base/ring.h"
#include "backend/server/chain.h"

enum {
    JOURNAL_NOTE_MAX = 1920
};

/* All zeros is closed. */
struct journal {
    struct ring ring;
    int fd;
    struct chain chain;
    struct buf link;      /* scratch */
    uint64_t offset, len; /* of the chain in force, from the ring's end */
};

/* Owns `fd`. */
bool journal_open(struct journal *journal, int fd);
void journal_close(struct journal *journal);

/* Whether it has no checkpoint yet. */
bool journal_is_new(const struct journal *journal);
/* How far into the ring the checkpoint had read. */
uint64_t journal_position(const struct journal *journal);
/* NULL if it is damaged. */
struct vt *journal_restore(const struct journal *journal, int history);
/* If it fails, the last checkpoint stays in force. */
bool journal_checkpoint(struct journal *journal, struct vt *vt, uint64_t position);
/* Gives back the pages that the checkpoint has made needless. A flood is quicker with them. */
void journal_tidy(struct journal *journal);

/* Output before this position has had its effects: replies, bells and notifications. */
uint64_t journal_handled(const struct journal *journal);
void journal_set_handled(struct journal *journal, uint64_t position);

void journal_note(const struct journal *journal, struct buf *out);
void journal_set_note(struct journal *journal, const struct buf *note);
