#include "tests/fuzz/rig.h"

#include <assert.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/ring.h"
#include "backend/base/sock.h"
#include "backend/proto/wire.h"
#include "backend/server/life.h"

/* In memory, since the server waits for the disk. */
static char folder[] = "/dev/shm/abx-fuzz-XXXXXX";

static void remove_folder(void)
{
    file_remove_tree(folder);
}

const struct paths *rig_paths(void)
{
    static char absent[] = "/nonexistent/abx";
    static struct paths paths;
    if (paths.state)
        return &paths;
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
    signal(SIGPIPE, SIG_IGN);
    setenv("PATH", absent, 1);
    paths = (struct paths){.home = absent,
                           .config = folder,
                           .state = folder,
                           .run = folder,
                           .socket = xasprintf("%s/server.sock", folder),
                           .self = absent,
                           .init = absent,
                           .egress = absent,
                           .data = absent,
                           .id = "0"};
    return &paths;
}

void rig_open(struct server *server, uint32_t id, const char *spec, struct rig_session *ends)
{
    struct err err;
    struct spec parsed;
    AUTO_JS json_object *json = js_parse(spec, strlen(spec));
    struct session *session =
        spec_from_json(json, &parsed, &err) ? session_new(server, id, &parsed, &err) : NULL;
    assert(session);
    AUTO_FREE char *own = session_path(session, ""), *path = session_path(session, "init.sock");
    AUTO_CLOSE int listener = file_make_dirs(own, &err) ? sock_listen(path) : -1;
    life_adopt(session);
    ends->init = accept(listener, NULL, NULL);
    ends->ring = ring_create();
    if (ends->init < 0 || openpty(&ends->master, &ends->slave, NULL, NULL, NULL) < 0)
        abort();
    fcntl(ends->slave, F_SETFL, O_NONBLOCK);
}

void rig_close(const struct rig_session *ends)
{
    const int fds[] = {ends->init, ends->master, ends->slave, ends->ring};
    for (size_t i = 0; i < COUNT(fds); i++)
        close(fds[i]);
}

void rig_finish(struct server *server)
{
    uv_loop_t *loop = server->loop;
    server_finish(server);
    while (uv_run(loop, UV_RUN_DEFAULT))
        continue;
    AUTO_FREE char *sessions = xasprintf("%s/sessions", folder);
    AUTO_FREE char *layout = xasprintf("%s/layout.json", folder);
    file_remove_tree(sessions);
    unlink(layout);
}

void rig_put(int fd, uint8_t type, const void *bytes, size_t len, const int *fds, size_t count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, bytes, len);
    sock_send(fd, frame.data, frame.len, fds, count);
}

void rig_drain(int fd, struct buf *out)
{
    enum {
        CHUNK = 65536
    };
    for (ssize_t n; (n = read(fd, buf_room(out, CHUNK), CHUNK)) > 0;)
        out->len += n;
}
