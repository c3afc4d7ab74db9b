#include "tests/unit/check.h"

#include <stdlib.h>
#include <string.h>

#include "backend/sandbox/argv.h"

static const struct paths paths = {.home = "/home/u",
                                   .config = "/home/u/.config/abx-tui",
                                   .state = "/home/u/.local/state/abx-tui",
                                   .run = "/home/u/.local/state/abx-tui/run",
                                   .id = "1d"};

static struct facts laptop(void)
{
    return (struct facts){.version = 502,
                          .rootless = true,
                          .memory = true,
                          .cpus = true,
                          .pids = true,
                          .network = FACTS_PASTA,
                          .uid = 1234,
                          .gid = 1234,
                          .nofile = 4096,
                          .nproc = 999};
}

static void make_spec(struct spec *spec, const char *source)
{
    struct err err;
    spec_init(spec);
    spec->agent = xstrdup("shell");
    spec->dir = xstrdup(source);
    strv_add(&spec->command, "private-command");
    assert_true(spec_set(spec, "name", "one", &err) && spec_set(spec, "image", "img", &err) &&
                spec_set(spec, "network", "open", &err) &&
                spec_add_mount(spec, source, "/workspace/p", false, &err));
}

/* Each of `parts` must be in the command line; one that starts with "!" must not. */
static void check(const struct spec *spec, struct facts facts, const char *const *parts)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf line = {0};
    argv_run(spec, &facts, &paths, 0xabc, &argv);
    for (size_t i = 0; i < argv.len; i++)
        buf_printf(&line, "%s ", argv.items[i]);
    for (; *parts; parts++)
        if (!strstr(buf_str(&line), *parts + (**parts == '!')) != (**parts == '!'))
            fail_msg("%s: %s", *parts, line.data);
}
#define CHECK(spec, facts, ...) check(spec, facts, (const char *const[]){__VA_ARGS__, NULL})

TEST(the_defaults_are_hardened)
{
    AUTO_SPEC struct spec spec;
    make_spec(&spec, "/p");
    CHECK(&spec, laptop(), "--rm ", "--read-only ", "--cap-drop=ALL", "no-new-privileges",
          "--userns=keep-id:uid=1000,gid=1000", "--pids-limit 512", "--memory 4g", "--cpus 2 ",
          "destination=/tmp,tmpfs-size=1g", "destination=/home/agent,tmpfs-size=1g", "U=true",
          "--http-proxy=false", "--log-driver=none", "nofile=4096:4096", "--network=pasta ",
          "--name abx-one-00000abc", "--workdir /workspace/p", "!private-command", "!--publish",
          "!--env", "!relabel", "!--runtime");
}

TEST(the_command_follows_the_host)
{
    AUTO_SPEC struct spec spec;
    struct facts facts = laptop();
    make_spec(&spec, "/p");
    facts.version = 503;
    facts.selinux = true;
    CHECK(&spec, facts, "--map-guest-addr,none", "/workspace/p,relabel=shared");
    facts = (struct facts){.version = 403, .runtime = "runc", .network = FACTS_SLIRP};
    CHECK(&spec, facts, "podman --runtime runc run", "--user 0:0", "!keep-id", "!--memory",
          "!--cpus", "allow_host_loopback=false");
}

TEST(what_the_host_cannot_do_is_told)
{
    AUTO_SPEC struct spec spec;
    AUTO_STRV struct strv warnings = {0};
    struct facts facts = laptop();
    struct err err;
    make_spec(&spec, "/p");
    assert_true(argv_check(&spec, &facts, &warnings, &err));
    assert_int_equal(warnings.len, 0);
    facts.cpus = false;
    assert_true(argv_check(&spec, &facts, &warnings, &err));
    assert_string_equal(warnings.items[0], "limits not enforced on this host: cpus");
    facts.network = FACTS_NO_NETWORK;
    assert_false(argv_check(&spec, &facts, &warnings, &err));
}

TEST(a_path_cannot_add_mount_options)
{
    AUTO_SPEC struct spec spec;
    struct err err;
    make_spec(&spec, "/a,source=/etc\"x:y");
    CHECK(&spec, laptop(), "type=bind,\"source=/a,source=/etc\"\"x:y\",destination=/workspace/p");
    assert_false(spec_add_mount(&spec, "/a\nb", "/workspace/q", false, &err));
}

TEST(our_own_folders_are_covered_where_a_mount_would_show_them)
{
    AUTO_SPEC struct spec spec;
    make_spec(&spec, "/home/u");
    CHECK(&spec, laptop(), "type=tmpfs,destination=/workspace/p/.local/state/abx-tui,",
          "type=tmpfs,destination=/workspace/p/.config/abx-tui,");
}

TEST(values_are_read_as_people_type_them)
{
    /* The last column is how it reads back, or NULL when it is refused. */
    static const char *const cases[][3] = {
        {"memory", "4G", "4g"},      {"memory", " 1.5 GiB ", "1536m"},
        {"memory", "512MB", "512m"}, {"memory", "8388608", "8m"},
        {"memory", "512", NULL},     {"memory", "1e9", NULL},
        {"memory", "-1g", NULL},     {"memory", "g", NULL},
        {"memory", "1gg", NULL},     {"memory", "99999999999999999999999t", NULL},
        {"cpus", ".5", "0.5"},       {"cpus", "12", "12"},
        {"cpus", "0", NULL},         {"cpus", "1,5", NULL},
        {"cpus", "nan", NULL},       {"pids", "1.5", NULL},
        {"size", "80X24", "80x24"},  {"size", "0x5", NULL},
        {"size", "5000x5", NULL},    {"sandbox", "Off", "off"},
        {"clipboard", "No", "off"},  {"dns", "::1", "::1"},
        {"dns", "none", NULL},       {"name", "-x", NULL},
        {"image", "a b", NULL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_SPEC struct spec spec;
        struct err err;
        spec_init(&spec);
        if (spec_set(&spec, cases[i][0], cases[i][1], &err) != (cases[i][2] != NULL))
            fail_msg("%s %s", cases[i][0], cases[i][1]);
        AUTO_FREE char *text = spec_get(&spec, cases[i][0]);
        if (cases[i][2])
            assert_string_equal(text, cases[i][2]);
    }
}

TEST(a_spec_survives_json_and_is_checked_on_the_way_in)
{
    AUTO_SPEC struct spec spec, copy, bad;
    struct err err;
    make_spec(&spec, "/p");
    AUTO_JS json_object *json = spec_to_json(&spec);
    assert_true(spec_from_json(json, &copy, &err));
    AUTO_JS json_object *again = spec_to_json(&copy);
    assert_true(json_object_equal(json, again));
    js_set_str(json, "image", "--privileged");
    assert_false(spec_from_json(json, &bad, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_hardened),
        cmocka_unit_test(the_command_follows_the_host),
        cmocka_unit_test(what_the_host_cannot_do_is_told),
        cmocka_unit_test(a_path_cannot_add_mount_options),
        cmocka_unit_test(our_own_folders_are_covered_where_a_mount_would_show_them),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(a_spec_survives_json_and_is_checked_on_the_way_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
