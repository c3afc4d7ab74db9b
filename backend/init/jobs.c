#include "backend/init/jobs.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/init/confine.h"
#include "backend/init/nesting.h"
#include "backend/init/protect_link.h"
#include "backend/proto/wire.h"

/* Reports are few and tiny, so a full socket means a stuck server, which may miss one. */
static void report(struct job *job, enum init_type type, const void *payload, size_t len,
                   size_t fd_count)
{
    AUTO_BUF struct buf frame = {0};
    wire_write(&frame, type, payload, zmin(len, INIT_REPORT_MAX));
    if (job->socket >= 0)
        sock_send(job->socket, frame.data, frame.len, job->process.fds, fd_count);
}

static void report_failure(struct job *job, const char *why)
{
    report(job, INIT_FAILED, why, strlen(why), 0);
}

static void report_state(struct jobs *jobs, struct job *job)
{
    if (job->exited && job->first)
        denials_finish(&jobs->blocker.denials, job->socket);
    if (job->exited)
        report(job, INIT_EXITED, &job->exit_code, 1, 0);
    else if (job->stopped)
        report(job, INIT_STOPPED, NULL, 0, 0);
}

static void report_start(struct jobs *jobs, struct job *job)
{
    uint8_t facts[] = {INIT_VERSION, jobs->blocker.on, jobs->landlock};
    size_t pipes = job->process.fds[0] >= 0 ? 3 : 0; /* only the first server gets them */
    report(job, INIT_STARTED, facts, sizeof facts, job->pipes ? pipes : 2);
    report_state(jobs, job);
    if (job->first)
        asks_repeat(&jobs->blocker.asks);
}

static void signal_job(struct job *job, int number)
{
    if (job->process.pid == 0 || job->exited)
        return;
    kill(-job->process.pid, number);
    if (number == SIGCONT)
        job->stopped = false;
}

static void release(struct jobs *jobs, struct job *job)
{
    job->released = true;
    if (job->first) {
        jobs->quitting = true;
        return;
    }
    signal_job(job, SIGHUP);
    signal_job(job, SIGTERM);
    signal_job(job, SIGCONT);
    fd_close(&job->socket);
    if (job->process.pid && !job->exited)
        alarm(INIT_GRACE_MS / 1000);
}

static void inherit(struct jobs *jobs, struct init_spawn *request)
{
    if (request->first) {
        /* Ours is the image's environment, or empty on the host. */
        strv_extend(&jobs->env, (const char *const *)environ);
        for (size_t i = 0; i < request->env.len; i++)
            strv_putenv(&jobs->env, request->env.items[i]);
        jobs->cwd = xstrdup(request->cwd);
        jobs->umask = request->umask;
        strv_free(&request->env);
    }
    struct strv own = request->env;
    request->env = (struct strv){0};
    strv_append(&request->env, &jobs->env);
    for (size_t i = 0; i < own.len; i++)
        strv_putenv(&request->env, own.items[i]);
    strv_free(&own);
    free(request->cwd);
    request->cwd = xstrdup(jobs->cwd);
    request->umask = jobs->umask;
}

static bool open_bridge(struct jobs *jobs, unsigned port, struct err *err)
{
    if (port && !bridge_open(&jobs->bridge, port, err))
        return false;
    for (const struct job *job = jobs->list; job; job = job->next)
        if (job->bridges)
            bridge_hand_over(&jobs->bridge, job->socket);
    return true;
}

static void join_bridge(struct jobs *jobs, struct job *job)
{
    job->bridges = true;
    bridge_hand_over(&jobs->bridge, job->socket);
}

