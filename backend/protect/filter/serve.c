/*
 * Each request stays in the state file until it is answered. So a filter that replaces a dead one
 * answers what that one had taken, and the sandbox only waits a moment.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/protect/filter/confine.h"
#include "backend/protect/filter/content.h"
#include "backend/protect/filter/request.h"

enum {
    FILTER_STATE_VERSION = 1,
    WAITING_MAX = 64,
    SMALL_REQUEST = PATH_MAX + 512,
    TRIES_MAX = 3, /* for a request that is in hand whenever the filter dies */
    PAGE = 1 << 16,
    DESCRIPTORS = 1 << 14,
    SPARE_DESCRIPTORS = 64
};

struct progress {
    uint64_t finished; /* the kernel's number of the last request that needs nothing more */
    int64_t append_at;
    uint32_t tries;
};

union request {
    struct fuse_in_header header;
    char bytes[SMALL_REQUEST];
};

struct state {
    uint32_t version;
    union request greeting; /* libfuse has to see it before any other */
    struct {
        struct progress progress;
        union request request;
    } waiting[WAITING_MAX];
    struct progress progress;
    union {
        struct fuse_in_header header;
        char bytes[FILTER_WRITE_MAX + 2 * PATH_MAX];
    } request;
};

/* A request that waits for the monitor. With `reply` it is done, and only its result waits. */
struct waiter {
    bool asked, repeated;
    fuse_req_t reply;
    int error;
    ssize_t written;
};

static struct server {
    struct filter_setup *setup;
    struct fuse_session *session;
    struct state *state;
    struct waiter waiters[WAITING_MAX];
    /* Of the request in hand. */
    const struct fuse_in_header *header;
    int slot; /* its place among those that wait, or -1 */
    bool has_answer;
    int answer;
    uint32_t last_refused;
} server;

static bool is_pending(const struct fuse_in_header *header, const struct progress *progress)
{
    return header->len >= sizeof *header && header->unique != progress->finished;
}

static bool find_slot(void)
{
    struct state *state = server.state;
    for (int i = 0; i < WAITING_MAX && server.slot < 0 && server.header->len <= SMALL_REQUEST;
         i++) {
        if (is_pending(&state->waiting[i].request.header, &state->waiting[i].progress))
            continue;
        state->waiting[i].progress = (struct progress){server.header->unique, -1, 0};
        memcpy(&state->waiting[i].request, server.header, server.header->len);
        state->waiting[i].progress = state->progress;
        server.slot = i;
    }
    return server.slot >= 0;
}

static bool send_and_wait(const struct message *message)
{
    struct message numbered = *message;
    if (!find_slot())
        return false;
    numbered.slot = server.slot;
    server.waiters[server.slot] = (struct waiter){.repeated = server.setup->fs.repeated};
    return server.waiters[server.slot].asked =
               message_send(server.setup->monitor, &numbered, MSG_DONTWAIT);
}

static int ask(struct fs *fs, const struct message *message)
{
    struct message own = *message;
    (void)fs;
    own.pid = server.header->pid;
    return server.has_answer ? server.answer : send_and_wait(&own) ? FS_WAITING : EBUSY;
}

static void reply(fuse_req_t request, int error, ssize_t written)
{
    if (error || written < 0)
        fuse_reply_err(request, error);
    else
        fuse_reply_write(request, written);
}

bool request_is_settled(fuse_req_t request, int error, ssize_t written)
{
    struct fs *fs = &server.setup->fs;
    bool reports = fs->has_report;
    fs->has_report = false;
    if (error == FS_WAITING) {
        fuse_reply_none(request);
        return true;
    }
    /* "rm -r" would be told once for each file. */
    if (reports && fs->report.type == MESSAGE_REFUSED) {
        reports = error && server.last_refused != server.header->pid;
        fs->report.pid = server.last_refused = server.header->pid;
    }
    if (reports && send_and_wait(&fs->report)) {
        server.waiters[server.slot] = (struct waiter){true, false, request, error, written};
        return true;
    }
    if (error)
        reply(request, error, written);
    return error != 0;
}

static void handle(struct fuse_in_header *header, struct progress *progress, int slot,
                   bool repeated)
{
    struct fs *fs = &server.setup->fs;
    server.header = header;
    server.slot = slot;
    fs->repeated = repeated;
    fs->append_at = &progress->append_at;
    fs->changed = false;
    fuse_session_process_buf(server.session,
                             &(struct fuse_buf){.size = header->len, .mem = header});
    server.has_answer = false;
    if (server.slot >= 0 && !server.waiters[server.slot].asked)
        server.state->waiting[server.slot].progress.finished = header->unique;
    if (slot < 0)
        progress->finished = header->unique;
    if (fs->changed)
        message_send(server.setup->monitor, &(struct message){.type = MESSAGE_CHANGED},
                     MSG_DONTWAIT);
}

static void take_answer(const struct message *message)
{
    if (message->slot >= WAITING_MAX || !server.waiters[message->slot].asked)
        return;
    struct waiter waiter = server.waiters[message->slot];
    struct fuse_in_header *header = &server.state->waiting[message->slot].request.header;
    struct progress *progress = &server.state->waiting[message->slot].progress;
    server.waiters[message->slot] = (struct waiter){0};
    server.setup->fs.reports_head = message->mode;
    if (waiter.reply) {
        reply(waiter.reply, waiter.error, waiter.written);
        progress->finished = header->unique;
        return;
    }
    server.has_answer = true;
    server.answer = (int)message->number;
    handle(header, progress, (int)message->slot, waiter.repeated);
}

