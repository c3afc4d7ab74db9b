#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "backend/base/file.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/inspect/runs.h"
#include "backend/egress/inspect/scrub.h"
#include "tests/unit/check.h"

#define KEY "canary-0123456789"
#define HIDDEN "[REDACTED:MY_KEY]"

static char directory[64];
static struct err err;

static int make_directory(void **state)
{
    (void)state;
    memcpy(directory, "/tmp/abx-audit-XXXXXX", sizeof "/tmp/abx-audit-XXXXXX");
    return mkdtemp(directory) ? 0 : -1;
}

static int remove_directory(void **state)
{
    (void)state;
    file_remove_tree(directory);
    return 0;
}

static struct audit *open_audit(const char *limits)
{
    AUTO_FREE char *text = xasprintf("{\"directory\":\"%s\",%s\"headers\":[\"x-private\"],"
                                     "\"query_parameters\":[\"api_key\"]}",
                                     directory, limits);
    AUTO_JS json_object *settings = js_parse(text, strlen(text));
    struct audit *audit = audit_open(settings, "../a b", &err);
    assert_non_null(audit);
    audit_add_secret(audit, "MY_KEY", KEY);
    return audit;
}

static char *finish(struct audit *audit)
{
    char *folder = xstrdup(audit_folder(audit));
    audit_finish(audit);
    return folder;
}

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return file_exists(path);
}

/* Also checks that the file is private, and holds not even the start of the key. */
static char *read_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    struct buf text = {0};
    struct stat info;
    assert_true(file_read(path, 64 << 20, &text, &err));
    assert_true(stat(path, &info) == 0 && (info.st_mode & 0777) == 0600);
    assert_true(stat(folder, &info) == 0 && (info.st_mode & 0777) == 0700);
    assert_null(strstr(buf_str(&text), "canary"));
    return buf_take(&text);
}

static json_object *read_entries(const char *folder)
{
    free(read_in(folder, RUN_LOG));
    AUTO_FREE char *text = read_in(folder, RUN_HAR);
    AUTO_JS json_object *har = js_parse(text, strlen(text));
    assert_non_null(har);
    return json_object_get(js_get(js_get(har, "log"), "entries"));
}

static const char *at(json_object *entries, const char *pointer)
{
    json_object *value = NULL;
    return json_pointer_get(entries, pointer, &value) == 0 ? json_object_get_string(value) : "";
}

static void add_body(struct audit_flow *flow, enum audit_side side, const char *text)
{
    for (; *text; text++)
        audit_body(flow, side, text, 1);
}

