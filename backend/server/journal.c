#include "backend/server/journal.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    JOURNAL_VERSION = 1,
    PAGE = 4096
};

struct place {
    uint64_t offset, len, position;
};

struct note {
    uint32_t len;
    char bytes[JOURNAL_NOTE_MAX];
};

/* Of each pair, one is in force while the other is written. */
struct index {
    _Atomic uint32_t version, place, note;
    _Atomic uint64_t handled;
    struct place places[2];
    struct note notes[2];
};
_Static_assert(sizeof(struct index) <= RING_SPARE_SIZE, "the index lies in the ring's header");

static struct index *index_of(const struct journal *journal)
{
    return ring_spare(&journal->ring);
}

static struct place place_of(const struct journal *journal)
{
    struct index *index = index_of(journal);
    return *(volatile struct place *)&index->places[index->place & 1];
}

bool journal_open(struct journal *journal, int fd)
{
    *journal = (struct journal){.fd = fd};
    if (!ring_map(&journal->ring, fd, RING_SERVER)) {
        close(fd);
        return false;
    }
    struct place place = place_of(journal);
    if (place.offset <= UINT32_MAX && place.len <= UINT32_MAX) {
        journal->offset = place.offset;
        journal->len = place.len;
    }
    return true;
}

void journal_close(struct journal *journal)
{
    if (journal->ring.header)
        close(journal->fd);
    ring_unmap(&journal->ring);
    chain_clear(&journal->chain);
    buf_free(&journal->link);
    *journal = (struct journal){0};
}

bool journal_is_new(const struct journal *journal)
{
    return index_of(journal)->version == 0;
}

uint64_t journal_position(const struct journal *journal)
{
    return place_of(journal).position;
}

struct vt *journal_restore(const struct journal *journal, int history)
{
    if (index_of(journal)->version != JOURNAL_VERSION || journal->len > chain_max(history))
        return NULL;
    AUTO_BUF struct buf bytes = {0};
    off_t from = ring_end(&journal->ring) + (off_t)journal->offset;
    if (pread(journal->fd, buf_room(&bytes, journal->len + 1), journal->len, from) !=
        (ssize_t)journal->len)
        return NULL;
    struct reader in = reader_of(bytes.data, journal->len);
    struct vt *vt = chain_read(&in);
    if (in.left == 0)
        return vt;
    vt_free(vt);
    return NULL;
}

static uint64_t whole_pages(uint64_t len)
{
    return (len + PAGE - 1) / PAGE * PAGE;
}

/* It also frees what a server that died in a write has left. */
void journal_tidy(struct journal *journal)
{
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    off_t start = ring_end(&journal->ring);
    buf_free(&journal->link);
    if (!journal_is_new(journal))
        ring_empty(&journal->ring, journal->fd, journal_position(journal));
    if (journal->offset)
        fallocate(journal->fd, mode, start, (off_t)journal->offset);
    /* To the very end: abx-init can set O_APPEND, and have our writes land anywhere. */
    off_t end = start + (off_t)whole_pages(journal->offset + journal->len);
    fallocate(journal->fd, mode, end, INT64_MAX - end);
}

bool journal_checkpoint(struct journal *journal, struct vt *vt, uint64_t position)
{
    struct buf *link = &journal->link;
    link->len = 0;
    bool anew = chain_extend(&journal->chain, vt, link);
    uint64_t end = journal->offset + journal->len;
    uint64_t at = !anew ? end : link->len <= journal->offset ? 0 : whole_pages(end);
    if (pwrite(journal->fd, link->data, link->len, ring_end(&journal->ring) + (off_t)at) !=
        (ssize_t)link->len) {
        chain_clear(&journal->chain);
        return false;
    }
    journal->offset = anew ? at : journal->offset;
    journal->len = journal->chain.len;

    struct index *index = index_of(journal);
    uint32_t other = !(index->place & 1);
    index->places[other] = (struct place){journal->offset, journal->len, position};
    index->place = other;
    index->version = JOURNAL_VERSION;
    return true;
}

uint64_t journal_handled(const struct journal *journal)
{
    return index_of(journal)->handled;
}

void journal_set_handled(struct journal *journal, uint64_t position)
{
    index_of(journal)->handled = position;
}

void journal_note(const struct journal *journal, struct buf *out)
{
    struct index *index = index_of(journal);
    const struct note *note = &index->notes[index->note & 1];
    buf_add(out, note->bytes, zmin(*(const volatile uint32_t *)&note->len, JOURNAL_NOTE_MAX));
}

void journal_set_note(struct journal *journal, const struct buf *note)
{
    struct index *index = index_of(journal);
    uint32_t other = !(index->note & 1), len = zmin(note->len, JOURNAL_NOTE_MAX);
    index->notes[other].len = len;
    memcpy(index->notes[other].bytes, note->data, len);
    index->note = other;
}
