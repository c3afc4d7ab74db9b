#include "backend/server/fault.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "vt/mem.h"

enum {
    HANG_SECONDS = 5,
    STACK_SIZE = 64 << 10
};

static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
static struct sigaction before[NSIG];
static const char *volatile folder;
static volatile sig_atomic_t level, seconds;
static int depth;

static void blame(void)
{
    static char path[PATH_MAX + sizeof FAULT_FILE + 1];
    const char *from = folder;
    if (!from || strlen(from) >= PATH_MAX)
        return;
    char *end = stpcpy(stpcpy(path, from), FAULT_FILE);
    *end++ = (char)('0' + level);
    *end = '\0';
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
}

/* The kernel's own signal comes again on return, to a sanitizer's handler or to dump core. */
static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code > 0 || info->si_pid == getpid())
        blame();
    sigaction(number, &before[number], NULL);
    if (info->si_code <= 0 || number == SIGTRAP)
        raise(number);
}

static void on_second(int number)
{
    static const char last_words[] = "the server hangs in work on one session, and ends\n";
    (void)number;
    if (!folder || ++seconds <= HANG_SECONDS)
        return;
    (void)!write(STDERR_FILENO, last_words, sizeof last_words - 1);
    abort();
}

void fault_watch(void)
{
    static char room[STACK_SIZE];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT(crashes); i++)
        sigaction(crashes[i], &action, &before[crashes[i]]);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_second, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
}

void fault_enter(const struct suspect *suspect, enum fault_level least)
{
    if (depth++ > 0)
        return;
    seconds = 0;
    level = iclamp((int)suspect->level + 1, (int)least, FAULT_SESSION);
    folder = suspect->folder;
}

void fault_leave(void)
{
    if (--depth == 0)
        folder = NULL;
}
