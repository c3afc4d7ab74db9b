#include "backend/policy/standby.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/login/scope.h"
#include "backend/policy/round.h"
#include "backend/policy/shield.h"

enum {
    PAUSE_MS = 50
};

static size_t holds;
static int lifeline = -1; /* its closing wakes the process, however the server ends */

void standby_hold(uv_loop_t *loop, const struct paths *paths)
{
    int ends[2];
    holds++;
    if (lifeline >= 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE int input = ends[0], null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_STRV struct strv argv = {0};
    lifeline = ends[1];
    strv_add_all(&argv, paths->self, "server", "standby");
    scope_start(loop, "standby",
                &(struct child_options){.argv = &argv, .input_fd = input, .log_fd = null});
}

void standby_release(void)
{
    if (--holds == 0)
        fd_close(&lifeline);
}

/* False if no sandbox is left. One that has just ended still gets its round. */
static bool go_rounds(const struct paths *paths)
{
    AUTO_FREE char *sessions = xasprintf("%s/sessions", paths->state);
    AUTO_STRV struct strv ids = {0};
    bool any = false;
    file_list(sessions, &ids);
    for (size_t i = 0; i < ids.len; i++) {
        AUTO_FREE char *folder = shield_folder(paths, (uint32_t)strtoul(ids.items[i], NULL, 16));
        struct round round = {.folder = folder};
        pid_t pid = round_pid(folder);
        if (pid <= 0)
            continue;
        any |= kill(pid, 0) == 0 || errno == EPERM;
        round_go(&round);
        strv_free(&round.alarms);
    }
    return any;
}

void standby_run(const struct paths *paths)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;)
        continue;
    for (bool needed = true; needed;) {
        uv_sleep(PAUSE_MS);
        AUTO_CLOSE int server = sock_connect(paths->socket);
        needed = server < 0 && go_rounds(paths);
    }
}
