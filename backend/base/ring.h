/*
 * The latest output of one pty, in memory that abx-init and the server share. Whichever of them
 * reads the pty reads it into here, so what a dying server had read is not lost.
 *
 * The file is a page of header, the ring, and then room that is the server's. Only pages that have
 * been written take memory.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    RING_READ_MAX = 4096, /* a pty gives no more in one read */
    RING_SIZE = 16 << 20,
    RING_SPARE_SIZE = 4032 /* of the header */
};

enum ring_side {
    RING_SERVER = 1,
    RING_INIT = 2
};

/* All zeros is unmapped. The shared bytes are never trusted: positions are masked on use. */
struct ring {
    struct ring_header *header;
    char *data;
    size_t size;
    uint64_t head; /* how many bytes had ever been written when we last looked */
    enum ring_side side;
};

/* A memfd that cannot shrink, or -1 and errno. Under tight limits it is less than RING_SIZE. */
int ring_create(void);
/* False unless `fd` is a ring that cannot shrink under us. */
bool ring_map(struct ring *ring, int fd, enum ring_side side);
void ring_unmap(struct ring *ring);

/* One read(2) from `fd` into the ring. It fails with EBUSY while the other side is in one. */
ssize_t ring_fill(struct ring *ring, int fd);
/* Brings `head` up to date. The server's looks are counted, as its sign of life. */
void ring_look(struct ring *ring);
uint32_t ring_looks(const struct ring *ring);
/*
 * Ends a read that the server has stopped in, and counts its bytes. One that has brought no bytes
 * yet is ended only if the server is `dead`. False if the read stays open.
 */
bool ring_recover(struct ring *ring, bool dead);

/* The position of the oldest byte that is still held. */
uint64_t ring_tail(const struct ring *ring);
/* Copies out some of what follows position `from`, and tells how much. Look again afterwards. */
size_t ring_copy(const struct ring *ring, uint64_t from, char out[RING_READ_MAX]);
/* Gives all its pages back, unless there is output past position `seen`. */
void ring_empty(struct ring *ring, int fd, uint64_t seen);

/* What is the server's: bytes in the header, aligned and at first zero, and the file from here. */
void *ring_spare(const struct ring *ring);
off_t ring_end(const struct ring *ring);
