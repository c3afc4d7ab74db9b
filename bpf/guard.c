/*
 * abx-guard: the only code that runs as root. It puts block rules on one container of its caller,
 * and ends with that container. It takes no path, program or process id: only two sockets, and
 * rules. Nothing that is inside the sandbox can send it anything.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/init/denials.h"
#include "backend/proto/init.h"
#include "backend/proto/wire.h"
#include "backend/rules/guard.h"
#include "bpf/program.h"

enum {
    REQUEST_MS = 30000,
    BATCH = 256 /* denials between two looks at the server, so that a flood cannot hide an edit */
};

struct guard {
    uid_t caller;
    gid_t group;
    int server, listener, line;
    struct buf in;
    struct cgroup cgroup;
    struct program program;
    struct ring_buffer *ring;
    struct denials denials;
    uint64_t lost; /* in the kernel, when we last looked */
    unsigned batch;
    bool attached; /* the first rules are in force, and abx-init has the links */
};

static bool say(int socket, enum guard_type type, const struct buf *payload, const int *fds)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, payload ? payload->data : NULL, payload ? payload->len : 0);
    return sock_send(socket, frame.data, frame.len, fds, fds ? PROGRAM_LINKS : 0) > 0;
}

/* Reads what the server has sent. False at the end. */
static bool hear(struct guard *guard, int fds[SOCK_FDS_MAX], size_t *count)
{
    enum {
        CHUNK = 4096
    };
    ssize_t n = sock_receive(guard->server, buf_room(&guard->in, CHUNK), CHUNK, fds, count);
    guard->in.len += n > 0 ? n : 0;
    return n > 0 || (n < 0 && errno == EAGAIN);
}

/* Takes every whole frame. */
static bool obey(struct guard *guard, struct err *err)
{
    struct reader in = reader_of(guard->in.data, guard->in.len), payload;
    enum wire_status status;
    for (uint8_t type; (status = wire_read(&in, GUARD_FRAME_MAX, &type, &payload)) == WIRE_FRAME;) {
        AUTO_STRV struct strv rules = {0};
        if (type != GUARD_RULES)
            continue;
        if (!init_rules_read(&payload, &rules))
            return fail(err, "the list of rules is damaged");
        if (!program_set_rules(&guard->program, &guard->cgroup, &rules, err))
            return false;
        /* Before the server hears of it, which from then on counts on rules that outlive us. */
        if (!guard->attached && !say(guard->line, GUARD_KEEP, NULL, guard->program.links))
            return fail_errno(err, "cannot give abx-init the program's links");
        guard->attached = true;
        if (!say(guard->server, GUARD_APPLIED, NULL, NULL))
            return fail(err, "the server has gone");
    }
    buf_drop(&guard->in, guard->in.len - in.left);
    return status == WIRE_MORE || fail(err, "the request is too long");
}

static bool await(struct guard *guard, int fds[SOCK_FDS_MAX], size_t *count, struct err *err)
{
    struct pollfd ready = {.fd = guard->server, .events = POLLIN};
    return (poll(&ready, 1, REQUEST_MS) > 0 && hear(guard, fds, count)) ||
           fail(err, "the request is incomplete");
}

static bool is_unix_socket(int fd, int type, int listens)
{
    const int options[][2] = {{SO_DOMAIN, AF_UNIX}, {SO_TYPE, type}, {SO_ACCEPTCONN, listens}};
    for (size_t i = 0; i < COUNT(options); i++) {
        int value = -1;
        getsockopt(fd, SOL_SOCKET, options[i][0], &value, &(socklen_t){sizeof value});
        if (value != options[i][1])
            return false;
    }
    return fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
}

static bool take_sockets(struct guard *guard, struct err *err)
{
    AUTO_BUF struct buf hello = {0};
    int fds[SOCK_FDS_MAX];
    size_t count = 0;
    buf_u8(&hello, GUARD_VERSION);
    if (!is_unix_socket(guard->server, SOCK_STREAM, 0) ||
        !say(guard->server, GUARD_HELLO, &hello, NULL))
        return fail_usage(err, "only abx-tui starts this program, and sudo must not log its input");
    if (!await(guard, fds, &count, err))
        return false;
    if (count != 2 || !is_unix_socket(fds[0], SOCK_STREAM, 1) ||
        !is_unix_socket(fds[1], SOCK_SEQPACKET, 0))
        return fail(err, "the request lacks its two sockets");
    guard->listener = fds[0];
    guard->line = fds[1];
    shutdown(guard->line, SHUT_RD);
    return true;
}

/*
 * Root with no capabilities still owns /etc, so it becomes its caller before it reads a rule.
 * Having CAP_BPF, which a map may take, and being undumpable each keep the caller from tracing it.
 */
