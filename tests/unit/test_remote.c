#include "tests/unit/check.h"

#include <string.h>

#include "backend/remote/screening.h"

enum {
    TRIALS = 20000,
    PIECES_MAX = 12
};

static void test_every_string_is_cleaned_but_a_wish(void **state)
{
    static const char text[] =
        "{\"a\":[{\"b\":\"x\\u001b\\u0000y\\n\"},1,null,\"\"],\"k\\u0007\":1,"
        "\"wish\":{\"args\":[\"\\u001b\"]}}";
    AUTO_JS json_object *message = js_parse(text, strlen(text));
    (void)state;
    screening_message(message);
    assert_string_equal(
        js_text(message, false),
        "{\"a\":[{\"b\":\"x??y\\n\"},1,null,\"\"],\"wish\":{\"args\":[\"\\u001b\"]}}");
}

static uint32_t draw(uint32_t *seed, size_t below)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % below;
}

static void assert_only_colours(const char *text)
{
    for (const char *at = text; (at = strchr(at, '\033')); at++) {
        assert_int_equal(at[1], '[');
        assert_int_equal(at[2 + strspn(at + 2, "0123456789:;")], 'm');
    }
    assert_null(strchr(text, '\a'));
    assert_null(strstr(text, "\xc2\x9b"));
}

static void test_output_has_only_colours_however_it_is_cut(void **state)
{
    static const char *const pieces[] = {"\033", "[",     "]",       "8;",    "\\", "m",
                                         "31",   ";",     "n",       "\a",    "é",  "\xc2",
                                         "\x9b", "\033[", "\033]8;", "\033\\"};
    uint32_t seed = 9;
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        AUTO_BUF struct buf in = {0}, held = {0}, whole = {0}, cut = {0};
        for (uint32_t count = 1 + draw(&seed, PIECES_MAX); count > 0; count--)
            buf_puts(&in, pieces[draw(&seed, COUNT(pieces))]);
        screening_output(in.data, in.len, &whole);
        for (size_t i = 0; i < in.len; i++) {
            buf_u8(&held, in.data[i]);
            buf_drop(&held, screening_output(held.data, held.len, &cut));
        }
        assert_only_colours(buf_str(&whole));
        assert_string_equal(buf_str(&cut), buf_str(&whole));
    }
}

static void test_a_ration_lasts_a_second(void **state)
{
    struct ration ration = {0};
    (void)state;
    assert_int_equal(ration_take(&ration, 5000, 2), 0);
    assert_int_equal(ration_take(&ration, 5100, 2), 0);
    assert_int_equal(ration_take(&ration, 5200, 2), 800);
    assert_int_equal(ration_take(&ration, 6000, 2), 0);
}

static bool fits(const char *head, const char *item, size_t count)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, head);
    while (count-- > 0)
        buf_puts(&text, item);
    return screening_fits(text.data, text.len);
}

static void test_values_are_counted_wherever_the_parser_would_find_them(void **state)
{
    (void)state;
    assert_true(fits("[", "{},", 40000));
    assert_false(fits("[", "{},", 50000));
    assert_false(fits("[", "0,", 400000));
    assert_true(fits("[\"\\\"'/", "{},", 500000));
    assert_false(fits("[\"\\\\\",", "{},", 50000));
    assert_false(fits("[/*\"*/", "{},", 50000));
    assert_false(fits("['\"',", "{},", 50000));
    assert_false(fits("\"", "x", 4 << 20));
}

static void test_a_host_that_never_stops_gets_a_third_of_the_time(void **state)
{
    uint64_t share = 0, now = 1000000, worked = 0;
    (void)state;
    assert_int_equal(share_take(&share, now, 30000), 0);
    for (; now < 61000000; worked += 7000) {
        now += 7000;
        now += share_take(&share, now, 7000) * 1000;
    }
    assert_in_range(worked, 19500000, 20500000);
    assert_in_range(share_take(&share, now, 60000000), 500, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_string_is_cleaned_but_a_wish),
        cmocka_unit_test(test_output_has_only_colours_however_it_is_cut),
        cmocka_unit_test(test_a_ration_lasts_a_second),
        cmocka_unit_test(test_values_are_counted_wherever_the_parser_would_find_them),
        cmocka_unit_test(test_a_host_that_never_stops_gets_a_third_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
