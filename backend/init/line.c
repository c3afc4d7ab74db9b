#include "backend/init/line.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "backend/base/file.h"
#include "backend/init/tell.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"
#include "backend/rules/guard.h"
#include "backend/rules/rule.h"

static void close_line(struct line *line)
{
    if (line->open)
        fd_close(&line->socket);
    line->open = false;
}

/* The kernel notes who made a pair, and that is how the guard finds this container. */
void line_make(struct line *line, int server)
{
    AUTO_BUF struct buf frame = {0};
    int ends[2];
    close_line(line);
    line->open = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0;
    AUTO_CLOSE int theirs = line->open ? ends[1] : -1;
    line->socket = line->open ? ends[0] : -1;
    wire_write(&frame, INIT_LINE_MADE, NULL, 0);
    sock_send(server, frame.data, frame.len, &theirs, line->open);
}

int line_fd(const struct line *line)
{
    return line->open ? line->socket : -1;
}

static void tell(struct reader *payload)
{
    uint64_t inode = reader_varint(payload, UINT64_MAX), mode = reader_varint(payload, UINT16_MAX);
    bool too_long = reader_u8(payload);
    size_t len;
    const char *text = reader_blob(payload, RULE_TEXT_MAX, &len);
    AUTO_FREE char *rule = xstrndup(text, len), *reason = tell_reason(rule, too_long);
    if (!payload->bad && mode)
        tell_holder(inode, mode, reason);
}

void line_serve(struct line *line)
{
    char packet[INIT_REPORT_MAX];
    int fds[SOCK_FDS_MAX];
    size_t count = 0;
    ssize_t n = sock_receive(line->socket, packet, sizeof packet, fds, &count);
    if (n == 0 || (n < 0 && errno != EAGAIN))
        close_line(line);
    if (count > 0) {
        /* A new guard's program is in force, so a dead one's can go, and its rules with it. */
        while (line->link_count > 0)
            fd_close(&line->links[--line->link_count]);
        memcpy(line->links, fds, count * sizeof *fds);
        line->link_count = count;
    }
    struct reader in = reader_of(packet, n > 0 ? n : 0), payload;
    uint8_t type;
    if (wire_read(&in, sizeof packet, &type, &payload) == WIRE_FRAME && type == GUARD_TELL)
        tell(&payload);
}
