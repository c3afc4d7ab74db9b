#include "backend/protect/monitor/filter_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/protect/filter/serve.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/requests.h"
#include "backend/protect/mounts.h"

enum {
    SEND_TIMEOUT_S = 10,
    QUICK_DEATH_MS = 20,
    PAUSE_MS = 100,
    QUICK_DEATHS = 5
};

struct filter_process {
    size_t hooks_folders; /* how many it has inherited */
    struct monitor *monitor;
    struct watch *socket;
    pid_t pid;
    int state;
    unsigned generation, quick_deaths;
    uint64_t started_ms;
};

static void add_folder(struct strv *folders, char *path)
{
    struct err found_later;
    file_make_dirs(path, &found_later);
    strv_take(folders, path);
}

static void list_writable(const struct monitor *monitor, struct strv *folders)
{
    const struct held *held = &monitor->held;
    add_folder(folders, monitor_file(monitor, "files"));
    add_folder(folders, monitor_file(monitor, "worktrees"));
    add_folder(folders, xasprintf("%s/held/history", held->state));
    for (size_t i = 0; i < held->folders.len; i++) {
        const char *folder = held->folders.items[i];
        AUTO_FREE char *holder = file_is_dir(folder) ? xstrdup(folder) : path_parent(folder);
        strv_add(folders, folder);
        add_folder(folders, layer_path(held->layer, holder));
    }
}

static _Noreturn void become_filter(const struct monitor *monitor, int fuse, int socket, int state)
{
    AUTO_STRV struct strv folders = {0};
    int given[] = {socket, state, fuse}, first = STDERR_FILENO + 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "abx-gitfs");
    signal(SIGTERM, SIG_DFL);
    /* Above all, it must not have the namespaces or the server's socket. */
    for (size_t i = 0; i < COUNT(given); i++)
        given[i] = given[i] < 0 ? -1 : fcntl(given[i], F_DUPFD, first + COUNT(given));
    for (size_t i = 0; i < COUNT(given); i++)
        if (given[i] < 0 || (given[i] = dup2(given[i], first + (int)i)) < 0)
            close(first + (int)i);
    fd_close_from(first + COUNT(given));
    list_writable(monitor, &folders);
    struct filter_setup setup = {.fs = {.paths = &monitor->paths,
                                        .spec = &monitor->spec,
                                        .layer = monitor->held.layer,
                                        .session_layer = folders.items[0],
                                        .outside_worktrees = folders.items[1]},
                                 .monitor = given[0],
                                 .state = given[1],
                                 .fuse = given[2],
                                 .uid = monitor->uid,
                                 .gid = monitor->gid,
                                 .writable = &folders};
    for (size_t i = 0; i < monitor->held.scan.guard_count; i++) {
        const struct guard *guard = monitor->held.scan.guards[i];
        if (guard->covered && guards_is_mounted(monitor, guard))
            fs_add_view(&setup.fs, guard->kind, guard->path, guard->repository);
    }
    _exit(filter_serve(&setup));
}

static void send_to_filter(struct filter_process *filter, const struct message *message)
{
    /* A filter that does not listen is of no use, and its successor knows every view. */
    for (int waits = 0; filter->socket; waits++) {
        if (message_send(watch_fd(filter->socket), message, 0))
            return;
        if (errno != EAGAIN || waits == SEND_TIMEOUT_S * 1000)
            break;
        uv_sleep(1);
    }
    if (filter->pid > 0)
        kill(filter->pid, SIGKILL);
}

static void on_message(void *context, int events)
{
    struct filter_process *filter = context;
    struct monitor *monitor = filter->monitor;
    CLEANUP(message_free) struct message message = {0};
    unsigned generation = filter->generation;
    (void)events;
    if (!message_receive(watch_fd(filter->socket), &message)) {
        if (errno != EAGAIN)
            filter_process_replace(filter);
        return;
    }
    if (message.type == MESSAGE_CHANGED) {
        watcher_settle_soon(monitor->watcher);
        return;
    }
    int error = requests_answer(monitor, &message);
    /* A successor asks again, and would take this for the answer to something else. */
    if (generation == filter->generation)
        send_to_filter(filter, &(struct message){MESSAGE_ANSWER, message.slot, error,
                                                 .mode = monitor->holds_deletion});
}

