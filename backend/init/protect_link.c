#include "backend/init/protect_link.h"

#include <fcntl.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/init/tell.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"

static int fuse = -1;

void protect_link_keep(bool from_protect, int fd)
{
    if (from_protect && fuse < 0)
        fuse = fd;
    else
        fd_close(&fd);
}

static void reply(int socket, enum init_type type, const int *fds, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, NULL, 0);
    sock_send(socket, frame.data, frame.len, fds, count);
}

static void send_namespaces(int socket)
{
    AUTO_CLOSE int users = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    reply(socket, INIT_NAMESPACES, (const int[]){users, mounts, fuse},
          users < 0 || mounts < 0 ? 0
          : fuse < 0              ? 2
                                  : 3);
}

void protect_link_obey(struct file_calls *files, int socket, uint8_t type, struct reader *payload)
{
    if (type == INIT_PROTECT) {
        send_namespaces(socket);
    } else if (type == INIT_KEEP_FUSE) {
        files->on = true;
    } else if (type == INIT_PROTECTED_PATHS) {
        strv_free(&files->paths);
        strv_free(&files->folders);
        init_rules_read(payload, &files->paths);
        init_rules_read(payload, &files->folders);
    } else if (type == INIT_TELL) {
        pid_t thread = (pid_t)reader_u32(payload);
        AUTO_FREE char *text = xstrndup((const char *)payload->at, payload->left);
        tell_process(thread, text);
        reply(socket, INIT_TOLD, NULL, 0);
    }
}
