#include "backend/base/ring.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    RING_VERSION = 1,
    HEADER_SIZE = 64,
    RING_SIZE = 256 << 10,
    RING_SIZE_MAX = 64 << 20
};

struct ring_header {
    uint32_t version;
    volatile uint64_t head;
};

int ring_create(void)
{
    AUTO_CLOSE int fd = memfd_create("abx-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct ring_header header = {.version = RING_VERSION};
    if (fd < 0 || ftruncate(fd, HEADER_SIZE + RING_SIZE) < 0 ||
        pwrite(fd, &header.version, sizeof header.version, 0) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return -1;
    return fd_take(&fd);
}

static size_t offset_of(const struct ring *ring, uint64_t position)
{
    return position & (ring->size - 1);
}

static size_t span_at(const struct ring *ring, uint64_t position, size_t wanted)
{
    return zmin(wanted, ring->size - offset_of(ring, position));
}

/*
 * A writer can be killed between its read and its update of the head. So the bytes after the head
 * are kept zero, which terminals ignore, and whatever is not zero there was read and not counted.
 */
static void advance(struct ring *ring, size_t len)
{
    uint64_t from = ring->head + RING_READ_MAX;
    size_t first = span_at(ring, from, len);
    memset(ring->data + offset_of(ring, from), 0, first);
    memset(ring->data, 0, len - first);
    ring->head += len;
    __atomic_store_n(&ring->header->head, ring->head, __ATOMIC_RELEASE);
}

static void recover(struct ring *ring)
{
    const char *after = ring->data + offset_of(ring, ring->head);
    size_t len = span_at(ring, ring->head, RING_READ_MAX);
    while (len > 0 && after[len - 1] == 0)
        len--;
    advance(ring, len);
}

bool ring_map(struct ring *ring, int fd)
{
    struct stat info;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &info) < 0)
        return false;
    size_t size = info.st_size - HEADER_SIZE;
    if (size < 4 * RING_READ_MAX || size > RING_SIZE_MAX || (size & (size - 1)))
        return false;
    char *memory = mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct ring){.header = (void *)memory, .data = memory + HEADER_SIZE, .size = size};
    ring->head = ring->header->head;
    if (ring->header->version != RING_VERSION || ring->head > INT64_MAX) {
        ring_unmap(ring);
        return false;
    }
    recover(ring);
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->header)
        munmap(ring->header, HEADER_SIZE + ring->size);
    *ring = (struct ring){0};
}

ssize_t ring_fill(struct ring *ring, int fd)
{
    ssize_t n = read(fd, ring->data + offset_of(ring, ring->head),
                     span_at(ring, ring->head, RING_READ_MAX));
    if (n > 0)
        advance(ring, n);
    return n;
}

uint64_t ring_tail(const struct ring *ring)
{
    size_t held = ring->size - RING_READ_MAX;
    return ring->head > held ? ring->head - held : 0;
}

size_t ring_copy(const struct ring *ring, uint64_t from, char out[RING_READ_MAX])
{
    if (from >= ring->head)
        return 0;
    size_t len = span_at(ring, from, zmin(ring->head - from, RING_READ_MAX));
    memcpy(out, ring->data + offset_of(ring, from), len);
    return len;
}