static bool spawn(struct filter_process *filter, struct err *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot start the filter");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    filter->generation++;
    filter->hooks_folders = access_count_hooks_folders();
    filter->started_ms = uv_hrtime() / 1000000;
    if ((filter->pid = fork()) < 0)
        return fail_errno(err, "cannot start the filter");
    if (filter->pid == 0)
        become_filter(filter->monitor, filter->monitor->fuse, theirs, filter->state);
    filter->socket = watch_new(filter->monitor->loop, fd_take(&ours), on_message, filter);
    if (!filter->socket)
        return fail(err, "cannot poll the filter's socket");
    watch_want(filter->socket, UV_READABLE);
    return true;
}

/* Gives its exit status. */
static int stop(struct filter_process *filter)
{
    int status = 0;
    watch_free(filter->socket);
    filter->socket = NULL;
    if (filter->pid > 0 && kill(filter->pid, SIGKILL) == 0)
        waitpid(filter->pid, &status, 0);
    filter->pid = 0;
    return status;
}

/* The lock is the filter's too, so it tells that an earlier one is no more. */
static int open_state(const struct monitor *monitor, int flags)
{
    AUTO_FREE char *path = monitor_file(monitor, "filter");
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    return fd >= 0 && flock(fd, LOCK_EX) == 0 ? fd_take(&fd) : -1;
}

struct filter_process *filter_process_start(struct monitor *monitor, struct err *err)
{
    struct filter_process *filter = xmalloc(sizeof *filter);
    *filter = (struct filter_process){
        .monitor = monitor, .state = open_state(monitor, monitor->resumed ? 0 : O_CREAT | O_TRUNC)};
    if (filter->state < 0 ? fail_errno(err, "cannot open the filter's state") : spawn(filter, err))
        return filter;
    stop(filter);
    fd_close(&filter->state);
    free(filter);
    return NULL;
}

void filter_process_replace(struct filter_process *filter)
{
    struct monitor *monitor = filter->monitor;
    struct err err;
    int status = stop(filter);
    /* It ends by itself when the mount does, and abx-init's socket is about to tell us why. */
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    log_line("the filter has ended with status %d", status);
    bool quick = uv_hrtime() / 1000000 < filter->started_ms + QUICK_DEATH_MS;
    filter->quick_deaths = quick ? filter->quick_deaths + 1 : 0;
    if (filter->quick_deaths > QUICK_DEATHS)
        uv_sleep(PAUSE_MS);
    if (WIFEXITED(status)
            ? fail(&err, "the filter cannot start; see protect.log in %s", monitor->folder)
            : spawn(filter, &err))
        return;
    free(monitor->error);
    monitor->error = xstrdup(err.text);
    control_publish(monitor->control);
}

void filter_process_update(struct filter_process *filter)
{
    if (filter && filter->pid > 0 && filter->hooks_folders != access_count_hooks_folders())
        kill(filter->pid, SIGKILL);
}

int filter_process_fd(const struct filter_process *filter)
{
    return filter && filter->socket ? watch_fd(filter->socket) : -1;
}

uint64_t filter_process_add_view(struct filter_process *filter, const struct guard *guard)
{
    if (filter)
        send_to_filter(filter, &(struct message){MESSAGE_VIEW, .number = guard->kind,
                                                 .path = guard->path, .other = guard->repository});
    return fs_view_id(guard->kind, guard->path, guard->repository);
}

void filter_process_finish(struct monitor *monitor)
{
    if (monitor->filter) {
        stop(monitor->filter);
        fd_close(&monitor->filter->state);
        mem_free_at(&monitor->filter);
    }
    AUTO_FREE char *path = monitor_file(monitor, "filter");
    AUTO_CLOSE int state = open_state(monitor, 0);
    pid_t pid = state < 0 ? -1 : fork();
    if (pid == 0)
        become_filter(monitor, -1, -1, state);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    unlink(path);
}
