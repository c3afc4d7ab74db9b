/* Block rules: the syntax, the matcher, and the seccomp engine with real execs. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/init/confine.h"
#include "backend/init/denials.h"
#include "backend/rules/rule.h"
#include "tests/rules/cases.h"
#include "tests/rules/rig.h"
#include "tests/unit/check.h"

enum {
    SHELL_CANNOT_RUN = 126
};

static void assert_holds(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "", part);
}

static void assert_refused(const char *rule, const char *reason)
{
    struct err err = {0};
    assert_false(rule_check(rule, &err));
    assert_true(err.usage);
    assert_holds(err.text, reason);
}

TEST(bad_rules_are_refused_with_the_reason)
{
    static const char *const bad[][2] = {{"", "names no program"},
                                         {":push", "names no program"},
                                         {"git", "a colon must follow"},
                                         {"git push a:b", "a colon must follow"},
                                         {"/usr/bin/git:", "without its folder"},
                                         {"git:*", "no wildcards"},
                                         {"git:commit 'a b'", "quotes"},
                                         {"git:\033[2J", "printable"},
                                         {"git:\xc3\xa9", "ASCII"},
                                         {"git:1 2 3 4 5 6 7 8 9", "at most 8 words"}};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_refused(bad[i][0], bad[i][1]);
    AUTO_FREE char *name = xasprintf("%064d:", 0), *word = xasprintf("a:%064d", 0);
    AUTO_FREE char *text = xasprintf("a:%254s", "b"), *longest = xasprintf("%063d:%063d", 0, 0);
    assert_refused(name, "name is at most 63");
    assert_refused(word, "word is at most 63");
    assert_refused(text, "at most 255");
    struct err err;
    assert_true(rule_check(longest, &err));
    assert_true(rule_check("git: 1 2 3 4 5 6 7  a:b ", &err));
}

static bool is_how(const struct rule_case *one, const char *how)
{
    return strcmp(one->how, how) == 0;
}

static bool matcher_denies(const struct rule_case *one)
{
    struct rule rule;
    struct err err;
    assert_true(rule_parse(one->rule, &rule, &err));
    const char *name = one->command.items[0];
    struct rule_exec exec = {
        .names = {name, name, name}, .args = one->command.items + 1, .count = one->command.len - 1};
    /* These ways leave only one of the three names. */
    static const char *const alone[RULE_NAMES] = {"applet", "symlink", "argv0"};
    for (size_t i = 0; i < RULE_NAMES; i++)
        if (is_how(one, alone[i]))
            exec.names[(i + 1) % RULE_NAMES] = exec.names[(i + 2) % RULE_NAMES] = "other";
    return rule_match(&rule, &exec) != RULE_ALLOWS;
}

TEST(the_matcher_agrees_with_the_table)
{
    cases_check(matcher_denies);
}

/* Makes the files for a case, and the command that reaches them. */
static void stage(struct rig *rig, const struct rule_case *one, struct strv *argv)
{
    char *const *args = one->command.items + 1;
    const char *name = one->command.items[0], *path = name;
    if (is_how(one, "script"))
        rig_script(rig, name, "#!/bin/sh\n");
    else if (is_how(one, "applet"))
        rig_link(rig, name, "probe");
    else if (is_how(one, "argv0"))
        path = "probe";
    else
        rig_program(rig, name, 0755);
    if (is_how(one, "symlink"))
        rig_link(rig, path = "other", name);
    if (is_how(one, "interpreter")) {
        AUTO_FREE char *text = xasprintf("#! %s/%s %s \n", rig->folder, name, *args++);
        rig_script(rig, path = "other", text);
    }
    if (is_how(one, "env"))
        strv_add_all(argv, "env", name);
    else
        strv_add_all(argv, "probe", "--via", one->how, path,
                     is_how(one, "path") || is_how(one, "argv0") ? name : "other");
    strv_extend(argv, (const char *const *)args);
}

