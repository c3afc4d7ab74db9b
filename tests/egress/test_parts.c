/* The pure parts of the proxy, and its confinement. */
#include "tests/unit/check.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/egress/confine.h"
#include "backend/egress/hello.h"
#include "backend/egress/mask.h"
#include "backend/egress/push.h"
#include "backend/egress/upstream.h"
#include "backend/egress/verdict.h"

static struct host authority(const char *text)
{
    struct host host;
    if (!host_parse_authority(text, strlen(text), 443, &host))
        fail_msg("%s does not parse", text);
    return host;
}

TEST(names_have_one_spelling)
{
    static const char *const good[][2] = {
        {"Example.COM.", "example.com"}, {"a_b.xn--p1ai:80", "a_b.xn--p1ai:80"},
        {"1.example", "1.example"},      {"example.0xg:00443", "example.0xg"},
        {"192.0.2.1", "192.0.2.1"},      {"[2001:DB8:0::1]:8", "[2001:db8::1]:8"},
    };
    static const char *const bad[] = {
        "",      ".",       ".a",         "a..b",      "a..",       "a b",
        "a/b",   "a@b",     "*.a",        "a\r\n",     "é.com",     "127.1",
        "a.0x",  "a.1",     "0x7f.0.0.1", "010.0.0.1", "a:",        "a:0",
        "a:+80", "a:65536", "a:80:80",    "::1",       "[::1",      "[::1]x",
        "[a.b]", "[::1%1]", ":80",        "1.2.3.4.",  "[1.2.3.4]", "a:4294967376"};
    struct host host;
    for (size_t i = 0; i < COUNT(good); i++) {
        AUTO_BUF struct buf text = {0};
        host = authority(good[i][0]);
        host_write(&host, 443, &text);
        assert_string_equal(buf_str(&text), good[i][1]);
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        if (host_parse_authority(bad[i], strlen(bad[i]), 443, &host))
            fail_msg("%s parses", bad[i]);
    assert_false(host_parse("a.com\0.b.com", 12, &host));

    char name[300];
    for (size_t i = 0; i < sizeof name; i++)
        name[i] = i % 64 == 63 ? '.' : 'a';
    assert_true(host_parse(name, 253, &host));
    assert_false(host_parse(name, 254, &host));
    name[63] = 'a';
    assert_false(host_parse(name, 64, &host));
}

TEST(rules_match_whole_labels)
{
    char rule[HOST_NAME_SIZE];
    assert_true(host_parse_rule("*.X.com.", rule));
    assert_true(host_matches(rule, "a.x.com") && host_matches(rule, "a.b.x.com"));
    assert_false(host_matches(rule, "x.com") || host_matches(rule, "ax.com"));
    assert_false(host_matches("x.com", "a.x.com") || host_matches("x.com", "x.com.a"));
    static const char *const bad[] = {"*", "*.", "*x.com", "a.*.com", "1.2.3.4", "*.3.4", "a:80"};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(host_parse_rule(bad[i], rule));
}

TEST(the_order_of_a_verdict)
{
    static const char text[] =
        "{'default':'ask','allow':['*.a.com','out.org'],'deny':['no.a.com'],"
        "'ceilings':[['*.com'],['*.a.com','b.com','r.com','out.org']],'routes':["
        "{'host':'r.com','address':'::1','to_port':81},"
        "{'host':'no.a.com','address':'::1','to_port':81},"
        "{'host':'out.org','address':'::1','to_port':81}]}";
    static const struct {
        const char *host;
        enum verdict_action action;
    } cases[] = {
        {"x.a.com", VERDICT_ALLOW}, {"x.a.com:80", VERDICT_ALLOW}, {"x.a.com:81", VERDICT_DENY},
        {"no.a.com", VERDICT_DENY}, {"out.org", VERDICT_DENY},     {"c.com", VERDICT_DENY},
        {"b.com", VERDICT_ASK},     {"b.com:22", VERDICT_DENY},    {"r.com:81", VERDICT_ALLOW},
        {"r.com", VERDICT_ALLOW},   {"r.com:82", VERDICT_DENY},
    };
    AUTO_JS json_object *json = json_tokener_parse(text);
    struct net_policy policy;
    struct err err;
    assert_true(net_policy_read(json, &policy, &err));
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct host host = authority(cases[i].host);
        if (verdict_for_host(&policy, &host).action != cases[i].action)
            fail_msg("%s", cases[i].host);
    }
    net_policy_free(&policy);
}

static void expect_addresses(const char *kind, const char *list)
{
    AUTO_FREE char *copy = xstrdup(list);
    char *rest = copy;
    for (char *text; (text = strsep(&rest, " "));) {
        struct sockaddr_in four = {.sin_family = AF_INET};
        struct sockaddr_in6 six = {.sin6_family = AF_INET6};
        bool is_four = inet_pton(AF_INET, text, &four.sin_addr);
        assert_true(is_four || inet_pton(AF_INET6, text, &six.sin6_addr));
        const char *got = verdict_for_address(is_four ? (void *)&four : (void *)&six);
        if (strcmp(got ? got : "public", kind) != 0)
            fail_msg("%s is not %s", text, kind);
    }
}

