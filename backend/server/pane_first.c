/* Version 1 of the ring and of the saved screen, which sessions from before an upgrade still have.
 */
#include <fcntl.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/server/pane_state.h"

enum {
    FIRST = 1,
    HEADER_SIZE = 64,
    DATA_SIZE = 256 << 10,
    HELD = DATA_SIZE - RING_READ_MAX
};

struct header {
    uint32_t version, zero;
    uint64_t head;
    uint64_t taken; /* ours, in what was padding: how far a server has copied */
};

bool pane_restore_first(struct pane *pane, const void *bytes, size_t len)
{
    struct reader in = reader_of(bytes, len);
    bool is_first = reader_varint(&in, FIRST) == FIRST;
    uint64_t position = reader_varint(&in, INT64_MAX);
    struct vt *vt = is_first && !in.bad ? vt_restore(in.at, in.left) : NULL;
    if (!vt)
        return false;
    pane_restore(pane, vt);
    pane->parsed = pane->trimmed = pane->saved = position;
    return true;
}

static void replay(struct pane *pane, int fd, const struct header *header)
{
    /* CAN first, since the gap may have cut a sequence. */
    static const char gap[] = "\030\033[m\r\n[abx-tui: some output is missing here]\r\n";
    uint64_t tail = header->head > HELD ? header->head - HELD : 0;
    uint64_t at = header->taken > pane->parsed ? header->taken : pane->parsed;
    if (at < tail || at > header->head) {
        vt_write(pane->vt, gap, sizeof gap - 1);
        at = tail;
    }
    char bytes[RING_READ_MAX];
    for (ssize_t len = 1; at < header->head && len > 0; at += len) {
        size_t offset = at % DATA_SIZE, span = zmin(header->head - at, DATA_SIZE - offset);
        len = pread(fd, bytes, zmin(span, sizeof bytes), (off_t)(HEADER_SIZE + offset));
        vt_write(pane->vt, bytes, len > 0 ? len : 0);
    }
}

int pane_replace_first_ring(struct pane *pane, int ring)
{
    AUTO_CLOSE int fd = ring;
    struct header header;
    /* Only memory has seals, so no read can wait. */
    if (fcntl(fd, F_GET_SEALS) < 0 || pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.version != FIRST || header.zero != 0 || header.head > INT64_MAX)
        return fd_take(&fd);
    if (pane->cure < FAULT_SCREEN) {
        fault_enter(&pane->suspect, FAULT_SCREEN);
        replay(pane, fd, &header);
        fault_leave();
    }
    if (pwrite(fd, &header.head, sizeof header.head, offsetof(struct header, taken)) < 0)
        return -1;
    return ring_create();
}
