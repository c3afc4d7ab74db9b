#include "backend/remote/tunnel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/watch.h"
#include "backend/config/reach.h"
#include "backend/remote/ssh.h"

enum {
    LOOK_MS = 500,
    LOOKS_AFTER_LOSS = 20,
    CALL_MS = 60000,
    RETRY_MAX_MS = 30000,
    GIVE_UP_MS = 3600 * 1000
};

struct tunnel {
    const struct paths *paths;
    struct machine machine;
    uint32_t session;
    unsigned port, far_port, local_port;
    struct link *link;
    char *control; /* the socket of the ssh that carries the link */
    bool shared;   /* that ssh is the user's, and outlives the link */
    unsigned dials;
    uint64_t next_login_ms;
    int run_folder;
    unsigned open_to; /* the far port that it leads to, or 0 */
    int patience;     /* how many more looks may miss the forward */
    char *path;
    int record; /* locked while we live; it holds the local port */
};

struct child *tunnel_open(uv_loop_t *loop, const struct paths *paths, const struct machine *machine,
                          uint32_t session, const char *forward,
                          void (*done)(void *context, const struct child_result *result),
                          void *context)
{
    AUTO_STRV struct strv argv = {0};
    strv_take(&argv, paths_installed(paths));
    strv_add_all(&argv, "server", "tunnel", machine->name);
    strv_addf(&argv, "%" PRIu32, session);
    strv_add(&argv, forward);
    return child_start(loop,
                       &(struct child_options){.argv = &argv, .done = done, .context = context});
}

static char *record_path(const struct paths *paths, const struct machine *machine, uint32_t session,
                         unsigned port)
{
    return xasprintf("%s/tunnel-%016" PRIx64 "-%" PRIu32 "-%u", paths->run,
                     hash_add(HASH_START, machine->name, strlen(machine->name)), session, port);
}