TEST(only_public_addresses_are_dialled)
{
    expect_addresses("public", "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 "
                               "172.15.255.255 172.32.0.0 223.255.255.255 2606:4700::1 "
                               "::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101:: 2001:200::");
    expect_addresses("loopback", "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::127.0.0.1 "
                                 "2002:7f00:1::");
    expect_addresses("private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 "
                                "100.100.100.200 168.63.129.16 fc00:: fd00:ec2::254 "
                                "::ffff:10.0.0.1 64:ff9b::192.168.0.1");
    expect_addresses("link-local", "169.254.169.254 fe80::1 febf::1 ::ffff:169.254.169.254");
    expect_addresses("unspecified", "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0");
    expect_addresses("multicast", "224.0.0.1 ff02::1");
    expect_addresses("reserved", "255.255.255.255 192.0.0.192 198.19.0.1 ::127.0.0.1 fec0::1 "
                                 "::ffff:0:127.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1");
}

static void add_vector(struct buf *out, int width, const void *bytes, size_t len)
{
    while (width-- > 0)
        buf_u8(out, len >> 8 * width);
    buf_add(out, bytes, len);
}

/* With one server_name extension for each name, in records of `record` bytes. */
static enum hello_status read_hello(const char *const *names, size_t record, struct host *host)
{
    AUTO_BUF struct buf extensions = {0}, body = {0}, message = {0}, wire = {0};
    buf_add(&extensions, "\0\x17\0\0", 4);
    for (; *names; names++) {
        AUTO_BUF struct buf entry = {0}, list = {0};
        buf_u8(&entry, 0);
        add_vector(&entry, 2, *names, strlen(*names));
        add_vector(&list, 2, entry.data, entry.len);
        buf_add(&extensions, "\0\0", 2);
        add_vector(&extensions, 2, list.data, list.len);
    }
    buf_add(&body, (char[41]){3, 3, [36] = 2, 0x13, 1, 1}, 41);
    add_vector(&body, 2, extensions.data, extensions.len);
    buf_u8(&message, 1);
    add_vector(&message, 3, body.data, body.len);
    for (size_t at = 0; at < message.len; at += record) {
        buf_add(&wire, "\x16\3\1", 3);
        add_vector(&wire, 2, message.data + at, zmin(record, message.len - at));
    }
    for (size_t len = 0; len < wire.len; len++)
        assert_int_equal(hello_read(wire.data, len, host), HELLO_MORE);
    return hello_read(wire.data, wire.len, host);
}

TEST(a_hello_has_one_name_however_it_is_cut)
{
    struct host host;
    for (size_t record = 1; record < 100; record++) {
        assert_int_equal(read_hello((const char *[]){"A.com", NULL}, record, &host), HELLO_NAMED);
        assert_string_equal(host.name, "a.com");
    }
    assert_int_equal(read_hello((const char *[]){NULL}, 99, &host), HELLO_NAMELESS);
    assert_int_equal(read_hello((const char *[]){"a", "b", NULL}, 99, &host), HELLO_BAD);
    assert_int_equal(read_hello((const char *[]){"a b", NULL}, 99, &host), HELLO_BAD);
    assert_int_equal(hello_read("\x16\3\1\0\0", 5, &host), HELLO_BAD);
}

TEST(a_secret_is_masked_however_it_is_cut)
{
    static const char secret[] = "abab-ababc-key";
    AUTO_STRV struct strv secrets = {0};
    strv_add_all(&secrets, "x", secret);
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        AUTO_BUF struct buf text = {0}, got = {0};
        while (text.len < 80) {
            buf_add(&text, secret, draw_below(&seed, 3) ? draw_below(&seed, 14) : 14);
            buf_add(&text, "x", draw_below(&seed, 2));
        }
        struct mask mask = {.secrets = &secrets};
        for (size_t at = 0, len; at < text.len; at += len) {
            AUTO_BUF struct buf piece = {0};
            len = zmin(draw_below(&seed, 20), text.len - at);
            buf_add(&piece, text.data + at, len);
            mask_feed(&mask, &piece, at + len == text.len);
            buf_add(&got, piece.data, piece.len);
            if (len > 0 && text.data[at + len - 1] == 'x')
                assert_int_equal(got.len, at + len);
        }
        mask_free(&mask);
        assert_int_equal(got.len, text.len);
        for (size_t at = 0; at < text.len; at++) {
            if (strncmp(buf_str(&text) + at, secret, 14) != 0) {
                assert_int_equal(buf_str(&got)[at], text.data[at]);
                continue;
            }
            assert_memory_equal(buf_str(&got) + at + MASK_LEAD, "**********", 14 - MASK_LEAD);
            at += 13;
        }
    }
}

#define ID "0123456789012345678901234567890123456789"
#define IDS ID " " ID " "

