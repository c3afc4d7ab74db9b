/* A small program that uses the outer terminal runs on a pty, whose far end is our emulator. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "tui/term/caps.h"
#include "tui/term/outer.h"

enum {
    PATIENCE_MS = 10000,
    REFUSED = 7
};

static struct outer *outer;

static void say(const char *text)
{
    frame_fill(outer_frame(outer), (struct rect){0, 0, 40, 1}, &(struct vt_style){0});
    for (int x = 0; text[x]; x++)
        frame_put(outer_frame(outer), x, 0,
                  &(struct vt_glyph){.text = text + x, .len = 1, .width = 1});
    outer_paint(outer);
}

static void fill_until_busy(void)
{
    for (uint32_t color = 0; !outer_busy(outer); color++) {
        frame_fill(outer_frame(outer), (struct rect){0, 1, 80, 23},
                   &(struct vt_style){.bg = VT_RGB(color)});
        outer_paint(outer);
    }
    say("latest");
}

static void on_key(void *context, const struct vt_key *key)
{
    (void)context;
    if (key->code == 'q')
        outer_close(outer);
    else if (key->code == 'e')
        exit(0);
    else if (key->code == 'f')
        fill_until_busy();
    else if (key->code == 't')
        outer_set_title(outer, "a\033\\\302\234\ab");
    else
        say(key->text);
}

static void on_resized(void *context, int cols, int rows)
{
    (void)context;
    AUTO_FREE char *text = xasprintf("%dx%d", cols, rows);
    say(text);
}

static void on_colors(void *context, const struct vt_outer *colors)
{
    (void)context;
    AUTO_FREE char *text = xasprintf("background %06x", colors->bg & 0xffffff);
    say(text);
}

static void on_drained(void *context)
{
    (void)context;
    outer_paint(outer);
}

static void on_ended(void *context, int signal_number)
{
    (void)context;
    (void)signal_number;
    outer_close(outer);
}

static void run_program(const char *term)
{
    static const struct outer_events events = {
        .key = on_key,
        .resized = on_resized,
        .colors = on_colors,
        .drained = on_drained,
        .ended = on_ended,
    };
    uv_loop_t loop;
    const char *why;
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    clearenv();
    setenv("TERM", term, 1);
    uv_loop_init(&loop);
    outer = outer_open(&loop, &events, NULL, &why);
    if (!outer)
        _exit(REFUSED);
    say("ready");
    uv_run(&loop, UV_RUN_DEFAULT);
    _exit(uv_loop_close(&loop) != 0);
}

struct rig {
    int master, slave;
    pid_t pid;
    struct vt *terminal;
    struct buf replies;
    struct termios cooked;
};

static void keep_reply(void *context, const char *bytes, size_t len)
{
    buf_add(context, bytes, len);
}

static void start(struct rig *rig, const char *term)
{
    static const struct vt_events events = {.reply = keep_reply};
    *rig = (struct rig){.terminal = vt_new(80, 24, 0)};
    vt_set_events(rig->terminal, &events, &rig->replies);
    vt_set_outer(rig->terminal, &(struct vt_outer){.fg = VT_RGB(0xffffff), .bg = VT_RGB(0x102030)});
    assert_int_equal(
        openpty(&rig->master, &rig->slave, NULL, NULL, &(struct winsize){24, 80, 0, 0}), 0);
    tcgetattr(rig->slave, &rig->cooked);
    fflush(NULL);
    rig->pid = fork();
    if (rig->pid)
        return;
    /* A group of its own under a living parent, so that it can be stopped. */
    setpgid(0, 0);
    close(rig->master);
    dup2(rig->slave, STDIN_FILENO);
    dup2(rig->slave, STDOUT_FILENO);
    run_program(term);
}

static void send_text(struct rig *rig, const char *text)
{
    assert_int_equal(write(rig->master, text, strlen(text)), strlen(text));
}

static void answer(struct rig *rig)
{
    send_text(rig, buf_str(&rig->replies));
    rig->replies.len = 0;
}

static void take_output(struct rig *rig)
{
    char bytes[4096];
    assert_int_equal(poll(&(struct pollfd){rig->master, POLLIN, 0}, 1, PATIENCE_MS), 1);
    ssize_t len = read(rig->master, bytes, sizeof bytes);
    assert_true(len > 0);
    vt_write(rig->terminal, bytes, len);
}

static void await_text(struct rig *rig, const char *text)
{
    for (;; take_output(rig)) {
        AUTO_BUF struct buf row = {0};
        vt_capture(rig->terminal, 0, 1, 0, &row);
        if (strstr(buf_str(&row), text))
            return;
    }
}

static void start_and_answer(struct rig *rig)
{
    start(rig, "xterm-256color");
    await_text(rig, "ready");
    assert_int_equal(vt_modes(rig->terminal)->kitty_flags, 5);
    assert_false(fcntl(rig->slave, F_GETFL) & O_NONBLOCK);
    answer(rig);
    await_text(rig, "background 102030");
}

static void await_main_screen(struct rig *rig)
{
    while (vt_modes(rig->terminal)->alt_screen)
        take_output(rig);
}