TEST(records_flows_without_their_secrets)
{
    struct audit *audit = open_audit("");
    struct audit_flow *flow =
        audit_begin(audit, "POST", "https://a.test/" KEY "/é?api%5Fkey=1&API_KEY=a+b&k=" KEY);
    struct audit_flow *socket = audit_begin(audit, "GET", "https://b.test/");
    audit_response(socket, 101, "Switching Protocols");
    audit_header(flow, AUDIT_REQUEST, "X-PRIVATE", "1");
    audit_header(flow, AUDIT_REQUEST, "authorization", "a sign-in");
    audit_header(flow, AUDIT_REQUEST, "X-Other", "\xff " KEY);
    add_body(flow, AUDIT_REQUEST, "{\"a\":\"" KEY "\"}");
    audit_message(socket, AUDIT_REQUEST, false, "say canary-", 11, false);
    audit_message(socket, AUDIT_RESPONSE, true, "\0\1", 2, true);
    audit_message(socket, AUDIT_REQUEST, false, "0123456789", 10, true);
    audit_header(flow, AUDIT_RESPONSE, "Content-Encoding", "deflate");
    audit_header(flow, AUDIT_RESPONSE, "Location", "/next?api_key=1");
    audit_response(flow, 401, "Bad " KEY);
    Bytef packed[128];
    uLongf len = sizeof packed;
    compress(packed, &len, (const Bytef *)"echo " KEY, strlen("echo " KEY));
    audit_body(flow, AUDIT_RESPONSE, (char *)packed, len);
    audit_note(flow, "about " KEY);
    audit_end(flow, NULL);

    AUTO_FREE char *folder = finish(audit);
    AUTO_JS json_object *entries = read_entries(folder);
    static const char *const expected[][2] = {
        {"/0/request/url", "https://a.test/%5BREDACTED:MY_KEY%5D/%C3%A9?api%5Fkey=%5BREDACTED%5D"
                           "&API_KEY=a+b&k=%5BREDACTED:MY_KEY%5D"},
        {"/0/request/queryString/0/name", "api_key"},
        {"/0/request/queryString/0/value", "[REDACTED]"},
        {"/0/request/queryString/1/value", "a b"},
        {"/0/request/headers/0/value", "[REDACTED]"},
        {"/0/request/headers/1/value", "[REDACTED]"},
        {"/0/request/headers/2/value", "? " HIDDEN},
        {"/0/request/postData/text", "{\"a\":\"" HIDDEN "\"}"},
        {"/0/request/bodySize", "25"},
        {"/0/response/status", "401"},
        {"/0/response/redirectURL", "/next?api_key=%5BREDACTED%5D"},
        {"/0/response/content/text", "echo " HIDDEN},
        {"/0/response/content/size", "22"},
        {"/0/comment", "about " HIDDEN},
        {"/1/_webSocketMessages/0/data", "AAE="},
        {"/1/_webSocketMessages/1/data", "say " HIDDEN},
        {"/1/_webSocketMessages/1/type", "send"},
        {"/1/response/_error", "the session ended"}};
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_string_equal(at(entries, expected[i][0]), expected[i][1]);
}

TEST(bodies_are_bounded_and_no_cut_leaves_part_of_a_key)
{
    struct audit *audit = open_audit("");
    AUTO_FREE char *text = xasprintf("%*s%*s", SCRUB_TEXT_MAX + 5, KEY, SCRUB_TEXT_MAX, "");
    struct audit_flow *flow = audit_begin(audit, "PUT", "http://a.test/");
    audit_body(flow, AUDIT_REQUEST, text, strlen(text));
    add_body(flow, AUDIT_RESPONSE, "a line\ncanary-0123");
    audit_end(flow, "the connection broke");
    flow = audit_begin(audit, "GET", "http://a.test/");
    audit_header(flow, AUDIT_RESPONSE, "Content-Encoding", "rot13");
    audit_response(flow, 200, "OK");
    add_body(flow, AUDIT_RESPONSE, "pnanel-0123456789");
    audit_end(flow, NULL);

    AUTO_FREE char *folder = finish(audit);
    AUTO_JS json_object *entries = read_entries(folder);
    assert_in_range(strlen(at(entries, "/0/request/postData/text")), 1000000, SCRUB_TEXT_MAX);
    assert_string_equal(at(entries, "/0/request/postData/comment"), "truncated");
    assert_string_equal(at(entries, "/0/request/bodySize"), "2097157");
    assert_string_equal(at(entries, "/0/response/content/text"), "a line\n");
    assert_string_equal(at(entries, "/1/response/content/text"), "");
    assert_non_null(strstr(at(entries, "/1/response/content/comment"), "left out"));
}

static char *only_run(void)
{
    AUTO_STRV struct strv names = {0};
    file_list(directory, &names);
    assert_int_equal(names.len, 1);
    return xasprintf("%s/%s", directory, names.items[0]);
}

