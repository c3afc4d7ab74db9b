#include "tests/bench/scene.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/usage.h"

enum {
    COMMAND_TIMEOUT_S = 60
};

static struct scene *scenes;
static unsigned installed = 1 << ABX | 1 << BARE;
static bool ignore_failures;

void peers_find(void)
{
    struct scene *scene = scene_new(BARE);
    for (enum peer_id id = TMUX; id < BARE; id++) {
        AUTO_FREE char *path = file_find_program(peers[id].name);
        AUTO_BUF struct buf version = {0};
        if (!path) {
            printf("%s is not on PATH, and is left out.\n", peers[id].name);
            continue;
        }
        installed |= 1 << id;
        /* screen ends with a failure when it has shown its version. */
        ignore_failures = true;
        SCENE_RUN(scene, &version, path, peers[id].version_flag);
        ignore_failures = false;
        printf("%.*s\n", (int)strcspn(buf_str(&version), "\r\n"), buf_str(&version));
    }
    scene_close_all();
}

bool peer_in(enum peer_id peer, unsigned set)
{
    return (set & installed) >> peer & 1 && (!bench.only || strstr(bench.only, peers[peer].name));
}

struct scene *scene_new(enum peer_id peer)
{
    static const char *const folders[] = {"HOME",        "ABX_HOME",  "XDG_RUNTIME_DIR",
                                          "TMUX_TMPDIR", "SCREENDIR", "ZELLIJ_SOCKET_DIR",
                                          "TMPDIR"};
    static int count;
    struct scene *scene = xcalloc(1, sizeof *scene);
    *scene = (struct scene){.peer = peer, .visible = 1, .history = BENCH_HISTORY, .next = scenes};
    scene->home = xasprintf("%s/%d", bench.scratch, count++);
    mkdir(scene->home, 0700);
    for (size_t i = 0; i < COUNT(folders); i++) {
        AUTO_FREE char *folder = xasprintf("%s/%zu", scene->home, i);
        mkdir(folder, 0700);
        strv_setenv(&scene->env, folders[i], folder);
    }
    strv_add_all(&scene->env, "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8",
                 "SHELL=/bin/sh");
    const char *path = getenv("PATH");
    strv_setenv(&scene->env, "PATH", path ? path : "/usr/bin:/bin");

    AUTO_FREE char *pipe = xasprintf("%s/reports", scene->home);
    scene->reports = mkfifo(pipe, 0600) == 0 ? open(pipe, O_RDWR | O_CLOEXEC) : -1;
    if (scene->reports < 0)
        bench_die("cannot make the pipe %s", pipe);
    scenes = scene;
    return scene;
}

void scene_add(struct scene *scene, int count, const char *kind, char *const *files)
{
    while (count-- > 0) {
        struct strv *argv = &scene->panes[scene->pane_count++];
        strv_add_all(argv, bench.self, LOAD_FLAG, kind);
        strv_addf(argv, "%s/reports", scene->home);
        strv_extend(argv, (const char *const *)files);
    }
}

struct load_report scene_await_report(struct scene *scene)
{
    struct load_report report;
    terminals_await_fd(scene->reports);
    if (read(scene->reports, &report, sizeof report) != sizeof report)
        bench_die("cannot read a pane's report");
    return report;
}

void scene_start(struct scene *scene)
{
    AUTO_STRV struct strv argv = {0};
    scene->started = true;
    peers[scene->peer].start(scene, &argv);
    scene->terminal = terminal_open(&argv, &scene->env, scene->home, scene->peer == BARE);
    for (int i = 0; i < scene->pane_count; i++)
        scene_await_report(scene);
}

void scene_attach(struct scene *scene)
{
    AUTO_STRV struct strv argv = {0};
    peers[scene->peer].attach(scene, &argv);
    scene->terminal = terminal_open(&argv, &scene->env, scene->home, false);
}

void scene_detach(struct scene *scene)
{
    terminal_close(scene->terminal);
    scene->terminal = NULL;
}

void scene_close_all(void)
{
    ignore_failures = true;
    for (struct scene *scene = scenes; scene; scene = scene->next) {
        scene_detach(scene);
        if (scene->started && peers[scene->peer].stop)
            peers[scene->peer].stop(scene);
    }
    usage_end_descendants();
    while (scenes) {
        struct scene *scene = scenes;
        scenes = scene->next;
        for (int i = 0; i < scene->pane_count; i++)
            strv_free(&scene->panes[i]);
        strv_free(&scene->env);
        close(scene->reports);
        file_remove_tree(scene->home);
        free(scene->home);
        free(scene);
    }
    ignore_failures = false;
}

void scene_run(const struct scene *scene, const struct strv *argv, struct buf *out)
{
    struct child_options options = {
        .argv = argv, .env = &scene->env, .timeout_s = COMMAND_TIMEOUT_S};
    struct err err;
    if (!child_run(options, out, &err) && !ignore_failures)
        bench_die("%s %s: %s", argv->items[0], argv->items[1], err.text);
}

void scene_run_words(const struct scene *scene, struct buf *out, const char *const *words)
{
    AUTO_STRV struct strv argv = {0};
    strv_extend(&argv, words);
    scene_run(scene, &argv, out);
}
