/* The start of a sandbox, against podman alone. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <wordexp.h>

#include "backend/base/file.h"
#include "tests/bench/bench.h"
#include "tests/bench/report.h"

/* The command line, which a cockpit may show, does not hold the text that it prints. */
#define SCRIPT "echo first-$((6 * 7))"
#define OUTPUT "first-42"

static void launch_command(const char *project, const char *flag, struct strv *argv)
{
    const char *script = SCRIPT "; read -r line";
    strv_add_all(argv, bench.program, "run", project, flag, "--", "/bin/sh", "-c", script);
}

/* The same flags, less those that are there for abx-init, the proxy and the server. */
static void bare_command(struct scene *scene, const char *project, struct strv *argv)
{
    AUTO_STRV struct strv dry_run = {0};
    AUTO_BUF struct buf line = {0};
    wordexp_t words;
    launch_command(project, "--dry-run", &dry_run);
    scene_run(scene, &dry_run, &line);
    buf_str(&line)[strcspn(buf_str(&line), "\n")] = '\0';
    if (wordexp(line.data, &words, WRDE_NOCMD) != 0)
        bench_die("cannot read podman's command: %s", line.data);
    for (char **word = words.we_wordv; *word; word++) {
        if (word[1] && (strcmp(*word, "--label") == 0 || strcmp(*word, "--name") == 0 ||
                        strstr(word[1], "destination=/run/abx-tui"))) {
            word++;
        } else if (word[1] && strcmp(*word, "--entrypoint") == 0) {
            strv_add_all(argv, *word, "/bin/sh");
            word++;
        } else if (strcmp(*word, "--detach") != 0 && !strstr(*word, "--preserve-fds") &&
                   !strstr(*word, "--pidfile")) {
            strv_add(argv, *word);
        }
    }
    wordfree(&words);
    strv_add_all(argv, "-c", SCRIPT);
}

static double time_start(struct scene *scene, const struct strv *argv)
{
    scene->terminal = terminal_open(argv, &scene->env, scene->home, false);
    double seconds = terminal_await(scene->terminal, OUTPUT) - scene->terminal->started;
    /* podman alone has to remove its container before it is hung up on. */
    while (strcmp(argv->items[0], bench.program) != 0 && !scene->terminal->ended)
        terminals_run(0.01);
    scene_detach(scene);
    SCENE_RUN(scene, NULL, bench.program, "stop", "--all");
    terminals_run(0.5);
    return 1000 * seconds;
}

void measure_sandbox(void)
{
    AUTO_FREE char *podman = file_find_program("podman");
    if (!podman) {
        puts("\nThe start of a sandbox is left out: podman is not on PATH");
        return;
    }
    AUTO_STRV struct strv ours = {0};
    AUTO_STRV struct strv bare = {0};
    struct figure times = {0};
    struct scene *scene = scene_new(ABX);
    AUTO_FREE char *project = xasprintf("%s/project", scene->home);
    mkdir(project, 0700);
    scene->started = true;
    puts("\nFrom a sandbox's start to its first output in ms, with the server running");

    /* The first start probes the host and makes the image. */
    launch_command(project, "--sandbox=required", &ours);
    time_start(scene, &ours);
    bare_command(scene, project, &bare);
    for (int round = 0; round < 2 * bench.rounds - 1; round++) {
        figure_add(&times, ABX, time_start(scene, &ours));
        figure_add(&times, BARE, time_start(scene, &bare));
    }
    scene_close_all();
    double with = figure_median(&times, ABX), without = figure_median(&times, BARE);
    printf("  abx-tui %.1f, podman run %.1f", with, without);
    report_target(with - without, " ms more", AT_MOST, 50);
    figure_free(&times);
}