static bool drop_privileges(const struct guard *guard, struct err *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    sets[CAP_TO_INDEX(CAP_BPF)].effective = CAP_TO_MASK(CAP_BPF);
    sets[CAP_TO_INDEX(CAP_BPF)].permitted = CAP_TO_MASK(CAP_BPF);
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_KEEPCAPS, 1) == 0 &&
            setgroups(0, NULL) == 0 && setresgid(guard->group, guard->group, guard->group) == 0 &&
            setresuid(guard->caller, guard->caller, guard->caller) == 0 &&
            syscall(SYS_capset, &header, sets) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) ||
           fail_errno(err, "cannot drop its privileges");
}

static int on_denial(void *context, void *record, size_t size)
{
    struct guard *guard = context;
    const struct lsm_denial *denial = record;
    AUTO_FREE char *rule = xstrndup(denial->rule, strnlen(denial->rule, LSM_TEXT_SIZE - 1));
    AUTO_BUF struct buf tell = {0}, line = {0};
    AUTO_STRV struct strv words = {0};
    (void)size;
    buf_varint(&tell, denial->stderr_inode);
    buf_varint(&tell, denial->stderr_mode);
    buf_u8(&tell, denial->too_long);
    buf_blob(&tell, rule, strlen(rule));
    say(guard->line, GUARD_TELL, &tell, NULL);

    size_t end = zmin(denial->command_len, sizeof denial->command);
    for (size_t len, at = 0; at < end; at += len + 1) {
        len = strnlen(denial->command + at, end - at);
        strv_take(&words, xstrndup(denial->command + at, len));
    }
    strv_quote(&words, &line);
    denials_add(&guard->denials, rule,
                *rule ? buf_str(&line) : "(a command that cannot be inspected)");
    return ++guard->batch % BATCH ? 0 : -EINTR;
}

/* Lets sudo return, so that only this process stays. */
static bool leave_parent(struct err *err)
{
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot fork");
    if (pid > 0)
        _exit(0);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    return setsid() >= 0 && chdir("/") == 0;
}

static bool start(struct guard *guard, struct err *err)
{
    if (!take_sockets(guard, err) ||
        !cgroup_of_peer(guard->line, guard->caller, &guard->cgroup, err) ||
        !program_load(&guard->program, err) ||
        !program_set_level(&guard->program, guard->cgroup.level, err))
        return false;
    guard->ring = ring_buffer__new(guard->program.denials, on_denial, guard, NULL);
    if (!guard->ring)
        return fail_errno(err, "cannot read the ring buffer");
    if (!drop_privileges(guard, err))
        return false;
    while (obey(guard, err)) {
        if (guard->attached)
            return leave_parent(err);
        if (!await(guard, NULL, &(size_t){SOCK_FDS_MAX}, err))
            break;
    }
    return false;
}

static void change_server(struct guard *guard, int socket)
{
    fd_close(&guard->server);
    buf_free(&guard->in);
    guard->server = socket;
}

static void accept_server(struct guard *guard)
{
    struct ucred peer;
    AUTO_CLOSE int socket = accept4(guard->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == guard->caller)
        change_server(guard, fd_take(&socket));
}

static void collect_denials(struct guard *guard)
{
    ring_buffer__consume(guard->ring);
    uint64_t lost = program_lost(&guard->program);
    if (lost > guard->lost)
        denials_lose(&guard->denials, lost - guard->lost);
    guard->lost = lost;
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void serve(struct guard *guard)
{
    for (struct err ignored;;) {
        struct pollfd fds[] = {{.fd = guard->server, .events = POLLIN},
                               {.fd = guard->listener, .events = POLLIN},
                               {.fd = guard->program.denials, .events = POLLIN},
                               {.fd = guard->cgroup.events, .events = POLLPRI}};
        poll(fds, COUNT(fds), denials_send(&guard->denials, guard->server, now_ms()));
        if (fds[0].revents &&
            !(hear(guard, NULL, &(size_t){SOCK_FDS_MAX}) && obey(guard, &ignored)))
            change_server(guard, -1);
        if (fds[1].revents & POLLHUP)
            fd_close(&guard->listener);
        else if (fds[1].revents)
            accept_server(guard);
        if (fds[2].revents)
            collect_denials(guard);
        if (fds[3].revents && !cgroup_is_populated(&guard->cgroup))
            break;
    }
    collect_denials(guard);
    denials_finish(&guard->denials, guard->server);
    say(guard->server, GUARD_DONE, NULL, NULL);
}

/* sudo sets these itself, and lets only those choose them who may run anything. Else it is root. */
static id_t callers_id(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (id_t)strtoul(text, NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    static struct guard guard = {.server = STDIN_FILENO};
    struct err err = {0};
    bool trial = argc == 2 && strcmp(argv[1], "--trial") == 0;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    guard.caller = callers_id("SUDO_UID");
    guard.group = callers_id("SUDO_GID");
    bool ok = argc > 1 && !trial ? fail_usage(&err, "its only option is --trial")
              : getuid() != 0    ? fail(&err, "it must run as root")
              : trial            ? program_load(&guard.program, &err)
                                 : start(&guard, &err);
    if (!ok) {
        fprintf(stderr, "abx-guard: %s\n", err.text);
        return err.usage ? 2 : 1;
    }
    if (!trial)
        serve(&guard);
    return 0;
}
