#include "backend/base/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    RING_VERSION = 2,
    HEADER_SIZE = 4096,
    SIZE_MIN = 4 * RING_READ_MAX,
    BATCH = 128 << 10,
    MEMORY_SHARE = 8,
    SIDE_BITS = 2,
    SIDE_MASK = 3
};

struct ring_header {
    uint32_t version, size;
    _Atomic uint64_t claim; /* the head, and below it the side that is in a read, or 0 */
    _Atomic uint64_t floor; /* the head when the ring was last emptied */
    _Atomic uint32_t looks;
    _Alignas(64) char spare[RING_SPARE_SIZE];
};
_Static_assert(sizeof(struct ring_header) == HEADER_SIZE, "the header is one page");

/* The pages that abx-init writes count against its sandbox's limit, and cannot be reclaimed. */
static uint64_t memory_limit(void)
{
    static const char *const files[] = {"/sys/fs/cgroup/memory.max",
                                        "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT(files); i++) {
        char text[32] = "";
        AUTO_CLOSE int fd = open(files[i], O_RDONLY | O_CLOEXEC);
        uint64_t limit =
            fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
        if (limit > 0)
            return limit;
    }
    return UINT64_MAX;
}

int ring_create(void)
{
    AUTO_CLOSE int fd = memfd_create("abx-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    uint64_t room = memory_limit() / MEMORY_SHARE;
    uint32_t size = RING_SIZE;
    getrlimit(RLIMIT_FSIZE, &limit);
    while (size > SIZE_MIN && (size > room || size > limit.rlim_cur / 2))
        size /= 2;
    uint32_t start[] = {RING_VERSION, size};
    if (fd < 0 || ftruncate(fd, HEADER_SIZE + size) < 0 || pwrite(fd, start, sizeof start, 0) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return -1;
    return fd_take(&fd);
}

bool ring_map(struct ring *ring, int fd, enum ring_side side)
{
    struct stat info;
    struct statfs system;
    uint32_t start[2];
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &info) < 0 || fstatfs(fd, &system) < 0 ||
        system.f_type != TMPFS_MAGIC || pread(fd, start, sizeof start, 0) != sizeof start)
        return false;
    size_t size = start[1];
    if (start[0] != RING_VERSION || size < SIZE_MIN || size > RING_SIZE || (size & (size - 1)) ||
        info.st_size < (off_t)(HEADER_SIZE + size))
        return false;
    char *memory = mmap(NULL, HEADER_SIZE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    /* Starting a child would otherwise copy the page tables of every ring. */
    madvise(memory, HEADER_SIZE + size, MADV_DONTFORK);
    *ring = (struct ring){
        .header = (void *)memory, .data = memory + HEADER_SIZE, .size = size, .side = side};
    ring_look(ring);
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->header)
        munmap(ring->header, HEADER_SIZE + ring->size);
    *ring = (struct ring){0};
}

static char *byte_at(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static size_t span_at(const struct ring *ring, uint64_t position, size_t wanted)
{
    return zmin(wanted, ring->data + ring->size - byte_at(ring, position));
}

void ring_look(struct ring *ring)
{
    if (ring->side == RING_SERVER)
        ring->header->looks++;
    ring->head = ring->header->claim >> SIDE_BITS;
}

uint32_t ring_looks(const struct ring *ring)
{
    return ring->header->looks;
}

static bool pass_claim(struct ring *ring, unsigned from, unsigned to, size_t len)
{
    uint64_t expected = ring->head << SIDE_BITS | from;
    return atomic_compare_exchange_strong(&ring->header->claim, &expected,
                                          (ring->head + len) << SIDE_BITS | to);
}

/*
 * A writer can be killed between its read and its update of the head. So the bytes after the head
 * are kept zero, which terminals ignore, and whatever is not zero there was read and not counted.
 */
static void clear_ahead(struct ring *ring)
{
    uint64_t from = ring->head + RING_READ_MAX;
    if (from + RING_READ_MAX <= ring->header->floor + ring->size)
        return;
    size_t first = span_at(ring, from, RING_READ_MAX);
    memset(byte_at(ring, from), 0, first);
    memset(ring->data, 0, RING_READ_MAX - first);
}

/* In a flood, one call for many fresh pages is cheaper than a fault for each. */
static void map_ahead(const struct ring *ring, uint64_t before)
{
#ifdef MADV_POPULATE_WRITE
    uint64_t used = ring->head - ring->header->floor, from = ring->head / BATCH * BATCH;
    if (before < from && used >= BATCH && used < ring->size)
        madvise(byte_at(ring, from), span_at(ring, from, BATCH), MADV_POPULATE_WRITE);
#else
    (void)ring, (void)before;
#endif
}

ssize_t ring_fill(struct ring *ring, int fd)
{
    ring_look(ring);
    if (!pass_claim(ring, 0, ring->side, 0)) {
        errno = EBUSY;
        return -1;
    }
    clear_ahead(ring);
    ssize_t n = read(fd, byte_at(ring, ring->head), span_at(ring, ring->head, RING_READ_MAX));
    /* If this fails, ring_recover has counted them. */
    pass_claim(ring, ring->side, 0, n > 0 ? n : 0);
    uint64_t before = ring->head;
    ring->head = ring->header->claim >> SIDE_BITS;
    map_ahead(ring, before);
    return n;
}

bool ring_recover(struct ring *ring, bool dead)
{
    ring_look(ring);
    if ((ring->header->claim & SIDE_MASK) != RING_SERVER)
        return true;
    const char *after = byte_at(ring, ring->head);
    size_t len = span_at(ring, ring->head, RING_READ_MAX);
    while (len > 0 && after[len - 1] == 0)
        len--;
    bool ended = (len > 0 || dead) && pass_claim(ring, RING_SERVER, 0, len);
    ring_look(ring);
    return ended;
}

uint64_t ring_tail(const struct ring *ring)
{
    uint64_t held = ring->size - (size_t)2 * RING_READ_MAX, floor = ring->header->floor;
    uint64_t tail = ring->head > held ? ring->head - held : 0;
    return floor > tail && floor <= ring->head ? floor : tail;
}

size_t ring_copy(const struct ring *ring, uint64_t from, char out[RING_READ_MAX])
{
    if (from >= ring->head)
        return 0;
    size_t len = span_at(ring, from, zmin(ring->head - from, RING_READ_MAX));
    memcpy(out, byte_at(ring, from), len);
    return len;
}

void ring_empty(struct ring *ring, int fd, uint64_t seen)
{
    if (ring->head != seen || ring->header->floor == seen || !pass_claim(ring, 0, ring->side, 0))
        return;
    if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, HEADER_SIZE, ring->size) == 0)
        ring->header->floor = seen;
    pass_claim(ring, ring->side, 0, 0);
}

void *ring_spare(const struct ring *ring)
{
    return ring->header->spare;
}

off_t ring_end(const struct ring *ring)
{
    return HEADER_SIZE + (off_t)ring->size;
}
