#include "tests/rules/rig.h"

#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/watch.h"
#include "tests/unit/check.h"

enum {
    PATIENCE_MS = 30000,
    NOBODY = 65534,
    TAG = 7
};

static void on_started(void *context, int fds[3])
{
    struct run *run = context;
    memcpy(run->fds, fds, sizeof run->fds);
    run->started = true;
}

static void on_failed(void *context, const char *why)
{
    struct run *run = context;
    run->failure = xstrdup(why);
    run->over = true;
}

static void on_exited(void *context, int code)
{
    struct run *run = context;
    run->code = code;
    run->over = true;
}

static void on_lost(void *context)
{
    struct run *run = context;
    process_close(run->process);
    run->process = NULL;
    run->over = true;
}

static void on_denied(void *context, const char *rule, const char *command_line)
{
    struct run *run = context;
    if (!rule[0] && strstr(command_line, "more denied"))
        run->lost += strtoul(command_line + 1, NULL, 10);
    else
        strv_addf(&run->denials, "%s => %s", rule, command_line);
}

static char *path_of(const struct rig *rig, const char *name)
{
    return xasprintf("%s/%s", rig->folder, name);
}

static void connect_run(struct rig *rig, struct run *run, bool pipes)
{
    static const struct process_events events = {.started = on_started,
                                                 .failed = on_failed,
                                                 .exited = on_exited,
                                                 .lost = on_lost,
                                                 .denied = on_denied};
    AUTO_FREE char *path = path_of(rig, "init.sock");
    *run = (struct run){.fds = {-1, -1, -1}, .code = -1};
    run->process = process_open(&rig->loop, sock_connect(path), pipes, &events, run);
    assert_non_null(run->process);
}

static void run_free(struct run *run)
{
    process_close(run->process);
    for (size_t i = 0; run->started && i < COUNT(run->fds); i++)
        fd_close(&run->fds[i]);
    free(run->failure);
    strv_free(&run->denials);
    *run = (struct run){0};
}

static void write_file(struct rig *rig, const char *name, const void *bytes, size_t len,
                       mode_t mode)
{
    AUTO_FREE char *path = path_of(rig, name);
    struct err err;
    assert_true(file_replace(path, bytes, len, mode, false, &err));
    assert_int_equal(chmod(path, mode), 0);
}

void rig_program(struct rig *rig, const char *name, mode_t mode)
{
    AUTO_BUF struct buf bytes = {0};
    struct err err;
    assert_true(file_read("tests/rules/probe", 64 << 20, &bytes, &err));
    write_file(rig, name, bytes.data, bytes.len, mode);
}

void rig_script(struct rig *rig, const char *name, const char *text)
{
    write_file(rig, name, text, strlen(text), 0755);
}

void rig_link(struct rig *rig, const char *name, const char *target)
{
    AUTO_FREE char *path = path_of(rig, name);
    assert_int_equal(symlink(target, path), 0);
}

/* Root could inspect every process, which a sandbox's abx-init cannot. */
static void become_init(int listener)
{
    int program = open("abx-init", O_PATH);
    program = fcntl(program, F_DUPFD_CLOEXEC, INIT_LISTEN_FD + 1);
    dup2(listener, INIT_LISTEN_FD);
    fcntl(INIT_LISTEN_FD, F_SETFD, 0);
    if (geteuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0))
        fexecve(program, (char *[]){"abx-init", NULL}, (char *[]){NULL});
    _exit(127);
}

void rig_open(struct rig *rig, void (*confine)(void))
{
    *rig = (struct rig){.folder = xstrdup("/tmp/abx-test-XXXXXX")};
    assert_non_null(mkdtemp(rig->folder));
    assert_int_equal(geteuid() == 0 ? chown(rig->folder, NOBODY, NOBODY) : 0, 0);
    rig_program(rig, "probe", 0755);
    AUTO_FREE char *path = path_of(rig, "init.sock");
    AUTO_CLOSE int listener = sock_listen(path);
    assert_true(listener >= 0);
    rig->init = fork();
    assert_true(rig->init >= 0);
    if (rig->init == 0 && confine)
        confine();
    if (rig->init == 0)
        become_init(listener);
    uv_loop_init(&rig->loop);
}

void rig_close(struct rig *rig)
{
    kill(rig->init, SIGTERM);
    run_free(&rig->first);
    loop_finish(&rig->loop);
    waitpid(rig->init, NULL, 0);
    file_remove_tree(rig->folder);
    free(rig->folder);
}

static void on_late(void *context)
{
    *(bool *)context = true;
}

void rig_turn(struct rig *rig)
{
    bool late = false;
    uv_update_time(&rig->loop);
    struct timer *timer = timer_new(&rig->loop, on_late, &late);
    timer_start(timer, PATIENCE_MS);
    uv_run(&rig->loop, UV_RUN_ONCE);
    timer_free(timer);
    /* Its closing would end the next turn at once. */
    uv_run(&rig->loop, UV_RUN_NOWAIT);
    assert_false(late);
}

int rig_wait(struct rig *rig, struct run *run)
{
    while (!run->over)
        rig_turn(rig);
    return run->code;
}

static void await_start(struct rig *rig, const struct run *run)
{
    while (!run->started && !run->over)
        rig_turn(rig);
}

static void split_rules(const char *text, struct strv *rules)
{
    for (size_t len; (len = strcspn(text, ",")); text += len + (text[len] == ','))
        strv_take(rules, xstrndup(text, len));
}

void rig_start(struct rig *rig, const char *rules, bool pipes, const struct strv *argv)
{
    CLEANUP(init_spawn_free)
    struct init_spawn spawn = {
        .tag = TAG, .first = true, .pipes = pipes, .cwd = xstrdup(rig->folder)};
    strv_append(&spawn.argv, argv);
    strv_addf(&spawn.env, "PATH=/missing:%s:/usr/bin:/bin", rig->folder);
    split_rules(rules, &spawn.rules);
    connect_run(rig, &rig->first, pipes);
    process_spawn(rig->first.process, &spawn);
    await_start(rig, &rig->first);
}

void rig_start_shell(struct rig *rig, const char *rules, bool pipes, const char *script)
{
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, "sh", "-c", script);
    rig_start(rig, rules, pipes, &argv);
    assert_true(rig->first.started);
}

int rig_exec(struct rig *rig, const char *script, struct buf *out)
{
    CLEANUP(init_spawn_free) struct init_spawn spawn = {.pipes = true};
    CLEANUP(run_free) struct run run;
    strv_add_all(&spawn.argv, "sh", "-c", script);
    connect_run(rig, &run, true);
    process_spawn(run.process, &spawn);
    int code = rig_wait(rig, &run);
    for (int i = 1; out && i < 3; i++)
        assert_true(fd_read_all(run.fds[i], 1 << 20, out));
    return code;
}

void rig_set_rules(struct rig *rig, const char *rules)
{
    AUTO_STRV struct strv list = {0};
    split_rules(rules, &list);
    process_set_rules(rig->first.process, &list);
    uv_run(&rig->loop, UV_RUN_NOWAIT);
}

void rig_leave(struct rig *rig)
{
    run_free(&rig->first);
}

void rig_adopt(struct rig *rig)
{
    connect_run(rig, &rig->first, false);
    process_adopt(rig->first.process, TAG);
    await_start(rig, &rig->first);
}