static void spawn(struct jobs *jobs, struct job *job, struct reader *in)
{
    CLEANUP(init_spawn_free) struct init_spawn request = {0};
    struct err err;
    if (!init_spawn_read(in, &request) || request.first != !jobs->first || jobs->quitting) {
        report_failure(job, "the sandbox is not running");
        return;
    }
    if (request.version < INIT_SHARES_RING && !request.pipes) {
        report_failure(job, "abx-tui has been upgraded; run \"abx-tui server restart\"");
        return;
    }
    job->tag = request.tag;
    job->first = request.first;
    job->pipes = request.pipes;
    if (job->first)
        jobs->first = job;
    inherit(jobs, &request);
    if (job->first)
        jobs->landlock = confine_writes(&request.writable);
    if ((job->first && request.writable.len > 0 && !nesting_forbid(&err)) ||
        (job->first && !open_bridge(jobs, request.proxy_port, &err)) ||
        (job->first && !blocker_start(&jobs->blocker, &request, &err)) ||
        !spawn_process(&request, &jobs->blocker, &job->process, &err)) {
        job->process.pid = 0;
        report_failure(job, err.text);
        release(jobs, job);
        return;
    }
    if (!job->pipes)
        relief_start(&job->relief, job->process.fds[0], job->process.fds[1]);
    report_start(jobs, job);
    /* Our copies would keep either end from seeing the other close. */
    if (job->pipes)
        spawned_close(&job->process);
}

static void adopt(struct jobs *jobs, struct job *caller, uint32_t tag)
{
    for (struct job *job = jobs->list; job; job = job->next) {
        if (job->tag != tag || job->process.pid == 0 || job->released)
            continue;
        fd_close(&job->socket);
        job->socket = fd_take(&caller->socket);
        /* What the caller sent after its request is for this job. */
        buf_free(&job->in);
        job->in = caller->in;
        caller->in = (struct buf){0};
        relief_server_came(&job->relief);
        report_start(jobs, job);
        job_serve(jobs, job);
        return;
    }
    report_failure(caller, "the process is gone");
}

static void change_rules(struct jobs *jobs, struct reader *in)
{
    AUTO_STRV struct strv rules = {0};
    struct err ignored; /* the server has checked them */
    if (init_rules_read(in, &rules))
        blocker_set_rules(&jobs->blocker, &rules, &ignored);
}

static void take_answer(struct jobs *jobs, struct reader *in)
{
    uint32_t id = reader_u32(in);
    blocker_answer(&jobs->blocker, id, reader_u8(in));
}

static void make_line(struct jobs *jobs, struct job *job)
{
    line_make(&jobs->line, job->socket);
    fd_close(&job->socket);
}

static void hang_up(struct jobs *jobs, struct job *job)
{
    fd_close(&job->socket);
    buf_free(&job->in);
    /* Its pipes lead to a client, and the next server finds out whether that is still there. */
    if (job->pipes && job->first)
        return;
    if (job->pipes)
        release(jobs, job);
    else if (job->process.pid)
        relief_server_went(&job->relief);
    else if (!jobs->first)
        jobs->quitting = true;
}

/* False when no whole request is there. */
static bool obey(struct jobs *jobs, struct job *job)
{
    struct reader in = reader_of(job->in.data, job->in.len), payload;
    uint8_t type;
    enum wire_status status = wire_read(&in, INIT_REQUEST_MAX, &type, &payload);
    if (status == WIRE_TOO_LONG)
        hang_up(jobs, job);
    if (status != WIRE_FRAME)
        return false;
    struct buf frame = job->in; /* `payload` points into it */
    job->in = (struct buf){0};
    buf_add(&job->in, in.at, in.left);

    bool fresh = job->process.pid == 0 && !job->released;
    if (type == INIT_SPAWN && fresh)
        spawn(jobs, job, &payload);
    else if (type == INIT_ADOPT && fresh)
        adopt(jobs, job, reader_u32(&payload));
    else if (type == INIT_SIGNAL)
        signal_job(job, reader_u8(&payload));
    else if (type == INIT_RULES)
        change_rules(jobs, &payload);
    else if (type == INIT_ANSWER)
        take_answer(jobs, &payload);
    else if (type == INIT_LINE && fresh)
        make_line(jobs, job);
    else if (type == INIT_BRIDGE && fresh)
        join_bridge(jobs, job);
    else if (type == INIT_DIAL && job->bridges)
        bridge_dial(job->socket, &payload);
    else if (type == INIT_RELEASE)
        release(jobs, job);
    else if (fresh && (job->protects |= type == INIT_PROTECT))
        protect_link_obey(&jobs->blocker.files, job->socket, type, &payload);
    buf_free(&frame);
    return true;
}

