/*
 * The latest output of one pty, in memory that abx-init and the server share. Whichever of them
 * reads the pty reads it into here, so what a dying server had read is not lost.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    RING_READ_MAX = 4096
}; /* a pty gives no more in one read */

/* All zeros is unmapped. The shared bytes are never trusted: positions are masked on use. */
struct ring {
    struct ring_header *header;
    char *data;
    size_t size;
    uint64_t head; /* how many bytes have ever been written */
};

/* A sealed memfd, or -1 and errno. */
int ring_create(void);
/* Takes over from the last writer. False unless `fd` is a ring that cannot shrink under us. */
bool ring_map(struct ring *ring, int fd);
void ring_unmap(struct ring *ring);

/* One read(2) from `fd` into the ring. */
ssize_t ring_fill(struct ring *ring, int fd);
/* The position of the oldest byte that is still held. */
uint64_t ring_tail(const struct ring *ring);
/* Copies out some of what follows position `from`, and tells how much. */
size_t ring_copy(const struct ring *ring, uint64_t from, char out[RING_READ_MAX]);
