#include "backend/server/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "backend/base/file.h"
#include "backend/server/client.h"
#include "backend/server/session.h"
#include "backend/server/trouble.h"

enum {
    WANTED = 16384,
    OWN = 64,        /* the loop, the reserve, a few clients, and a start under way */
    PER_SESSION = 5, /* abx-init, the pty, the proxy, the guard, and abx-protect */
    HELD = 16,
    PER_START = 16,
    RETRY_MS = 1000
};

#define REMEDY "stop some sessions, or raise \"ulimit -Hn\" and run \"abx-tui server restart\""

struct reserve {
    struct server *server;
    int held[HELD];
    int last; /* only for turning a client away */
    struct timer *retry;
};

static size_t current_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return zmin(limit.rlim_cur, INT32_MAX);
}

static bool raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= zmin(limit.rlim_max, WANTED))
        return false;
    limit.rlim_cur = zmin(limit.rlim_max, WANTED);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

bool reserve_prepare(const struct paths *paths, struct err *err)
{
    AUTO_FREE char *folder = xasprintf("%s/sessions", paths->state);
    AUTO_STRV struct strv stored = {0};
    raise_limit();
    file_list(folder, &stored);
    /* A session that could not be reached would be taken for one that has ended. */
    size_t needed = OWN + PER_SESSION * stored.len;
    return current_limit() >= needed ||
           fail(err,
                "it needs %zu descriptors for %zu sessions, and \"ulimit -Hn\" allows %zu here; "
                "the sessions run on, so try again with a higher limit",
                needed, stored.len, current_limit());
}

static int open_one(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

static void close_all(int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fd_close(&fds[i]);
}

/* Opens those that are closed. */
static bool open_all(int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] < 0 && (fds[i] = open_one()) < 0)
            return false;
    return true;
}

static bool can_open(size_t count)
{
    int trial[PER_START];
    for (size_t i = 0; i < count; i++)
        trial[i] = -1;
    bool enough = open_all(trial, count);
    close_all(trial, count);
    return enough;
}

static char *explain(void)
{
    return xasprintf("the server is out of descriptors (its limit is %zu); " REMEDY,
                     current_limit());
}

static void spend(struct reserve *reserve)
{
    AUTO_FREE char *text = explain();
    close_all(reserve->held, HELD);
    trouble_set(reserve->server, TROUBLE_DESCRIPTORS, text);
    timer_start(reserve->retry, RETRY_MS);
}

/* Takes the reserve back if that leaves enough for a start, and else lets go of it. */
static bool review(struct reserve *reserve)
{
    bool enough =
        open_all(&reserve->last, 1) && open_all(reserve->held, HELD) && can_open(PER_START);
    if (enough)
        trouble_set(reserve->server, TROUBLE_DESCRIPTORS, NULL);
    else
        spend(reserve);
    return enough;
}

static void on_retry(void *context)
{
    review(context);
}

struct reserve *reserve_new(struct server *server)
{
    struct reserve *reserve = xmalloc(sizeof *reserve);
    *reserve = (struct reserve){.server = server, .last = open_one()};
    /* Early, since only low numbers are of use under a limit that is lowered later. */
    for (size_t i = 0; i < HELD; i++)
        reserve->held[i] = open_one();
    reserve->retry = timer_new(server->loop, on_retry, reserve);
    return reserve;
}

void reserve_free(struct reserve *reserve)
{
    close_all(reserve->held, HELD);
    fd_close(&reserve->last);
    timer_free(reserve->retry);
    free(reserve);
}

bool reserve_admits(struct server *server, struct err *err)
{
    size_t needed = OWN + PER_SESSION;
    for (const struct session *session = server->sessions; session; session = session->next)
        needed += PER_SESSION;
    if (review(server->reserve) && needed <= current_limit())
        return true;
    AUTO_FREE char *text = explain();
    return fail(err, "%s", text);
}

static bool ran_out(int fd)
{
    return fd < 0 && (errno == EMFILE || errno == ENFILE);
}

int reserve_accept(struct server *server, int listener)
{
    struct reserve *reserve = server->reserve;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (!ran_out(fd))
        return fd;
    spend(reserve);
    if (!ran_out(fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)))
        return fd;
    fd_close(&reserve->last);
    if ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) < 0)
        return -1;
    AUTO_FREE char *text = explain();
    client_turn_away(fd, text);
    reserve->last = open_one();
    errno = EAGAIN;
    return -1;
}
