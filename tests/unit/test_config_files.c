#include "tests/unit/check.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/config/fragment.h"
#include "backend/config/lines.h"
#include "backend/config/outside.h"
#include "backend/config/yaml.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/image.h"

static void split(const char *text, struct strv *lines)
{
    struct err err;
    assert_true(lines_split("f", text, strlen(text), lines, &err));
}

TEST(env_files_are_read_as_a_shell_would_or_passed_over)
{
    static const char *const cases[][2] = {
        {"A=b", "b"},
        {"\xef\xbb\xbf  export A = b \r\n", "b"},
        {"A=one\rA=two", "two"},
        {"A=b#c # comment", "b#c"},
        {"A= # comment", ""},
        {"A='$B `x` \\' ", "$B `x` \\"},
        {"A=\"a \\\"$B\\\" \\n\\$\"", "a \"outer\" \\n$"},
        {"A=${B}x$UNSET$", "outerx$"},
        {"B=inner\nA=$B", "inner"},
        {"A=a\\ b", "a b"},
        {"A=$(id)", NULL},
        {"A=\"`id`\"", NULL},
        {"A=${B:-x}", NULL},
        {"A=b; id", NULL},
        {"A=b id", NULL},
        {"A='b", NULL},
        {"A: b", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        CLEANUP(outside_free) struct outside outside = {0};
        AUTO_STRV struct strv lines = {0};
        strv_add(&outside.values, "B=outer");
        split(cases[i][0], &lines);
        outside_read(&outside, "f", &lines);
        const char *value = strv_getenv(&outside.values, "A"), *wanted = cases[i][1];
        if (outside.notes.len != !wanted ||
            (wanted ? !value || strcmp(value, wanted) != 0 : !!value))
            fail_msg("%s gave %s", cases[i][0], value ? value : "nothing");
    }
}

TEST(a_fragment_is_joined_as_podman_will_read_it)
{
    AUTO_STRV struct strv lines = {0};
    AUTO_BUF struct buf out = {0};
    struct err err;
    split("# escape=`\n\nrun echo \\ \r\n# note\n  COPY from\n"
          "RUN --mount=type=cache,target=/c x\nENV A=b \\",
          &lines);
    assert_true(fragment_read("f", &lines, &out, &err));
    assert_string_equal(buf_str(&out),
                        "run echo   COPY from\nRUN --mount=type=cache,target=/c x\nENV A=b\n");
}

TEST(a_fragment_can_bring_nothing_in)
{
    static const char *const refused[] = {
        "FROM x",
        "\t from x",
        "\357\273\277ADD a b",
        "CO\\\nPY a b",
        "RUN true\rCOPY a b",
        "RUN true # \\x\nCOPY a b",
        "# comment \\\nCOPY a b",
        "ONBUILD COPY a b",
        "RUN <<END\nFROM x\nEND",
        "\fCOPY a b",
        "RUN --mount=type=bind,source=/,target=/m true",
        "RUN --mount=type=cache,target=/c --network=host true",
        "RUN --mount=type=cache,type=bind,target=/c true",
        "RUN --mount=type=cache,from=other,target=/c true",
    };
    for (size_t i = 0; i < COUNT(refused); i++) {
        AUTO_STRV struct strv lines = {0};
        AUTO_BUF struct buf out = {0};
        struct err err;
        split(refused[i], &lines);
        if (fragment_read("f", &lines, &out, &err))
            fail_msg("passed: %s", refused[i]);
    }
}

TEST(yaml_has_null_and_merges)
{
    static const char text[] = "a: &a {x: 1, y: ~}\nb: {x: 2, <<: *a, z: 'null'}";
    struct err err;
    AUTO_JS json_object *file = yaml_parse("f", text, strlen(text), &err);
    assert_string_equal(js_text(js_get(file, "b"), false),
                        "{\"x\":\"2\",\"z\":\"null\",\"y\":\"\"}");
}

TEST(paths_and_references_are_normalised)
{
    static const struct {
        char *(*function)(const char *text);
        const char *given, *wanted;
    } cases[] = {
        {path_clean, "/a//b/./c/../", "/a/b"},
        {path_clean, "/../..", "/"},
        {image_qualify, "golang:1.25", "docker.io/library/golang:1.25"},
        {image_qualify, "astral/uv:0.9", "docker.io/astral/uv:0.9"},
        {image_qualify, "example.com/a", "example.com/a"},
        {image_qualify, "host:5000/a", "host:5000/a"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_FREE char *got = cases[i].function(cases[i].given);
        assert_string_equal(got, cases[i].wanted);
    }
}

TEST(selinux_relabels_everything_or_says_that_it_does_not)
{
    const struct paths paths = {.config = "/c", .state = "/s", .run = "/s/run"};
    const struct facts facts = {
        .selinux = true, .memory = true, .cpus = true, .pids = true, .network = FACTS_PASTA};
    for (int keeps = 0; keeps < 2; keeps++) {
        AUTO_SPEC struct spec spec;
        AUTO_STRV struct strv argv = {0}, warnings = {0};
        struct err err;
        spec_init(&spec);
        spec.keeps_labels = keeps;
        assert_true(spec_add_mount(&spec, "/p", "/workspace/p", false, &err) &&
                    spec_add_mount(&spec, "/q", SPEC_HOME "/.config/q", true, &err) &&
                    argv_check(&spec, &facts, &warnings, &err));
        argv_confine(&spec, &facts, &paths, &argv);
        int relabelled = 0;
        for (size_t i = 0; i < argv.len; i++)
            relabelled += strstr(argv.items[i], ",relabel=shared") != NULL;
        assert_int_equal(relabelled, keeps ? 0 : 3);
        assert_int_equal(strv_has(&argv, "--security-opt=label=disable"), keeps);
        assert_int_equal(warnings.len, keeps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(env_files_are_read_as_a_shell_would_or_passed_over),
        cmocka_unit_test(a_fragment_is_joined_as_podman_will_read_it),
        cmocka_unit_test(a_fragment_can_bring_nothing_in),
        cmocka_unit_test(yaml_has_null_and_merges),
        cmocka_unit_test(paths_and_references_are_normalised),
        cmocka_unit_test(selinux_relabels_everything_or_says_that_it_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