static enum push_status read_push(const char *const *packets)
{
    AUTO_BUF struct buf body = {0}, branch = {0}, report = {0};
    AUTO_STRV struct strv globs = {0};
    strv_add_all(&globs, "main", "release/*");
    for (; *packets; packets++)
        buf_printf(&body, "%04zx%s", strlen(*packets) + 4, *packets);
    for (char *at = buf_str(&body); (at = memchr(at, '~', body.data + body.len - at));)
        *at = '\0';
    assert_int_equal(push_read(&body, &globs, &branch, &report), PUSH_MORE);
    buf_puts(&body, "0000PACK");
    return push_read(&body, &globs, &branch, &report);
}

/* A tilde stands for NUL. */
#define PUSH(...) read_push((const char *[]){__VA_ARGS__, NULL})

TEST(every_command_of_a_push_is_seen)
{
    assert_int_equal(PUSH(IDS "refs/heads/mainly~ caps", IDS "refs/tags/main"), PUSH_FREE);
    assert_int_equal(PUSH("shallow " ID, IDS "refs/heads/Main~ caps"), PUSH_PROTECTED);
    assert_int_equal(PUSH(IDS "refs/heads/a", IDS "refs/heads/release/1/2\n"), PUSH_PROTECTED);
    assert_int_equal(PUSH("push-cert~ caps", "certificate version 0.1\n\n", IDS "refs/he",
                          "ads/main\n", "push-cert-end\n"),
                     PUSH_PROTECTED);
    assert_int_equal(PUSH("push-cert", "x", "push-cert-end\n", IDS "refs/heads/main"),
                     PUSH_PROTECTED);
}

TEST(no_proxy_is_read_as_curl_reads_it)
{
    AUTO_JS json_object *json = json_tokener_parse(
        "{'https':' p:3128 ','no_proxy':'A.com, .b.com,*.c.com d.com:80,,10.0.0.0/8'}");
    AUTO_STRV struct strv warnings = {0};
    struct upstreams upstreams;
    upstreams_read(json, &upstreams, &warnings);
    static const char *const hosts[] = {"a.com",    "x.a.com", "b.com", "x.c.com",
                                        "d.com:80", "d.com",   "xa.com"};
    for (size_t i = 0; i < COUNT(hosts); i++) {
        struct host host = authority(hosts[i]);
        assert_int_equal(upstream_for(&upstreams, &host, true) != NULL, i >= 5);
        assert_null(upstream_for(&upstreams, &host, false));
    }
    assert_int_equal(upstreams.https.host.port, 3128);
    upstreams_free(&upstreams);
}

enum {
    UNCONFINED = 77
};

/* In a child. The number of the first check that fails, or 0. */
static int try_confined(const char *folder)
{
    AUTO_FREE char *inside = xasprintf("%s/audit", folder), *own = xasprintf("%s/new", inside),
                   *other = xasprintf("%s/other", folder);
    AUTO_STRV struct strv none = {0}, warnings = {0};
    struct err err;
    if (!file_make_dirs(inside, &err) || !file_replace(other, "x", 1, 0600, false, &err))
        return 1;
    AUTO_FREE char *applied = confine(&none, inside, &warnings);
    if (!strstr(applied, "Landlock") || !strstr(applied, "seccomp"))
        return UNCONFINED;
    bool checks[] = {
        open(own, O_WRONLY | O_CREAT, 0600) >= 0,
        socket(AF_INET, SOCK_STREAM, 0) >= 0,
        open(other, O_RDONLY) < 0 && errno == EACCES,
        unlink(other) < 0 && errno == EACCES,
        socket(AF_UNIX, SOCK_STREAM, 0) < 0,
        kill(getpid(), 0) < 0,
        mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED,
        execl("/bin/false", "false", NULL) < 0 && errno == ENOSYS,
        fork() < 0,
    };
    for (size_t i = 0; i < COUNT(checks); i++)
        if (!checks[i])
            return (int)i + 2;
    return 0;
}

TEST(confinement_leaves_only_the_network_and_the_audit)
{
    char folder[] = "/tmp/abx-confine-XXXXXX";
    assert_non_null(mkdtemp(folder));
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(try_confined(folder));
    waitpid(child, &status, 0);
    file_remove_tree(folder);
    if (WEXITSTATUS(status) == UNCONFINED) {
        print_message("this build has sanitizers, or this kernel lacks Landlock or seccomp\n");
        skip();
    }
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_have_one_spelling),
        cmocka_unit_test(rules_match_whole_labels),
        cmocka_unit_test(the_order_of_a_verdict),
        cmocka_unit_test(only_public_addresses_are_dialled),
        cmocka_unit_test(a_hello_has_one_name_however_it_is_cut),
        cmocka_unit_test(a_secret_is_masked_however_it_is_cut),
        cmocka_unit_test(every_command_of_a_push_is_seen),
        cmocka_unit_test(no_proxy_is_read_as_curl_reads_it),
        cmocka_unit_test(confinement_leaves_only_the_network_and_the_audit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
