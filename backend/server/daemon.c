#include "backend/server/daemon.h"
#include "backend/login/scope.h"
#include "backend/login/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/server/client.h"
#include "backend/server/life.h"
#include "backend/server/protection.h"
#include "backend/server/reconcile.h"
#include "backend/server/reserve.h"
#include "backend/server/store.h"
#include "backend/server/trouble.h"
#include "backend/workspace/desk.h"

enum {
    ADOPTION_MS = 2000,
    RETRY_MS = 100,
    SETTLE_MS = 200
};

struct daemon {
    struct server server;
    struct watch *listener;
    struct timer *opener, *checker;
    uv_fs_event_t folder;
    uv_signal_t signals[2];
    uint64_t open_by;
    int lock;
};

/* A sandbox has the user's id but a PID namespace of its own, below ours. */
static bool is_our_user(int fd)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        return false;
    if (peer.pid == 0)
        return true; /* it is outside a namespace that we are in */
    struct stat ours, theirs;
    AUTO_FREE char *path = xasprintf("/proc/%d/ns/pid", peer.pid);
    if (stat("/proc/self/ns/pid", &ours) < 0)
        return true; /* the kernel has no PID namespaces */
    return stat(path, &theirs) == 0 && ours.st_ino == theirs.st_ino;
}

static void on_connection(void *context, int events)
{
    struct daemon *daemon = context;
    (void)events;
    int fd = reserve_accept(&daemon->server, watch_fd(daemon->listener));
    if (fd >= 0 && is_our_user(fd)) {
        client_accept(&daemon->server, fd);
    } else if (fd >= 0) {
        close(fd);
    } else if (errno == EMFILE || errno == ENFILE) {
        watch_want(daemon->listener, 0);
        timer_start(daemon->opener, RETRY_MS);
    }
}

/* Clients wait until the sessions are adopted, so that none sees a stale screen. */
static void open_when_ready(void *context)
{
    struct daemon *daemon = context;
    bool adopting = false;
    for (const struct session *session = daemon->server.sessions; session; session = session->next)
        adopting |= life_is_adopting(session) || pane_is_replaying(session->pane) ||
                    protection_is_connecting(session);
    if (adopting && uv_now(daemon->server.loop) < daemon->open_by) {
        timer_start(daemon->opener, 1);
        return;
    }
    if (daemon->listener)
        watch_want(daemon->listener, UV_READABLE);
}

static void on_folder_changed(uv_fs_event_t *handle, const char *name, int events, int status)
{
    struct daemon *daemon = handle->data;
    (void)name, (void)events, (void)status;
    timer_start(daemon->checker, SETTLE_MS);
}

static void listen_on(struct daemon *daemon, int fd)
{
    watch_free(daemon->listener);
    daemon->listener = watch_new(daemon->server.loop, fd, on_connection, daemon);
    uv_fs_event_stop(&daemon->folder);
    uv_fs_event_start(&daemon->folder, on_folder_changed, daemon->server.paths->run, 0);
    open_when_ready(daemon);
}

/* A deleted socket is made again. With the state deleted, nothing could reach the sessions. */
static void check_socket(void *context)
{
    struct daemon *daemon = context;
    struct server *server = &daemon->server;
    struct stat lock;
    struct err err;
    if (fstat(daemon->lock, &lock) == 0 && lock.st_nlink == 0) {
        for (struct session *session = server->sessions; session; session = session->next)
            life_stop(session);
        if (!server->sessions)
            uv_stop(server->loop);
        timer_start(daemon->checker, RETRY_MS);
    } else if (!file_exists(server->paths->socket) && paths_prepare(server->paths, &err)) {
        int fd = sock_listen(server->paths->socket);
        if (fd >= 0)
            listen_on(daemon, fd);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
}

static void serve(const struct paths *paths, int lock, int listener)
{
    static const int ending_signals[] = {SIGTERM, SIGINT};
    /* Static, because children that outlast the loop keep it reachable. */
    static struct daemon daemon;
    uv_loop_t *loop = uv_default_loop();
    daemon.lock = lock;
    server_init(&daemon.server, loop, paths);
    daemon.opener = timer_new(loop, open_when_ready, &daemon);
    daemon.checker = timer_new(loop, check_socket, &daemon);
    uv_fs_event_init(loop, &daemon.folder);
    daemon.folder.data = &daemon;
    for (size_t i = 0; i < COUNT(ending_signals); i++) {
        uv_signal_init(loop, &daemon.signals[i]);
        uv_signal_start(&daemon.signals[i], on_signal, ending_signals[i]);
    }
    trouble_set(&daemon.server, TROUBLE_LOGIN, scope_trouble());
    store_load_all(&daemon.server);
    desk_load(daemon.server.desk);
    reconcile(daemon.server.reconciler);
    uv_update_time(loop);
    daemon.open_by = uv_now(loop) + ADOPTION_MS;
    listen_on(&daemon, listener);

    uv_run(loop, UV_RUN_DEFAULT);

    struct stat info;
    if (fstat(lock, &info) == 0 && info.st_nlink > 0)
        unlink(paths->socket);
    watch_free(daemon.listener);
    server_finish(&daemon.server);
}

static bool leave_terminal(const struct paths *paths, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/server.log", paths->state);
    AUTO_CLOSE int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (log < 0 || null < 0)
        return fail_errno(err, "cannot open %s", log < 0 ? path : "/dev/null");
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot fork");
    if (pid > 0)
        _exit(0);
    setsid();
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    return true;
}

bool daemon_check(const struct paths *paths, struct err *err)
{
    unsigned seconds;
    return child_podman_timeout(&seconds, err) && reserve_prepare(paths, err);
}

bool daemon_run(const struct paths *paths, bool background, struct err *err)
{
    /* Whatever the first client had open must not stay open for the server's whole life. */
    fd_close_from(STDERR_FILENO + 1);
    if (!paths_prepare(paths, err))
        return false;
    /* Only now: these use libuv, which keeps descriptors of its own. */
    if (!background) {
        scope_prepare(paths);
        unit_claim(paths);
    } else if (unit_start(paths)) {
        return true;
    } else {
        scope_leave_login(paths);
    }
    AUTO_FREE char *lock_path = xasprintf("%s/server.lock", paths->state);
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return errno != EWOULDBLOCK ? fail_errno(err, "cannot lock %s", lock_path)
                                    : background || fail(err, "a server is already running");
    if (!daemon_check(paths, err))
        return false;
    AUTO_CLOSE int listener = sock_listen(paths->socket);
    if (listener < 0)
        return fail_errno(err, "cannot listen on %s", paths->socket);
    if (background && !leave_terminal(paths, err))
        return false;
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    serve(paths, lock, fd_take(&listener));
    return true;
}
