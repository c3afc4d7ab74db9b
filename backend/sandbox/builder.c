#include "backend/sandbox/builder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/watch.h"

enum {
    LOOK_MS = 200,
    PATIENCE_LOOKS = 60000 / LOOK_MS, /* for a pull or a commit to come to its end */
    STATUS_MAX = 16384,
    ANCESTORS_MAX = 16
};

struct minder {
    pid_t owner;
    struct child *podman;
    struct timer *timer;
    int looks_alone;
    int report;
    bool ok;
};

struct process_status {
    pid_t parent;
    bool leads_container;
};

static struct process_status read_status(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    file_read(path, STATUS_MAX, &text, &ignored);
    const char *parent = strstr(buf_str(&text), "\nPPid:"), *ids = strstr(text.data, "\nNSpid:");
    if (!parent || !ids)
        return (struct process_status){0};
    /* Its id in each namespace, with the innermost last. */
    const char *end = strchrnul(ids + 1, '\n');
    return (struct process_status){.parent = (pid_t)strtol(parent + strlen("\nPPid:"), NULL, 10),
                                   .leads_container = strncmp(end - 2, "\t1", 2) == 0};
}

static void kill_steps(void)
{
    AUTO_STRV struct strv names = {0};
    file_list("/proc", &names);
    for (size_t i = 0; i < names.len; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        struct process_status status = read_status(pid);
        if (!status.leads_container)
            continue;
        for (int up = 0; up < ANCESTORS_MAX && status.parent > 1 && status.parent != getpid(); up++)
            status = read_status(status.parent);
        if (status.parent == getpid())
            kill(pid, SIGKILL);
    }
}

static void on_look(void *context)
{
    struct minder *minder = context;
    if (getppid() != minder->owner) {
        kill_steps();
        if (++minder->looks_alone == PATIENCE_LOOKS)
            child_cancel(minder->podman);
    }
    timer_start(minder->timer, LOOK_MS);
}

static void on_output(void *context, const char *bytes, size_t len)
{
    const struct minder *minder = context;
    if (getppid() == minder->owner)
        child_show(NULL, bytes, len);
}

static void on_done(void *context, const struct child_result *result)
{
    struct minder *minder = context;
    minder->ok = result->status == 0;
    if (!minder->ok)
        fd_write_all(minder->report, result->why, strlen(result->why));
    timer_stop(minder->timer);
}

static bool mind(const struct strv *argv, pid_t owner, int report)
{
    struct minder minder = {.owner = owner, .report = report};
    uv_loop_t loop;
    setsid();
    signal(SIGPIPE, SIG_IGN);
    if (uv_loop_init(&loop) < 0)
        return false;
    minder.timer = timer_new(&loop, on_look, &minder);
    minder.podman = child_start(
        &loop, &(struct child_options){
                   .argv = argv, .output = on_output, .done = on_done, .context = &minder});
    timer_start(minder.timer, LOOK_MS);
    uv_run(&loop, UV_RUN_DEFAULT);
    return minder.ok;
}

bool builder_run(const struct strv *argv, struct err *err)
{
    int ends[2], status;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "cannot make a pipe");
    AUTO_CLOSE int hear = ends[0], tell = ends[1];
    AUTO_BUF struct buf why = {0};
    pid_t owner = getpid(), pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot start a process");
    if (pid == 0)
        _exit(mind(argv, owner, tell) ? 0 : 1);
    fd_close(&tell);
    fd_read_all(hear, sizeof err->text, &why);
    return (waitpid(pid, &status, 0) == pid && status == 0) ||
           fail(err, "%s", why.len ? buf_str(&why) : "the build was killed");
}
