#include "backend/protect/filter/message.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "vt/buf.h"

bool message_send(int socket, const struct message *message, int flags)
{
    const char *texts[] = {message->path, message->other};
    AUTO_BUF struct buf packet = {0};
    buf_u8(&packet, message->type);
    buf_u32(&packet, message->slot);
    buf_u32(&packet, message->number);
    buf_u32(&packet, message->mode);
    buf_u32(&packet, message->pid);
    for (size_t i = 0; i < COUNT(texts); i++)
        buf_blob(&packet, texts[i], texts[i] ? strnlen(texts[i], PATH_MAX) : 0);
    return send(socket, packet.data, packet.len, flags | MSG_NOSIGNAL) > 0;
}

static char *read_text(struct reader *in)
{
    size_t len;
    const char *text = reader_blob(in, PATH_MAX, &len);
    return xstrndup(text, len);
}

bool message_receive(int socket, struct message *message)
{
    char packet[2 * PATH_MAX + 32];
    ssize_t len = recv(socket, packet, sizeof packet, MSG_DONTWAIT);
    errno = len == 0 ? EPIPE : errno;
    if (len <= 0)
        return false;
    struct reader in = reader_of(packet, len);
    message->type = reader_u8(&in);
    message->slot = reader_u32(&in);
    message->number = reader_u32(&in);
    message->mode = reader_u32(&in);
    message->pid = reader_u32(&in);
    message->path = read_text(&in);
    message->other = read_text(&in);
    return true;
}

void message_free(struct message *message)
{
    mem_free_at(&message->path);
    mem_free_at(&message->other);
}