static void run_apart(void (*run)(void))
{
    pid_t child = fork();
    if (child == 0) {
        run();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void crash_in_mid_line(void)
{
    struct audit *audit = open_audit("");
    struct audit_flow *flow = audit_begin(audit, "POST", "https://a.test/");
    audit_header(flow, AUDIT_REQUEST, "Content-Length", "2");
    add_body(flow, AUDIT_REQUEST, "hi");
    AUTO_FREE char *log = xasprintf("%s/" RUN_LOG, audit_folder(audit));
    fd_write_all(open(log, O_WRONLY | O_APPEND), "{\"flow\":2,\"eve", 14);
    raise(SIGKILL);
}

TEST(the_next_run_writes_the_har_of_one_that_crashed)
{
    run_apart(crash_in_mid_line);
    AUTO_FREE char *crashed = only_run();
    assert_false(has(crashed, RUN_HAR));
    audit_finish(open_audit(""));
    for (int waits = 0; waits < 3000 && !has(crashed, RUN_HAR); waits++)
        usleep(10000);
    AUTO_JS json_object *entries = read_entries(crashed);
    assert_int_equal(js_len(entries), 1);
    assert_string_equal(at(entries, "/0/request/postData/text"), "hi");
    assert_string_equal(at(entries, "/0/response/_error"), "the log ends before this flow does");
}

static void overflow_the_disk(void)
{
    signal(SIGXFSZ, SIG_IGN);
    struct audit *audit = open_audit("");
    dup2(audit_log_fd(audit), STDERR_FILENO);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
    AUTO_FREE char *text = xasprintf("%8000s", "");
    struct audit_flow *flow = audit_begin(audit, "POST", "https://a.test/");
    add_body(flow, AUDIT_REQUEST, text);
    audit_response(flow, 200, "OK");
    audit_finish(audit);
}

TEST(a_full_disk_loses_only_what_does_not_fit_and_says_so)
{
    run_apart(overflow_the_disk);
    AUTO_FREE char *folder = only_run();
    AUTO_FREE char *diagnostics = read_in(folder, RUN_DIAGNOSTICS);
    AUTO_JS json_object *entries = read_entries(folder);
    assert_string_equal(at(entries, "/0/response/status"), "200");
    assert_non_null(strstr(diagnostics, "the audit is losing records"));
}

static void put(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    assert_true(file_make_dirs(folder, &err));
    assert_true(file_replace(path, text, strlen(text), 0600, false, &err));
}

TEST(retention_touches_only_our_own_finished_runs)
{
    struct audit *running = open_audit("");
    AUTO_FREE char *annotated = finish(open_audit(""));
    AUTO_FREE char *copied = finish(open_audit(""));
    AUTO_FREE char *old = finish(open_audit(""));
    AUTO_FREE char *recent = finish(open_audit(""));
    AUTO_FREE char *kept = xasprintf("%s/kept", directory);
    AUTO_FREE char *foreign = xasprintf("%s/20200101T000000.000Z-theirs", directory);
    AUTO_FREE char *link = xasprintf("%s/20200101T000000.000Z-link", directory);
    put(annotated, "notes.txt", "mine");
    put(foreign, RUN_LOG, "{}\n");
    assert_true(rename(copied, kept) == 0 && symlink(kept, link) == 0);

    AUTO_FREE char *third = finish(open_audit("\"max_runs\":3,"));
    assert_true(has(annotated, "notes.txt") && !has(annotated, RUN_LOG));
    assert_true(has(old, RUN_HAR) && has(recent, RUN_HAR));

    AUTO_FREE char *log = xasprintf("%s/" RUN_LOG, old);
    struct timespec then = {.tv_sec = time(NULL) - 7200};
    assert_int_equal(utimensat(AT_FDCWD, log, (struct timespec[]){then, then}, 0), 0);
    audit_finish(open_audit("\"max_age_seconds\":3600,"));
    assert_true(!file_exists(old) && has(recent, RUN_HAR) && has(third, RUN_HAR));

    AUTO_FREE char *last = finish(open_audit("\"max_runs\":1,"));
    assert_true(!file_exists(recent) && !file_exists(third) && has(last, RUN_HAR));
    assert_true(has(kept, RUN_HAR) && has(foreign, RUN_LOG));
    assert_true(has(audit_folder(running), RUN_LOG) && !has(audit_folder(running), RUN_HAR));
    audit_finish(running);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(records_flows_without_their_secrets),
        IN_DIRECTORY(bodies_are_bounded_and_no_cut_leaves_part_of_a_key),
        IN_DIRECTORY(the_next_run_writes_the_har_of_one_that_crashed),
        IN_DIRECTORY(a_full_disk_loses_only_what_does_not_fit_and_says_so),
        IN_DIRECTORY(retention_touches_only_our_own_finished_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