static bool engine_denies(const struct rule_case *one)
{
    CLEANUP(rig_close) struct rig rig;
    AUTO_STRV struct strv argv = {0};
    rig_open(&rig, NULL);
    stage(&rig, one, &argv);
    rig_start(&rig, one->rule, true, &argv);
    int code = rig_wait(&rig, &rig.first);
    assert_int_equal(rig.first.denials.len, code != 0);
    if (code != 0) {
        assert_int_equal(code, is_how(one, "env") ? SHELL_CANNOT_RUN : EPERM);
        assert_holds(rig.first.denials.items[0], one->rule);
    }
    return code != 0;
}

TEST(the_engine_agrees_with_the_table)
{
    cases_check(engine_denies);
}

static int set_up(void **state)
{
    rig_open(*state = xmalloc(sizeof(struct rig)), NULL);
    rig_program(*state, "git", 0755);
    return 0;
}

static int tear_down(void **state)
{
    rig_close(*state);
    free(*state);
    return 0;
}

static struct rig *idle(void **state, const char *rules)
{
    rig_start_shell(*state, rules, false, "read line");
    return *state;
}

static void assert_says(struct rig *rig, const char *script, const char *part)
{
    AUTO_BUF struct buf out = {0};
    rig_exec(rig, script, &out);
    assert_holds(buf_str(&out), part);
}

static const char *denial(struct rig *rig, size_t index)
{
    while (rig->first.denials.len <= index)
        rig_turn(rig);
    return rig->first.denials.items[index];
}

static const char *failure_of(struct rig *rig, const char *rules)
{
    rig_start(rig, rules, true, &(struct strv){(char *[]){"git", "push", NULL}, 2});
    return rig->first.failure;
}

TEST(the_first_process_is_bound)
{
    assert_holds(failure_of(*state, "git:push"),
                 "git: it is blocked by the user's rule \"git:push\"");
}

TEST(a_bad_rule_fails_the_start)
{
    assert_holds(failure_of(*state, "curl:,git"), "bad block rule \"git\"");
}

TEST(too_many_rules_fail_the_start)
{
    AUTO_BUF struct buf rules = {0};
    for (int i = 0; i <= RULES_MAX; i++)
        buf_printf(&rules, "p%d:,", i);
    assert_holds(failure_of(*state, buf_str(&rules)), "at most 64 block rules");
}

static void forbid_seccomp(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code});
}

TEST(a_refused_filter_fails_the_start)
{
    CLEANUP(rig_close) struct rig rig;
    rig_open(&rig, forbid_seccomp);
    assert_holds(failure_of(&rig, "curl:"), "cannot enforce block rules: the kernel refuses");
}

TEST(without_rules_there_is_no_filter)
{
    struct rig *rig = idle(state, "");
    assert_false(process_has_filter(rig->first.process));
    AUTO_FREE char *same =
        xasprintf("[ \"$(grep Seccomp /proc/self/status)\" = \"$(grep Seccomp /proc/%d/status)\" ]",
                  getpid());
    assert_int_equal(rig_exec(rig, same, NULL), 0);
}

TEST(rules_change_live)
{
    struct rig *rig = idle(state, "curl:,git:push");
    assert_true(process_has_filter(rig->first.process));
    assert_int_equal(rig_exec(rig, "git push", NULL), SHELL_CANNOT_RUN);
    rig_set_rules(rig, "");
    assert_int_equal(rig_exec(rig, "git push && probe --via hidden git git push", NULL), 0);
    rig_set_rules(rig, "git:pull");
    rig_set_rules(rig, "git:push,bad");
    assert_int_equal(rig_exec(rig, "git push", NULL), 0);
    assert_int_equal(rig_exec(rig, "git pull", NULL), SHELL_CANNOT_RUN);
}

