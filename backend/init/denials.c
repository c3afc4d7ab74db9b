#include "backend/init/denials.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "backend/base/sock.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"
#include "backend/rules/rule.h"

_Static_assert(RULE_TEXT_MAX + INIT_COMMAND_LINE_MAX + 8 <= INIT_REPORT_MAX, "a denial fits");

void denials_lose(struct denials *denials, uint64_t count)
{
    denials->lost += zmin(count, UINT32_MAX - denials->lost);
}

void denials_describe(const char *rule, const char *command_line, struct buf *payload)
{
    buf_blob(payload, rule, strlen(rule));
    if (strlen(command_line) <= INIT_COMMAND_LINE_MAX) {
        buf_blob(payload, command_line, strlen(command_line));
        return;
    }
    AUTO_FREE char *start = xasprintf("%.*s...", INIT_COMMAND_LINE_MAX - 3, command_line);
    buf_blob(payload, start, strlen(start));
}

void denials_add(struct denials *denials, const char *rule, const char *command_line)
{
    if (denials->count == DENIALS_MAX)
        denials_lose(denials, 1);
    else
        denials_describe(rule, command_line,
                         &denials->waiting[(denials->first + denials->count++) % DENIALS_MAX]);
}

/* Half of the socket's buffer stays free for the reports that must arrive. */
static bool has_room(int socket)
{
    int queued, size;
    return ioctl(socket, SIOCOUTQ, &queued) == 0 &&
           getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){sizeof size}) == 0 &&
           queued < size / 2;
}

static bool send_frame(int socket, enum init_type type, const struct buf *payload)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, payload->data, payload->len);
    return sock_send(socket, frame.data, frame.len, NULL, 0) > 0;
}

bool denials_offer(int socket, enum init_type type, const struct buf *payload)
{
    return socket >= 0 && has_room(socket) && send_frame(socket, type, payload);
}

static void drop_first(struct denials *denials)
{
    buf_free(&denials->waiting[denials->first]);
    denials->first = (denials->first + 1) % DENIALS_MAX;
    denials->count--;
}

static bool send_first(struct denials *denials, int socket)
{
    if (!denials_offer(socket, INIT_DENIED, &denials->waiting[denials->first]))
        return false;
    drop_first(denials);
    return true;
}

static bool send_lost(struct denials *denials, int socket)
{
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, denials->lost);
    if (!send_frame(socket, INIT_DENIALS_LOST, &payload))
        return false;
    denials->lost = 0;
    return true;
}

int denials_send(struct denials *denials, int socket, int64_t now_ms)
{
    if (socket < 0)
        return -1;
    if (denials->paid_until_ms < now_ms)
        denials->paid_until_ms = now_ms;
    while (denials->count || denials->lost) {
        if (denials->paid_until_ms - now_ms >= DENIALS_MAX * DENIALS_PACE_MS)
            return DENIALS_PACE_MS;
        /* The count follows each round of the queue, so that an endless flood shows too. */
        if (denials->count && !send_first(denials, socket))
            return DENIALS_PACE_MS;
        bool due = denials->lost && (denials->count == 0 || denials->first == 0);
        if (due && !(has_room(socket) && send_lost(denials, socket)))
            return DENIALS_PACE_MS;
        denials->paid_until_ms += DENIALS_PACE_MS;
    }
    return -1;
}

void denials_finish(struct denials *denials, int socket)
{
    if (socket < 0)
        return;
    while (denials->count && send_first(denials, socket))
        continue;
    for (; denials->count; denials_lose(denials, 1))
        drop_first(denials);
    if (denials->lost)
        send_lost(denials, socket);
}
