#include "backend/egress/inspect/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"

static bool let_go(int input_fd)
{
    int null = open("/dev/null", O_RDWR);
    if (null < 0 || dup2(input_fd < 0 ? null : input_fd, STDIN_FILENO) < 0 ||
        dup2(null, STDOUT_FILENO) < 0)
        return false;
    fd_close_from(STDERR_FILENO + 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    return true;
}

bool detach(int input_fd, void (*work)(const void *context), const void *context)
{
    pid_t child = fork();
    if (child == 0) {
        /* Descriptors are closed before this fork, at which libuv makes its own ones anew. */
        pid_t grandchild = let_go(input_fd) ? fork() : -1;
        if (grandchild == 0)
            work(context);
        _exit(grandchild < 0 ? errno : 0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status != 0)
        errno = WEXITSTATUS(status);
    return child > 0 && status == 0;
}
