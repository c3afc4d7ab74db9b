/*
 * abx-init: PID 1 of a sandbox, or the parent of an unsandboxed session. It is static, so that it
 * runs in any image, and it wakes only when something happens.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/init/family.h"
#include "backend/init/jobs.h"
#include "backend/init/signing.h"

enum {
    FIRST_REQUEST_MS = 600000, /* time for three tries at a password */
    KILL_ROUND_MS = 20,
    KILL_ROUNDS = 100
};

struct init {
    struct jobs jobs;
    int signals;
    bool childless;
    bool terminated; /* asked to end from outside, so no server need collect the result */
};

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void reap(struct init *init)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0)
        jobs_reaped(&init->jobs, pid, status);
    init->childless = pid < 0 && errno == ECHILD;
}

static void forward(struct init *init, int number)
{
    const struct job *first = init->jobs.first;
    init->terminated |= number == SIGTERM;
    if (!first || first->exited || first->process.pid == 0)
        return;
    /* An interactive shell ignores SIGTERM, and would make "podman stop" wait for nothing. */
    if (number == SIGTERM && family_ignores(first->process.pid, SIGTERM))
        number = SIGHUP;
    kill(-first->process.pid, number);
    if (first->stopped)
        kill(-first->process.pid, SIGCONT);
}

static void take_signals(struct init *init)
{
    struct signalfd_siginfo info;
    while (read(init->signals, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD)
            reap(init);
        else if (number == SIGALRM && info.ssi_code == SI_KERNEL)
            jobs_kill_released(&init->jobs);
        else if (number == SIGIO)
            jobs_stirred(&init->jobs, now_ms());
        else if (number != SIGPIPE && number != SIGTTIN && number != SIGTTOU)
            forward(init, number);
    }
}

/* False when the time ran out. */
static bool turn(struct init *init, int timeout_ms)
{
    struct pollfd fds[2 * JOBS_MAX + 4] = {
        {.fd = init->signals, .events = POLLIN},
        {.fd = INIT_LISTEN_FD, .events = POLLIN},
        {.fd = blocker_fd(&init->jobs.blocker), .events = POLLIN},
        {.fd = line_fd(&init->jobs.line), .events = POLLIN}};
    nfds_t count = 4;
    for (const struct job *job = init->jobs.list; job; job = job->next) {
        fds[count++] = (struct pollfd){.fd = job->socket, .events = POLLIN};
        fds[count++] = (struct pollfd){.fd = relief_fd(&job->relief), .events = POLLIN};
    }
    if (poll(fds, count, timeout_ms) == 0)
        return false;
    /* First, since the caller that it tells of does not wait. */
    if (fds[3].revents)
        line_serve(&init->jobs.line);
    count = 4;
    for (struct job *job = init->jobs.list; job; job = job->next) {
        if (fds[count++].revents)
            job_serve(&init->jobs, job);
        if (fds[count++].revents)
            job_read_pty(job);
    }
    /* After the requests, so that new rules hold for an exec that came with them. */
    if (fds[2].revents & POLLIN)
        blocker_serve(&init->jobs.blocker);
    if (fds[0].revents)
        take_signals(init);
    if (fds[1].revents)
        jobs_accept(&init->jobs, INIT_LISTEN_FD);
    jobs_sweep(&init->jobs);
    return true;
}

static void end_everything(struct init *init)
{
    init->jobs.quitting = true;
    reap(init);
    if (init->childless)
        return;
    family_signal((const int[]){SIGHUP, SIGTERM, SIGCONT, 0});
    for (int64_t left, end = now_ms() + INIT_GRACE_MS;
         !init->childless && (left = end - now_ms()) > 0;)
        turn(init, (int)left);
    for (int round = 0; round < KILL_ROUNDS && !init->childless; round++) {
        family_signal((const int[]){SIGKILL, 0});
        turn(init, KILL_ROUND_MS);
    }
}

static int serve(void)
{
    static struct init init;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    init.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct jobs *jobs = &init.jobs;
    while (!jobs->quitting && !(init.terminated && (!jobs->first || jobs->first->exited)))
        if (!turn(&init, jobs->first ? jobs_tick(jobs, now_ms()) : FIRST_REQUEST_MS) &&
            !jobs->first)
            break;
    end_everything(&init);
    return jobs->first ? jobs->first->exit_code : 1;
}

/* Prints the limits that hold in here, under either version of cgroups. */
static int print_limits(void)
{
    static const char *const files[][2] = {
        {"memory", "memory.max"}, {"memory", "memory/memory.limit_in_bytes"},
        {"cpus", "cpu.max"},      {"cpus", "cpu/cpu.cfs_quota_us"},
        {"pids", "pids.max"},     {"pids", "pids/pids.max"}};
    for (size_t i = 0; i < COUNT(files); i++) {
        AUTO_FREE char *path = xasprintf("/sys/fs/cgroup/%s", files[i][1]);
        AUTO_BUF struct buf text = {0};
        struct err ignored;
        if (file_read(path, 256, &text, &ignored))
            printf("%s=%.*s\n", files[i][0], (int)strcspn(buf_str(&text), " \n"), buf_str(&text));
    }
    return 0;
}

/* Copies standard input to a new file, for images that have no tool to do it with. */
static int receive_file(const char *path)
{
    enum {
        FILE_MAX = 16 << 20
    };
    AUTO_BUF struct buf bytes = {0};
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd >= 0 && fd_read_all(STDIN_FILENO, FILE_MAX, &bytes) &&
        fd_write_all(fd, bytes.data, bytes.len))
        return 0;
    perror(path);
    if (fd >= 0)
        unlink(path);
    return 1;
}

static bool leave_parent(void)
{
    pid_t pid = fork();
    if (pid > 0)
        _exit(0);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; pid == 0 && fd < 3; fd++)
        dup2(null, fd);
    return pid == 0;
}

int main(int argc, char **argv)
{
    /* The agent has our user id. This keeps it out of our memory and our descriptors. */
    prctl(PR_SET_DUMPABLE, 0);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "--limits") == 0)
        return print_limits();
    if (strcmp(mode, "--receive") == 0 && argc == 3)
        return receive_file(argv[2]);
    if (signing_is_wanted(argv))
        return signing_main(argv);

    int listening = 0;
    getsockopt(INIT_LISTEN_FD, SOL_SOCKET, SO_ACCEPTCONN, &listening,
               &(socklen_t){sizeof listening});
    if (!listening) {
        fputs("abx-init: only abx-tui starts this program\n", stderr);
        return 2;
    }
    fcntl(INIT_LISTEN_FD, F_SETFD, FD_CLOEXEC);
    fcntl(INIT_LISTEN_FD, F_SETFL, O_NONBLOCK);
    fd_close_from(INIT_LISTEN_FD + 1);
    if (strcmp(mode, "--host") == 0 && !leave_parent()) {
        perror("abx-init: cannot fork");
        return 1;
    }
    return serve();
}