/* False once the monitor has gone. */
static bool hear_monitor(void)
{
    for (struct message message; message_receive(server.setup->monitor, &message);) {
        if (message.type == MESSAGE_VIEW)
            fs_add_view(&server.setup->fs, message.number, message.path, message.other);
        else
            take_answer(&message);
        message_free(&message);
    }
    return errno == EAGAIN;
}

/* False once the mount has gone. */
static bool hear_kernel(void)
{
    struct state *state = server.state;
    struct fuse_in_header *header = &state->request.header;
    state->progress.append_at = -1;
    state->progress.tries = 0;
    ssize_t len = read(server.setup->fuse, &state->request, sizeof state->request);
    if (len < (ssize_t)sizeof *header)
        return errno == EAGAIN || errno == EINTR || errno == ENOENT;
    if (header->opcode == FUSE_INIT)
        memcpy(&state->greeting, header, zmin(len, sizeof state->greeting));
    /* Twice would free a node that is in use, and never only keeps one. */
    if (header->opcode == FUSE_FORGET || header->opcode == FUSE_BATCH_FORGET)
        state->progress.finished = header->unique;
    /* The monitor names a view just before it has it mounted. */
    if (header->opcode == FUSE_LOOKUP && header->nodeid == NODE_ROOT)
        hear_monitor();
    handle(header, &state->progress, -1, false);
    return true;
}

static void repeat(struct fuse_in_header *header, struct progress *progress, int slot)
{
    struct fuse_out_header failure = {sizeof failure, -EIO, header->unique};
    if (!is_pending(header, progress))
        return;
    if (progress->tries++ < TRIES_MAX) {
        handle(header, progress, slot, true);
        return;
    }
    fd_write_all(server.setup->fuse, &failure, sizeof failure);
    progress->finished = header->unique;
}

static void go_on_from_predecessor(void)
{
    struct state *state = server.state;
    if (state->greeting.header.len > 0)
        handle(&state->greeting.header, &(struct progress){0}, -1, true);
    for (int i = 0; i < WAITING_MAX; i++) {
        struct fuse_in_header *header = &state->waiting[i].request.header;
        if (is_pending(header, &state->waiting[i].progress) &&
            header->unique == state->request.header.unique)
            state->progress.finished = header->unique;
        repeat(header, &state->waiting[i].progress, i);
    }
    if (state->request.header.opcode != FUSE_INIT)
        repeat(&state->request.header, &state->progress, -1);
}

static bool open_state(struct filter_setup *setup, struct err *err)
{
    const off_t size = (off_t)(sizeof(struct state) + PAGE - 1) / PAGE * PAGE;
    size_t descriptors = filter_raise_descriptors(DESCRIPTORS + SPARE_DESCRIPTORS);
    if ((errno = posix_fallocate(setup->state, 0, size)) != 0 ||
        (server.state = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, setup->state, 0)) ==
            MAP_FAILED)
        return fail_errno(err, "cannot keep its state");
    if (server.state->version && server.state->version != FILTER_STATE_VERSION)
        return fail(err, "its state is from another version of abx-tui");
    server.state->version = FILTER_STATE_VERSION;
    setup->fs.nodes =
        nodes_open(setup->state, size, descriptors - zmin(SPARE_DESCRIPTORS, descriptors / 2));
    return setup->fs.nodes || fail_errno(err, "cannot keep its state");
}

static bool open_session(struct filter_setup *setup, struct err *err)
{
    char name[] = "abx-gitfs", *arguments[] = {name, NULL}, device[32];
    struct fuse_args args = FUSE_ARGS_INIT(1, arguments);
    snprintf(device, sizeof device, "/dev/fd/%d", setup->fuse);
    server.session = fuse_session_new(&args, &filter_operations, sizeof filter_operations, setup);
    fuse_opt_free_args(&args);
    return (server.session && fuse_session_mount(server.session, device) == 0 &&
            fcntl(setup->fuse, F_SETFL, O_NONBLOCK) == 0) ||
           fail(err, "libfuse does not take the mount");
}

static void run(struct filter_setup *setup)
{
    struct pollfd fds[] = {{.fd = setup->monitor, .events = POLLIN},
                           {.fd = setup->fuse, .events = POLLIN}};
    go_on_from_predecessor();
    while ((poll(fds, COUNT(fds), -1) >= 0 || errno == EINTR) &&
           (!fds[0].revents || hear_monitor()) && (!fds[1].revents || hear_kernel()))
        continue;
}

int filter_serve(struct filter_setup *setup)
{
    struct err err;
    server.setup = setup;
    setup->fs.ask = ask;
    setup->fs.reports_head = true;
    umask(0);
    content_prepare();
    if (!open_state(setup, &err) || (setup->fuse >= 0 && !open_session(setup, &err)) ||
        !filter_confine(setup->writable, &err)) {
        fprintf(stderr, "abx-gitfs: %s\n", err.text);
        return 1;
    }
    if (setup->fuse >= 0)
        run(setup);
    else
        fs_remove_leftovers(&setup->fs);
    return 0;
}