TEST(rules_hold_and_denials_wait_while_the_server_is_away)
{
    struct rig *rig = idle(state, "git:push");
    rig_leave(rig);
    assert_int_equal(rig_exec(rig, "git push 'a b'", NULL), SHELL_CANNOT_RUN);
    rig_adopt(rig);
    assert_true(process_has_filter(rig->first.process));
    assert_string_equal(denial(rig, 0), "git:push => git push 'a b'");
}

TEST(the_caller_is_told_why)
{
    static const char told[] = "abx-tui: this command is blocked by the user's rule \"git:push\"\n";
    struct rig *rig = idle(state, "git:push");
    assert_says(rig, "git push", told);
    assert_says(rig, "probe --via thread git git push 2>log; cat log", told);
    assert_says(rig, "probe --via socket git git push", told);
    assert_says(rig, "git add $(seq 2000)", "too long to check");
    assert_says(rig, ": >log; probe --via path git git push 2<log; echo \"[$(cat log)]\"", "[]");
    assert_int_equal(rig_exec(rig, "probe --via clogged git git push", NULL), EPERM);
}

TEST(denials_are_clean_and_bounded)
{
    struct rig *rig = idle(state, "git:push");
    rig_exec(rig, "git push '\033[2J\n' $(seq 1000)", NULL);
    assert_holds(denial(rig, 0), "git push '?[2J?' 1 2 3");
    assert_int_equal(strlen(denial(rig, 0)), strlen("git:push => ") + INIT_COMMAND_LINE_MAX);
}

TEST(what_cannot_be_inspected_is_denied)
{
    struct rig *rig = idle(state, "curl:");
    rig_program(rig, "sealed", 0111);
    assert_int_equal(rig_exec(rig, "probe --via hidden git git", NULL), EPERM);
    assert_string_equal(denial(rig, 0), " => (a command of probe that cannot be inspected)");
    assert_int_equal(rig_exec(rig, "sealed", NULL), 0);
    assert_int_equal(rig_exec(rig, "sealed --via path git git", NULL), EPERM);
}

TEST(an_exec_that_would_fail_keeps_its_error)
{
    struct rig *rig = idle(state, "curl:,loop:,etc:");
    rig_link(rig, "loop", "loop");
    assert_int_equal(rig_exec(rig, "probe --via path curl curl", NULL), ENOENT);
    assert_int_equal(rig_exec(rig, "probe --via path git/curl curl", NULL), ENOTDIR);
    assert_int_equal(rig_exec(rig, "probe --via path loop loop", NULL), ELOOP);
    assert_int_equal(rig_exec(rig, "probe --via path /../etc etc", NULL), EACCES);
    assert_int_equal(rig->first.denials.len, 0);
}

TEST(the_32_bit_calls_are_bound)
{
    struct rig *rig = idle(state, "git:push");
#ifdef __x86_64__
    bool available = rig_exec(rig, "probe --via i386 git git", NULL) < 128;
#else
    bool available = false;
#endif
    if (!available) {
        print_message("this test needs an x86-64 kernel that takes i386 system calls\n");
        skip();
    }
    static const char *const ways[] = {"i386", "i386-at", "x32", "x32-at"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        AUTO_FREE char *blocked = xasprintf("probe --via %s git other -C . push", ways[i]);
        AUTO_FREE char *allowed = xasprintf("probe --via %s git other status", ways[i]);
        assert_int_equal(rig_exec(rig, blocked, NULL), EPERM);
        assert_string_equal(denial(rig, i), "git:push => other -C . push");
        /* Most kernels lack x32, which they say only after the filter. */
        int code = rig_exec(rig, allowed, NULL);
        assert_true(code == 0 || (ways[i][0] == 'x' && code == ENOSYS));
    }
}

TEST(a_flood_is_counted_and_the_exit_still_arrives)
{
    struct rig *rig = *state;
    rig_start_shell(rig, "git:", true, "probe --repeat 1000 git; exit 7");
    /* A server that reads no report until the flood is over. */
    AUTO_BUF struct buf out = {0};
    assert_true(fd_read_all(rig->first.fds[1], 4096, &out));
    assert_int_equal(rig_wait(rig, &rig->first), 7);
    assert_true(rig->first.lost > 0);
    assert_int_equal(rig->first.denials.len + rig->first.lost, 1000);
}

