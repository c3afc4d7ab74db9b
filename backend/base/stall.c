#include "backend/base/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>

#include "backend/base/file.h"

enum {
    PATIENCE_NS = 200 * 1000 * 1000
};

static timer_t timer;
static bool created;
static volatile sig_atomic_t inside, armed, interrupted;

/* The timer is left running between calls, so a busy pane pays for it five times a second. */
static void on_signal(int number)
{
    (void)number;
    if (inside) {
        interrupted = true;
        return;
    }
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL); // NOLINT(bugprone-signal-handler)
    armed = false;
}

void stall_enter(void)
{
    inside = true;
    if (armed)
        return;
    if (!created) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_signal}, NULL);
        created = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    }
    struct timespec period = {.tv_nsec = PATIENCE_NS};
    armed = created && timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

bool stall_leave(int fd)
{
    inside = false;
    if (!interrupted)
        return true;
    interrupted = false;
    int saved = errno;
    bool fine = fcntl(fd, F_GETFL) & O_NONBLOCK;
    errno = saved;
    return fine;
}

void stall_close(int *fd)
{
    if (*fd < 0)
        return;
    stall_enter();
    fd_close(fd);
    stall_leave(-1);
}
