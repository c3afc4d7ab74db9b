#include "backend/login/scope.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/login/manager.h"

/* A dash would make it part of another slice. */
#define SLICE "abx_tui.slice"

enum {
    ASK_S = 5,
    MOVE_MS = 3000,
    LOOK_MS = 2,
    CGROUPS_MAX = 16384
};

static char *helper; /* abx-scope, once a server knows that it has a use for it */

/* The caller frees it. */
static char *own_cgroups(void)
{
    struct buf text = {0};
    struct err ignored;
    file_read("/proc/self/cgroup", CGROUPS_MAX, &text, &ignored);
    return buf_take(&text);
}

static bool is_in_login(void)
{
    AUTO_FREE char *cgroups = own_cgroups();
    return strstr(cgroups, "/session-") != NULL;
}

/* The caller frees it. */
static char *slice_events(void)
{
    return xasprintf("/sys/fs/cgroup%s/user.slice/user-%u.slice/user@%u.service/" SLICE
                     "/cgroup.events",
                     file_is_dir("/sys/fs/cgroup/unified") ? "/unified" : "", geteuid(), geteuid());
}

static void wait_until_slice_is_empty(void)
{
    AUTO_FREE char *path = slice_events();
    AUTO_CLOSE int events = open(path, O_RDONLY | O_CLOEXEC);
    for (;;) {
        char text[256] = {0};
        if (pread(events, text, sizeof text - 1, 0) <= 0 || !strstr(text, "populated 1"))
            return;
        poll(&(struct pollfd){.fd = events, .events = POLLPRI}, 1, -1);
    }
}

/*
 * Without lingering, the user's systemd ends with their last login, and our scopes with it. Where
 * logind kills nothing, a login lasts while a process is left in it, so one stays behind. It begins
 * its wait when the descriptor that this returns is closed.
 */
static int leave_anchor(const struct paths *paths)
{
    AUTO_FREE char *lock_path = xasprintf("%s/anchor.lock", paths->run);
    int ends[2];
    if (!manager_linger_remedy() || !is_in_login() || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    if (fork() != 0) {
        close(ends[0]);
        return ends[1];
    }
    setsid();
    prctl(PR_SET_NAME, "abx-anchor");
    dup2(ends[0], STDIN_FILENO);
    fd_close_from(STDIN_FILENO + 1);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 && read(STDIN_FILENO, &(char){0}, 1) == 0)
        wait_until_slice_is_empty();
    _exit(0);
}

bool scope_enter(const char *role, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    AUTO_FREE char *pid = xasprintf("%d", getpid());
    AUTO_FREE char *name = xasprintf("abx-%s-%s-%" PRIx64 ".scope", role, pid, uv_hrtime());
    if (!manager_is_reachable())
        return fail(err, "systemd has no bus for this user");
    manager_environment(&env);
    manager_command("busctl", &argv);
    strv_add_all(&argv, "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                 "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", name,
                 "fail", "3", "PIDs", "au", "1", pid, "Slice", "s", SLICE, "CollectMode", "s",
                 "inactive-or-failed", "0");
    if (!child_run((struct child_options){.argv = &argv, .env = &env, .timeout_s = ASK_S}, NULL,
                   err))
        return false;
    /* The call only queues the move, and what we forked before it would be left behind. */
    for (int waited = 0; waited < MOVE_MS; waited += LOOK_MS) {
        AUTO_FREE char *cgroups = own_cgroups();
        if (strstr(cgroups, name))
            return true;
        uv_sleep(LOOK_MS);
    }
    return fail(err, "systemd did not move the process to %s", name);
}

void scope_prepare(const struct paths *paths)
{
    if (!manager_is_reachable())
        return;
    manager_environment(NULL);
    helper = xasprintf("%.*sabx-scope", (int)(path_base(paths->init) - paths->init), paths->init);
}

void scope_leave_login(const struct paths *paths)
{
    struct err ignored; /* doctor tells why */
    scope_prepare(paths);
    if (!helper)
        return;
    int anchor = leave_anchor(paths);
    /* Where the server cannot move, each child would only wait to find the same. */
    if (!scope_enter("server", &ignored))
        mem_free_at(&helper);
    fd_close(&anchor);
}

const char *scope_trouble(void)
{
    return !helper && manager_exists() && manager_may_warn() && is_in_login()
               ? "the server could not leave this login, so a logout can end its sessions; "
                 "\"abx-tui doctor\" says why"
               : NULL;
}

struct child *scope_start(uv_loop_t *loop, const char *role, const struct child_options *options)
{
    const char *name = options->argv->items[0];
    AUTO_FREE char *program = strchr(name, '/') ? xstrdup(name) : file_find_program(name);
    if (!helper || !program || !file_exists(helper))
        return child_start(loop, options);
    AUTO_STRV struct strv argv = {0};
    struct child_options wrapped = *options;
    strv_add_all(&argv, helper, role, program);
    strv_extend(&argv, (const char *const *)options->argv->items + 1);
    wrapped.argv = &argv;
    wrapped.name = name;
    return child_start(loop, &wrapped);
}
