/* How each multiplexer is started: with its defaults, but for equal history and full colour. */
#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/scene.h"

/* Adds the file's path to `argv`. */
static void write_config(const struct scene *scene, const char *name, const struct buf *text,
                         struct strv *argv)
{
    struct err err;
    strv_addf(argv, "%s/%s", scene->home, name);
    if (!file_replace(argv->items[argv->len - 1], text->data, text->len, 0600, false, &err))
        bench_die("%s", err.text);
}

static void add_quoted(struct buf *text, const struct strv *argv, size_t from)
{
    for (size_t i = from; i < argv->len; i++)
        buf_printf(text, " \"%s\"", argv->items[i]);
    buf_u8(text, '\n');
}

static void abx_attach(struct scene *scene, struct strv *argv)
{
    strv_add_all(argv, bench.program, "attach");
    for (int i = 0; i < scene->visible; i++)
        strv_addf(argv, "p%d", i);
}

static void abx_start(struct scene *scene, struct strv *argv)
{
    for (int i = 0; i < scene->pane_count; i++) {
        AUTO_STRV struct strv run = {0};
        strv_add_all(&run, bench.program, "run", scene->home, "--sandbox", "off", "--detach",
                     "--name");
        strv_addf(&run, "p%d", i);
        strv_add(&run, "--size");
        strv_addf(&run, "%dx%d", BENCH_COLS, BENCH_ROWS);
        strv_add(&run, "--history");
        strv_addf(&run, "%d", scene->history);
        strv_add(&run, "--");
        strv_append(&run, &scene->panes[i]);
        scene_run(scene, &run, NULL);
    }
    abx_attach(scene, argv);
}

static void abx_stop(struct scene *scene)
{
    SCENE_RUN(scene, NULL, bench.program, "stop", "--all");
    SCENE_RUN(scene, NULL, bench.program, "server", "stop");
}

static void tmux_attach(struct scene *scene, struct strv *argv)
{
    (void)scene;
    strv_add_all(argv, "tmux", "-L", "bench", "attach");
}

static void tmux_start(struct scene *scene, struct strv *argv)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv start = {0};
    buf_printf(&text, "set -g history-limit %d\nset -g default-size %dx%d\n", scene->history,
               BENCH_COLS, BENCH_ROWS);
    buf_puts(&text, "set -as terminal-features ',*:RGB'\n");
    for (int i = 0; i < scene->pane_count; i++) {
        buf_puts(&text, !i                   ? "new-session -d"
                        : i < scene->visible ? "split-window -dh"
                                             : "new-window -d");
        add_quoted(&text, &scene->panes[i], 0);
    }
    strv_add_all(&start, "tmux", "-L", "bench", "-f");
    write_config(scene, "tmux.conf", &text, &start);
    strv_add(&start, "start-server");
    scene_run(scene, &start, NULL);
    tmux_attach(scene, argv);
}

static void screen_attach(struct scene *scene, struct strv *argv)
{
    (void)scene;
    strv_add_all(argv, "screen", "-U", "-x", "bench");
}

static void screen_start(struct scene *scene, struct strv *argv)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "startup_message off\naltscreen on\ndefbce on\ndefscrollback %d\n",
               scene->history);
    /* Before version 5 it has no truecolour, and must not pause to say so. */
    buf_puts(&text, "msgwait 0\nmsgminwait 0\ntruecolor on\n");
    for (int i = 0; i < scene->pane_count; i++) {
        buf_puts(&text, i && i < scene->visible ? "split -v\nfocus\nscreen" : "screen");
        add_quoted(&text, &scene->panes[i], 0);
    }
    buf_puts(&text, scene->visible > 1 ? "focus\n" : "select 0\n");
    strv_add_all(argv, "screen", "-U", "-S", "bench", "-c");
    write_config(scene, "screenrc", &text, argv);
}

static void zellij_attach(struct scene *scene, struct strv *argv)
{
    strv_add_all(argv, "zellij", "--config");
    strv_addf(argv, "%s/config.kdl", scene->home);
    strv_add_all(argv, "attach", "bench");
}

static void zellij_start(struct scene *scene, struct strv *argv)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "scroll_buffer_size %d\nshow_startup_tips false\nshow_release_notes false\n",
               scene->history);
    strv_add_all(argv, "zellij", "--config");
    write_config(scene, "config.kdl", &text, argv);

    text.len = 0;
    buf_puts(&text, "layout {\ntab focus=true split_direction=\"vertical\" {\n");
    for (int i = 0; i < scene->pane_count; i++) {
        buf_printf(&text, "%spane command=\"%s\" focus=%s {\nargs",
                   i < scene->visible ? "" : "}\ntab {\n", scene->panes[i].items[0],
                   i ? "false" : "true");
        add_quoted(&text, &scene->panes[i], 1);
        buf_puts(&text, "}\n");
    }
    buf_puts(&text, "}\n}\n");
    strv_add_all(argv, "--session", "bench", "--new-session-with-layout");
    write_config(scene, "layout.kdl", &text, argv);
}

static void bare_start(struct scene *scene, struct strv *argv)
{
    strv_append(argv, &scene->panes[0]);
}

/* Those without a way to stop hold nothing but processes, which end with the scene. */
const struct peer peers[PEERS] = {
    [ABX] = {"abx-tui", NULL, abx_start, abx_attach, abx_stop},
    [TMUX] = {"tmux", "-V", tmux_start, tmux_attach, NULL},
    [SCREEN] = {"screen", "-v", screen_start, screen_attach, NULL},
    [ZELLIJ] = {"zellij", "--version", zellij_start, zellij_attach, NULL},
    [BARE] = {"pty", NULL, bare_start, NULL, NULL},
};