/* Gives the status with which the program ended or stopped. */
static int expect_restored(struct rig *rig)
{
    int status;
    struct termios now;
    assert_int_equal(waitpid(rig->pid, &status, WUNTRACED), rig->pid);
    await_main_screen(rig);
    tcgetattr(rig->slave, &now);
    assert_int_equal(now.c_lflag, rig->cooked.c_lflag);
    assert_int_equal(now.c_oflag, rig->cooked.c_oflag);
    struct vt *fresh = vt_new(1, 1, 0);
    assert_memory_equal(vt_modes(rig->terminal), vt_modes(fresh), sizeof(struct vt_modes));
    vt_free(fresh);
    assert_true(vt_cursor(rig->terminal).visible);
    return status;
}

static void finish(struct rig *rig)
{
    close(rig->master);
    close(rig->slave);
    vt_free(rig->terminal);
    buf_free(&rig->replies);
}

static void every_way_out_restores(void **state)
{
    static const struct {
        const char *keys;
        int signal, status;
    } ways[] = {
        {"q", 0, 0},
        {"e", 0, 0},
        {"", SIGTERM, 0},
        {"", SIGHUP, 0},
        {"", SIGINT, 0},
        {"", SIGQUIT, 0},
        {"", SIGSEGV, SIGSEGV},
        {"", SIGABRT, SIGABRT},
        {"", SIGBUS, SIGBUS},
        {"", SIGUSR1, SIGUSR1},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(ways); i++) {
        struct rig rig;
        start_and_answer(&rig);
        send_text(&rig, ways[i].keys);
        kill(rig.pid, ways[i].signal);
        assert_int_equal(expect_restored(&rig) & ~WCOREFLAG, ways[i].status);
        finish(&rig);
    }
}

static void suspension_and_resizing_repaint(void **state)
{
    struct rig rig;
    (void)state;
    start_and_answer(&rig);
    kill(rig.pid, SIGTSTP);
    assert_true(WIFSTOPPED(expect_restored(&rig)));
    kill(rig.pid, SIGCONT);
    await_text(&rig, "background 102030");
    answer(&rig);

    ioctl(rig.master, TIOCSWINSZ, &(struct winsize){20, 70, 0, 0});
    kill(rig.pid, SIGWINCH);
    await_text(&rig, "70x20");
    answer(&rig);
    send_text(&rig, "tZ");
    await_text(&rig, "Z");
    assert_string_equal(vt_title(rig.terminal), "a\\b");

    vt_set_outer(rig.terminal, &(struct vt_outer){.fg = VT_RGB(1), .bg = VT_RGB(0xfafafa)});
    answer(&rig);
    while (!strstr(buf_str(&rig.replies), "\033[?6"))
        take_output(&rig);
    answer(&rig);
    await_text(&rig, "background fafafa");
    send_text(&rig, "q");
    assert_int_equal(expect_restored(&rig), 0);
    finish(&rig);
}

static void late_replies_do_not_reach_the_shell(void **state)
{
    struct rig rig;
    char line[8];
    (void)state;
    start(&rig, "no-such-terminal");
    await_text(&rig, "ready");
    send_text(&rig, "q");
    await_main_screen(&rig);
    answer(&rig);
    assert_int_equal(expect_restored(&rig), 0);
    send_text(&rig, "ls\n");
    assert_int_equal(read(rig.slave, line, sizeof line), 3);
    finish(&rig);
}

static void a_stalled_terminal_blocks_nothing(void **state)
{
    struct rig rig;
    (void)state;
    start_and_answer(&rig);
    send_text(&rig, "f");
    await_text(&rig, "latest");
    send_text(&rig, "fq");
    assert_int_equal(expect_restored(&rig), 0);
    finish(&rig);
}

static void a_hang_up_ends_it_and_dumb_is_refused(void **state)
{
    struct rig rig;
    int status;
    (void)state;
    start_and_answer(&rig);
    finish(&rig);
    waitpid(rig.pid, &status, 0);
    assert_int_equal(status, 0);

    start(&rig, "dumb");
    assert_int_equal(WEXITSTATUS(expect_restored(&rig)), REFUSED);
    finish(&rig);
}

static void the_environment_decides_the_colors(void **state)
{
    static const struct {
        const char *term, *name, *value;
        int colors;
    } cases[] = {
        {"xterm-256color", "LANG", "C", 256},
        {"xterm-256color", "COLORTERM", "truecolor", CAPS_TRUECOLOR},
        {"xterm-256color", "NO_COLOR", "1", 0},
        {"xterm-kitty", "LANG", "C", CAPS_TRUECOLOR},
        {"screen", "TMUX", "socket", CAPS_TRUECOLOR},
        {"xterm", "TMUX", "socket", 8},
        {"vt100", "COLORTERM", "truecolor", 0},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct caps caps;
        clearenv();
        setenv("TERM", cases[i].term, 1);
        setenv(cases[i].name, cases[i].value, 1);
        assert_null(caps_detect(&caps));
        assert_int_equal(caps.colors, cases[i].colors);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_out_restores),
        cmocka_unit_test(suspension_and_resizing_repaint),
        cmocka_unit_test(late_replies_do_not_reach_the_shell),
        cmocka_unit_test(a_stalled_terminal_blocks_nothing),
        cmocka_unit_test(a_hang_up_ends_it_and_dumb_is_refused),
        cmocka_unit_test(the_environment_decides_the_colors),
    };
    alarm(120);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
