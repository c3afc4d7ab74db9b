#include "backend/server/tether.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "backend/base/file.h"
#include "backend/server/life.h"
#include "backend/server/process.h"
#include "backend/server/waiter.h"

enum {
    LOOK_MS = 250
};

static bool is_held(const struct session *session)
{
    AUTO_FREE char *path = session_path(session, "");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* In doubt, the run goes on. */
    return fd < 0 ? errno != ENOENT : flock(fd, LOCK_SH | LOCK_NB) < 0;
}

static bool is_loose(const struct session *session)
{
    return session->piped && !session->parent && !session->launcher;
}

bool tether_would_last(const struct session *session)
{
    const struct process *process = life_process(session);
    return !session->parent && process && process_keeps_pipes(process) && is_held(session);
}

bool tether_reclaim(struct session *session, struct client *client, struct err *err)
{
    if (!is_loose(session))
        return fail(err, "%s waits for no command", session->spec.name);
    session->launcher = client;
    server_touch(session->server);
    return true;
}

bool tether_is_awaited(const struct session *session)
{
    return is_loose(session) && !waiters_exist(session, WAIT_GONE) && is_held(session);
}

void tethers_settle(struct server *server)
{
    for (struct session *session = server->sessions; session; session = session->next) {
        if (!is_loose(session))
            continue;
        if (is_held(session))
            server_touch_at(server, uv_now(server->loop) + LOOK_MS);
        else
            life_stop(session);
    }
}