void job_serve(struct jobs *jobs, struct job *job)
{
    enum {
        CHUNK = 4096
    };
    if (job->socket < 0)
        return;
    /* All that is there, so that a dead server's request to start comes before the next one's. */
    ssize_t n;
    do {
        int fds[SOCK_FDS_MAX];
        size_t count = 0;
        n = sock_receive(job->socket, buf_room(&job->in, CHUNK), CHUNK, fds, &count);
        while (count > 0)
            protect_link_keep(job->protects, fds[--count]);
        job->in.len += n > 0 ? n : 0;
    } while (n == CHUNK && job->in.len <= INIT_REQUEST_MAX);
    bool ended = n == 0 || (n < 0 && errno != EAGAIN);
    while (job->socket >= 0 && obey(jobs, job))
        continue;
    if (ended && job->socket >= 0)
        hang_up(jobs, job);
}

void job_read_pty(struct job *job)
{
    if (relief_read(&job->relief))
        report(job, INIT_READ_AHEAD, NULL, 0, 0);
}

void jobs_stirred(struct jobs *jobs, int64_t now_ms)
{
    for (struct job *job = jobs->list; job; job = job->next)
        relief_stirred(&job->relief, now_ms);
}

void jobs_accept(struct jobs *jobs, int listener)
{
    struct job job = {.next = jobs->list,
                      .socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC),
                      .process.fds = {-1, -1, -1}};
    if (job.socket < 0)
        return;
    if (jobs->count == JOBS_MAX) {
        report_failure(&job, "the sandbox already runs 256 commands, which is the limit");
        close(job.socket);
        return;
    }
    jobs->list = memcpy(xmalloc(sizeof job), &job, sizeof job);
    jobs->count++;
}

void jobs_reaped(struct jobs *jobs, pid_t pid, int status)
{
    for (struct job *job = jobs->list; job; job = job->next) {
        if (job->process.pid != pid || job->exited)
            continue;
        job->stopped = WIFSTOPPED(status);
        job->exited = !job->stopped;
        job->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        report_state(jobs, job);
    }
}

static int report_due(struct jobs *jobs, int64_t now_ms)
{
    if (!jobs->blocker.on || jobs->first->process.pid == 0)
        return -1;
    struct blocker *blocker = &jobs->blocker;
    int denials = denials_send(&blocker->denials, jobs->first->socket, now_ms);
    int asks = asks_send(&blocker->asks, blocker->listener, jobs->first->socket, now_ms);
    return denials >= 0 ? denials : asks;
}

int jobs_tick(struct jobs *jobs, int64_t now_ms)
{
    int wait = report_due(jobs, now_ms);
    for (struct job *job = jobs->list; job; job = job->next) {
        bool tell = false;
        int own = relief_tick(&job->relief, now_ms, &tell);
        if (tell)
            report(job, INIT_READ_AHEAD, NULL, 0, 0);
        if (wait < 0 || (own >= 0 && own < wait))
            wait = own;
    }
    return wait;
}

void jobs_kill_released(struct jobs *jobs)
{
    for (struct job *job = jobs->list; job; job = job->next)
        if (job->released && !job->first)
            signal_job(job, SIGKILL);
}

void jobs_sweep(struct jobs *jobs)
{
    for (struct job **link = &jobs->list; *link;) {
        struct job *job = *link;
        if (job->first || job->socket >= 0 ||
            (job->process.pid && !(job->released && job->exited))) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        jobs->count--;
        spawned_close(&job->process);
        relief_free(&job->relief);
        buf_free(&job->in);
        free(job);
    }
}