TEST(denials_leave_room_in_a_socket_that_nobody_reads)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct denials denials = {0};
    for (int64_t second = 0; second < 10000; second++) {
        denials_add(&denials, "git:", "git");
        denials_send(&denials, ends[0], second * 1000);
    }
    assert_int_equal(denials.count, DENIALS_MAX);
    denials_finish(&denials, ends[0]);
    assert_int_equal(denials.count + denials.lost, 0);
    assert_int_equal(write(ends[0], "exit", 4), 4);
    close(ends[0]);
    close(ends[1]);
}

TEST(callers_that_die_or_stop_hold_nobody_up)
{
    struct rig *rig = idle(state, "git:push");
    static const char script[] = "for i in $(seq 100); do git & p=$!; kill -STOP $p; git; kill "
                                 "-KILL $p; git & kill -KILL $!; done; git";
    assert_int_equal(rig_exec(rig, script, NULL), 0);
    assert_int_equal(rig_exec(rig, "git push", NULL), SHELL_CANNOT_RUN);
    assert_string_equal(denial(rig, 0), "git:push => git push");
}

/* Exits with a bit for each thing that went wrong, or with 255 where there is no Landlock. */
static void try_writes(const struct rig *rig)
{
    bool staged = chdir(rig->folder) == 0 && mkdir("in", 0700) == 0 && mkdir("in/deep", 0700) == 0;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        !confine_writes(&(struct strv){(char *[]){"/", NULL}, 1}))
        _exit(255);
    confine_writes(&(struct strv){(char *[]){"in", "git", "missing", "probe/below", NULL}, 4});
    bool works = creat("in/file", 0600) >= 0 && rename("in/file", "in/deep/file") == 0 &&
                 open("git", O_WRONLY) >= 0 && open("probe", O_RDONLY) >= 0;
    bool holds = creat("file", 0600) < 0 && open("probe", O_WRONLY) < 0 && unlink("probe") < 0 &&
                 rename("in/deep/file", "file") < 0 && symlink("../probe", "in/link") == 0 &&
                 open("in/link", O_WRONLY) < 0;
    _exit(!staged + 2 * !works + 4 * !holds);
}

TEST(landlock_keeps_writes_to_the_listed_places)
{
    int status;
    pid_t pid = fork();
    if (pid == 0)
        try_writes(*state);
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
    if (status == W_EXITCODE(255, 0)) {
        print_message("this test needs a kernel with Landlock 2\n");
        skip();
    }
    assert_int_equal(status, 0);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_rules_are_refused_with_the_reason),
        cmocka_unit_test(the_matcher_agrees_with_the_table),
        cmocka_unit_test(the_engine_agrees_with_the_table),
        RIGGED(the_first_process_is_bound),
        RIGGED(a_bad_rule_fails_the_start),
        RIGGED(too_many_rules_fail_the_start),
        cmocka_unit_test(a_refused_filter_fails_the_start),
        RIGGED(without_rules_there_is_no_filter),
        RIGGED(rules_change_live),
        RIGGED(rules_hold_and_denials_wait_while_the_server_is_away),
        RIGGED(the_caller_is_told_why),
        RIGGED(denials_are_clean_and_bounded),
        RIGGED(what_cannot_be_inspected_is_denied),
        RIGGED(an_exec_that_would_fail_keeps_its_error),
        RIGGED(the_32_bit_calls_are_bound),
        RIGGED(a_flood_is_counted_and_the_exit_still_arrives),
        cmocka_unit_test(denials_leave_room_in_a_socket_that_nobody_reads),
        RIGGED(callers_that_die_or_stop_hold_nobody_up),
        RIGGED(landlock_keeps_writes_to_the_listed_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
