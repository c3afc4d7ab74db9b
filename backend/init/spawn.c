#include "backend/init/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/ring.h"

void spawned_close(struct spawned *spawned)
{
    for (size_t i = 0; i < COUNT(spawned->fds); i++)
        fd_close(&spawned->fds[i]);
}

/* We keep the slave open, so that the master never reads as hung up while a program reopens it. */
static bool open_pty(const struct init_spawn *request, int ours[3], int theirs[3])
{
    struct winsize size = {.ws_col = request->cols, .ws_row = request->rows};
    struct termios modes;
    if (openpty(&ours[0], &ours[2], NULL, NULL, &size) < 0 || tcgetattr(ours[2], &modes) < 0)
        return false;
    modes.c_iflag |= IUTF8;
    tcsetattr(ours[2], TCSANOW, &modes);
    fcntl(ours[0], F_SETFD, FD_CLOEXEC);
    fcntl(ours[2], F_SETFD, FD_CLOEXEC);
    fcntl(ours[0], F_SETFL, O_NONBLOCK);
    for (int i = 0; i < 3; i++)
        if ((theirs[i] = fcntl(ours[2], F_DUPFD_CLOEXEC, 0)) < 0)
            return false;
    ours[1] = ring_create();
    return ours[1] >= 0;
}

static bool open_pipes(int ours[3], int theirs[3])
{
    for (int i = 0; i < 3; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        ours[i] = ends[i == 0];
        theirs[i] = ends[i != 0];
    }
    return true;
}

/*
 * The kernel drops SIGTSTP for a session leader, and an agent that sent it to itself would wait for
 * SIGCONT for ever. So we lead the first process's session, and it runs as a job, as under a shell.
 */
static bool runs_as_job(const struct init_spawn *request)
{
    return request->first && !request->pipes;
}

static bool take_terminal(const struct init_spawn *request)
{
    if (runs_as_job(request))
        return setpgid(0, 0) == 0 && tcsetpgrp(STDIN_FILENO, getpid()) == 0;
    return setsid() >= 0 && (request->pipes || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

static void become(const struct init_spawn *request, struct err *err)
{
    if (!take_terminal(request)) {
        fail_errno(err, "cannot take the terminal");
        return;
    }
    if (chdir(request->cwd) < 0) {
        fail_errno(err, "cannot enter %s", request->cwd);
        return;
    }
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    umask(request->umask);
    environ = request->env.items;
    const char *program = request->argv.items[0];
    execvp(program, request->argv.items);
    if (errno == ENOENT)
        fail(err, "%s: command not found", program);
    else if (errno == EPERM)
        fail_errno(err, "cannot run %s (does a block rule name it?)", program);
    else
        fail_errno(err, "cannot run %s", program);
}

/*
 * Our exec is judged like any other, so our memory must be readable. That opens us to the agent as
 * well, so first every descriptor of abx-init goes. Returns where `tell` now is.
 */
static int allow_inspection(int tell)
{
    int kept = STDERR_FILENO + 1;
    if (dup3(tell, kept, O_CLOEXEC) < 0)
        return tell;
    fd_close_from(kept + 1);
    prctl(PR_SET_DUMPABLE, 1);
    return kept;
}

/* A successful exec closes the pipe with nothing said, but under a filter it waits for us first. */
static bool await_exec(int hear, pid_t pid, const char *program, struct blocker *blocker,
                       struct err *err)
{
    struct pollfd fds[] = {{.fd = hear, .events = POLLIN},
                           {.fd = blocker_fd(blocker), .events = POLLIN}};
    bool denied = false;
    while (poll(fds, COUNT(fds), -1) < 0 || !fds[0].revents) {
        blocker->last_denied = blocker->last_asked = 0;
        if (fds[1].revents & POLLIN)
            blocker_serve(blocker);
        /* The answer may take hours, so it counts as started. */
        if (blocker->last_asked == pid)
            return true;
        if (blocker->last_denied == pid)
            denied = !fail(err, "cannot run %s: it is %s", program, blocker->last_reason);
    }
    struct err said = {0};
    if (read(hear, &said, sizeof said) <= 0)
        return true;
    return !denied && fail(err, "%.*s", (int)sizeof said.text - 1, said.text);
}

static bool start(const struct init_spawn *request, struct blocker *blocker, const int stdio[3],
                  pid_t *pid, struct err *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "cannot make a pipe");
    AUTO_CLOSE int hear = ends[0], tell = ends[1];
    *pid = fork();
    if (*pid < 0)
        return fail_errno(err, "cannot start a process (is the limit of --pids reached?)");
    if (*pid == 0) {
        for (int i = 0; i < 3; i++)
            dup2(stdio[i], i);
        if (blocker->on)
            tell = allow_inspection(tell);
        become(request, err);
        signal(SIGPIPE, SIG_IGN);
        fd_write_all(tell, err, sizeof *err);
        _exit(126); /* seen only after a question, and as a shell would have it */
    }
    fd_close(&tell);
    return await_exec(hear, *pid, request->argv.items[0], blocker, err);
}

bool spawn_process(const struct init_spawn *request, struct blocker *blocker, struct spawned *out,
                   struct err *err)
{
    struct spawned theirs = {.fds = {-1, -1, -1}};
    *out = theirs;
    bool ok =
        request->pipes ? open_pipes(out->fds, theirs.fds) : open_pty(request, out->fds, theirs.fds);
    if (ok && runs_as_job(request))
        ok = ioctl(theirs.fds[0], TIOCSCTTY, 0) == 0;
    ok = ok ? start(request, blocker, theirs.fds, &out->pid, err)
            : fail_errno(err, "cannot open %s", request->pipes ? "pipes" : "a pty");
    spawned_close(&theirs);
    if (!ok)
        spawned_close(out);
    return ok;
}