/* Unlike flock, this kind of lock can be looked at without taking it. */
static bool is_locked(int record)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(record, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

unsigned tunnel_local_port(const struct paths *paths, const struct machine *machine,
                           uint32_t session, unsigned port)
{
    char text[8] = "";
    AUTO_FREE char *path = record_path(paths, machine, session, port);
    AUTO_CLOSE int record = open(path, O_RDONLY | O_CLOEXEC);
    return is_locked(record) && read(record, text, sizeof text - 1) > 0 ? strtoul(text, NULL, 10)
                                                                        : 0;
}

/* The port if it is free, or for 0 any that is; else 0. */
static unsigned try_port(unsigned port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t len = sizeof address;
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
              bind(fd, (struct sockaddr *)&address, len) == 0 &&
              getsockname(fd, (struct sockaddr *)&address, &len) == 0;
    return ok ? ntohs(address.sin_port) : 0;
}

static void wake(void *context)
{
    *(bool *)context = true;
    uv_stop(uv_default_loop());
}

static void rest(uint64_t milliseconds)
{
    bool over = false;
    struct timer *timer = timer_new(uv_default_loop(), wake, &over);
    timer_start(timer, milliseconds);
    while (!over)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    timer_free(timer);
}

static bool order_forward(const struct tunnel *tunnel, const char *order, unsigned far_port,
                          struct err *err)
{
    AUTO_FREE char *forward = xasprintf("127.0.0.1:%u:127.0.0.1:%u", tunnel->local_port, far_port);
    return ssh_control(tunnel->control, order, forward, err);
}

static void hang_up(struct tunnel *tunnel)
{
    struct err already_gone;
    if (tunnel->shared && tunnel->open_to)
        order_forward(tunnel, "cancel", tunnel->open_to, &already_gone);
    link_close(tunnel->link);
    tunnel->link = NULL;
    tunnel->open_to = 0;
    mem_free_at(&tunnel->control);
}

static bool dial_through(struct tunnel *tunnel, char *control, bool shared, struct err *err)
{
    bool refused = false;
    hang_up(tunnel);
    tunnel->control = control;
    tunnel->shared = shared;
    struct dial_options options = {&tunnel->machine, .control_path = shared ? NULL : control,
                                   .refused = &refused};
    tunnel->link = dial_wait(uv_default_loop(), tunnel->paths, options, err);
    if (refused && !shared)
        tunnel->next_login_ms = clock_boot_ms() + DIAL_REFUSED_MS;
    return tunnel->link != NULL;
}

/*
 * The user's shared connection needs no login, which may take a password. It may hang, though.
 * Our own socket is named through /proc, since the run folder's path may be too long for one.
 */
static bool dial(struct tunnel *tunnel, struct err *err)
{
    char *shared = ssh_shared_path(&tunnel->machine);
    if (shared && dial_through(tunnel, shared, true, err))
        return true;
    if (clock_boot_ms() < tunnel->next_login_ms)
        return fail(err, "%s refused the last login", tunnel->machine.name);
    char *own = xasprintf("/proc/%d/fd/%d/tunnel-%d-%u.sock", getpid(), tunnel->run_folder,
                          getpid(), tunnel->dials++);
    return dial_through(tunnel, own, false, err);
}

static json_object *call(struct tunnel *tunnel, json_object *request, struct err *err)
{
    link_set_timeout(tunnel->link, CALL_MS);
    return link_call(tunnel->link, request, err);
}

/* Sets far_port, to 0 if there is no such forward. */
static bool look(struct tunnel *tunnel, struct err *err)
{
    for (;;) {
        AUTO_JS json_object *reply = call(tunnel, link_request("get", tunnel->session), err);
        json_object *session = js_get(reply, "session");
        json_object *forwards = js_get(js_get(session, "network"), "forwards");
        tunnel->far_port = 0;
        js_each(forward, forwards)
            if (js_int(forward, "port", 0) == tunnel->port)
                tunnel->far_port = (uint16_t)js_int(forward, "host_port", 0);
        if (tunnel->far_port || strcmp(js_str(session, "state", ""), "starting") != 0)
            return reply != NULL;
        rest(LOOK_MS);
    }
}

static bool ask_for_forward(struct tunnel *tunnel, struct err *err)
{
    AUTO_FREE char *port = xasprintf("%u", tunnel->port);
    json_object *request = link_request("network", tunnel->session);
    js_set_str(request, "forward", port);
    AUTO_JS json_object *reply = call(tunnel, request, err);
    return reply && look(tunnel, err) &&
           (tunnel->far_port || fail(err, "%s did not offer that port", tunnel->machine.name));
}

static bool listen_here(struct tunnel *tunnel, struct err *err)
{
    if (!try_port(tunnel->local_port))
        return fail(err, "port %u of this machine is taken, or not yours to use",
                    tunnel->local_port);
    if (!order_forward(tunnel, "forward", tunnel->far_port, err))
        return fail_wrap(err, "ssh did not open port %u", tunnel->local_port);
    tunnel->open_to = tunnel->far_port;
    return true;
}

static bool is_wanted(const struct tunnel *tunnel)
{
    struct stat info;
    return fstat(tunnel->record, &info) == 0 && info.st_nlink > 0;
}

/* False when nothing is left to keep. A server that has just started takes a while to tell. */
static bool tend(struct tunnel *tunnel, bool *is_away)
{
    struct err err;
    if (!tunnel->link)
        tunnel->patience = LOOKS_AFTER_LOSS;
    bool found = (tunnel->link || dial(tunnel, &err)) && look(tunnel, &err);
    *is_away = !tunnel->link || !link_alive(tunnel->link);
    if (*is_away)
        return true;
    if (!tunnel->far_port)
        return found && tunnel->patience-- > 0;
    tunnel->patience = 1;
    *is_away =
        tunnel->far_port != tunnel->open_to && (tunnel->open_to || !listen_here(tunnel, &err));
    return true;
}

/* Until the forward goes, the run folder is deleted, or the host has been away for an hour. */
static void keep(struct tunnel *tunnel)
{
    bool is_away = false;
    for (uint64_t away = 0; away < GIVE_UP_MS && is_wanted(tunnel) && tend(tunnel, &is_away);) {
        uint64_t pause = is_away ? zmin(LOOK_MS + away, RETRY_MAX_MS) : LOOK_MS;
        away = is_away ? away + pause : 0;
        if (is_away)
            hang_up(tunnel);
        rest(pause);
    }
}

/* Takes the record, unless another process keeps this tunnel. One that is coming or going is
 * awaited. */
static bool claim(struct tunnel *tunnel, struct err *err)
{
    for (; look(tunnel, err); rest(LOOK_MS)) {
        tunnel->local_port =
            tunnel_local_port(tunnel->paths, &tunnel->machine, tunnel->session, tunnel->port);
        if (tunnel->local_port && tunnel->far_port)
            return true;
        tunnel->record = open(tunnel->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (tunnel->record < 0)
            return fail_errno(err, "cannot write %s", tunnel->path);
        if (fcntl(tunnel->record, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
            is_wanted(tunnel))
            return ftruncate(tunnel->record, 0) == 0 ||
                   fail_errno(err, "cannot write %s", tunnel->path);
        fd_close(&tunnel->record);
    }
    return false;
}

static bool establish(struct tunnel *tunnel, unsigned asked, struct err *err)
{
    if (!paths_prepare(tunnel->paths, err))
        return false;
    tunnel->run_folder = open(tunnel->paths->run, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (tunnel->run_folder < 0)
        return fail_errno(err, "cannot open %s", tunnel->paths->run);
    if (!dial(tunnel, err) || !claim(tunnel, err))
        return false;
    if (tunnel->record < 0)
        return !asked || asked == tunnel->local_port ||
               fail(err, "that port is already at 127.0.0.1:%u; unforward it first",
                    tunnel->local_port);
    if (asked && !try_port(asked))
        return fail(err, "port %u of this machine is taken, or not yours to use", asked);
    tunnel->local_port = asked ? asked : try_port(tunnel->port) ? tunnel->port : try_port(0);
    return (tunnel->far_port || ask_for_forward(tunnel, err)) && listen_here(tunnel, err) &&
           (dprintf(tunnel->record, "%u\n", tunnel->local_port) > 0 ||
            fail_errno(err, "cannot write %s", tunnel->path));
}

/* Says "+" and where the port is, or "-" and why it is not. */
static void serve(struct tunnel *tunnel, unsigned asked, int report)
{
    struct err err;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < 3; fd++)
        dup2(nothing, fd);
    bool ok = establish(tunnel, asked, &err);
    if (ok)
        dprintf(report, "+127.0.0.1:%u -> %u", tunnel->local_port, tunnel->port);
    else
        dprintf(report, "-%s", err.text);
    close(report);
    if (ok && tunnel->record >= 0)
        keep(tunnel);
    /* ssh cannot remove its socket once our part of /proc has gone. */
    if (tunnel->control && !tunnel->shared)
        unlink(tunnel->control);
    hang_up(tunnel);
    if (is_wanted(tunnel))
        unlink(tunnel->path);
}

bool tunnel_run(const struct paths *paths, char *const *words, struct err *err)
{
    static struct tunnel tunnel = {.record = -1};
    AUTO_BUF struct buf said = {0};
    unsigned asked;
    int report[2];
    if (!words[0] || !words[1] || !words[2])
        return fail_usage(err, "this is how abx-tui calls itself");
    tunnel.paths = paths;
    tunnel.session = strtoul(words[1], NULL, 10);
    if (!reach_parse_forward(words[2], &tunnel.port, &asked, err) ||
        !machine_find(paths, words[0], &tunnel.machine, err))
        return false;
    tunnel.path = record_path(paths, &tunnel.machine, tunnel.session, tunnel.port);
    pid_t keeper = pipe2(report, O_CLOEXEC) < 0 ? -1 : fork();
    if (keeper < 0)
        return fail_errno(err, "cannot start a process");
    close(report[keeper != 0]);
    if (keeper == 0) {
        setsid();
        signal(SIGPIPE, SIG_IGN);
        serve(&tunnel, asked, report[1]);
        return true;
    }
    fd_read_all(report[0], 2 * sizeof err->text, &said);
    if (*buf_str(&said) == '+')
        return puts(said.data + 1) >= 0 || fail_errno(err, "cannot write the output");
    return fail(err, "cannot forward %s: %s", words[2], said.len ? said.data + 1 : "it was ended");
}
