#include "tests/unit/check.h"

#include <string.h>

#include "backend/base/text.h"
#include "backend/config/edit.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/transcript.h"
#include "tui/dialogs/field.h"
#include "tui/dialogs/fuzzy.h"

static void assert_covers_once(const struct places *places, struct rect area)
{
    for (int y = area.y; y < area.y + area.rows; y++) {
        for (int x = area.x; x < area.x + area.cols; x++) {
            int covered = 0;
            for (size_t i = 0; i < places->count; i++) {
                struct rect with_divider = places->items[i].area;
                with_divider.cols++;
                covered += rect_contains(with_divider, x, y);
            }
            assert_int_equal(covered, 1);
        }
    }
}

TEST(panes_tile_the_stage_whatever_is_done_to_them)
{
    const struct rect area = {28, 0, 120, 40};
    struct tree *tree = tree_leaf(1);
    struct places places;
    uint64_t seed = 1;
    for (uint32_t next = 2; next < 400; next++) {
        tree_place(tree, area, &places);
        assert_covers_once(&places, area);
        struct seat some = places.items[draw_below(&seed, places.count)];
        uint32_t choice = draw_below(&seed, 3);
        if (choice == 0 && places.count > 1) {
            uint32_t heir = tree_remove(&tree, some.session);
            assert_non_null(tree_find(tree, heir));
            assert_null(tree_find(tree, some.session));
        } else if (choice == 1 && places.count < 5) {
            tree_split(tree, some.session, next, draw_below(&seed, 2));
        } else {
            tree_nudge(tree, area, some.session, draw_below(&seed, 4), 1);
        }
        AUTO_JS json_object *json = tree_to_json(tree);
        size_t count = tree_count(tree);
        tree_free(tree);
        tree = tree_from_json(json);
        assert_int_equal(tree_count(tree), count);
    }
    tree_free(tree);
}

TEST(a_grid_is_even_and_knows_its_neighbours)
{
    struct tree *tree = tree_grid((uint64_t[]){1, 2, 3, 4, 5}, 5, 3);
    struct places places;
    tree_place(tree, (struct rect){0, 0, 92, 20}, &places);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(places.items[i].area.cols, 30);
    assert_int_equal(places_neighbour(&places, 2, SIDE_LEFT), 1);
    assert_int_equal(places_neighbour(&places, 2, SIDE_RIGHT), 3);
    assert_int_equal(places_neighbour(&places, 3, SIDE_DOWN), 5);
    assert_int_equal(places_neighbour(&places, 4, SIDE_UP), 1);
    assert_int_equal(places_neighbour(&places, 1, SIDE_LEFT), 0);
    tree_free(tree);
}

TEST(every_bound_key_reaches_its_own_action)
{
    for (const struct action *action = actions; action->name; action++) {
        AUTO_FREE char *copy = xstrdup(action->keys);
        for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
            struct vt_key key;
            assert_true(vt_key_parse(name, &key));
            assert_ptr_equal(action_for_key(&(struct prefs){0}, &key), action);
        }
    }
}

TEST(a_field_edits_by_graphemes_with_readline_keys)
{
    static const char *const cases[][3] = {
        {"ae\u0301", "BSpace", "a"},     {"a🇯🇵日", "Left BSpace x", "ax日"},
        {"~/src/api", "C-w", "~/src/"},  {"one two", "M-b C-k Home Delete", "ne "},
        {"a\tb\033\r\n", "End", "a b?"}, {"", "BSpace Delete Left C-u", ""}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        CLEANUP(field_free) struct field field = {0};
        AUTO_FREE char *keys = xstrdup(cases[i][1]);
        field_set(&field, cases[i][0]);
        for (char *rest = keys, *name; (name = strsep(&rest, " "));) {
            struct vt_key key;
            assert_true(vt_key_parse(name, &key) && field_key(&field, &key));
        }
        assert_string_equal(field_text(&field), cases[i][2]);
    }
}

static void load(struct transcript *transcript, const char *output)
{
    struct vt *vt = vt_new(10, 3, 100);
    struct buf rows = {0};
    vt_write(vt, output, strlen(output));
    screen_write_rows(vt, -vt_history_rows(vt), &rows);
    transcript_load(transcript, &rows, 10);
    vt_free(vt);
}

static void assert_text(const struct transcript *transcript, struct point first, struct point last,
                        const char *expected)
{
    AUTO_BUF struct buf text = {0};
    transcript_text(transcript, first, last, &text);
    assert_string_equal(buf_str(&text), expected);
}

TEST(a_transcript_is_read_across_soft_wraps)
{
    CLEANUP(transcript_free) struct transcript t = {0};
    struct point at = {2, 1}, found;
    load(&t, "see http://example.test/x ok\r\n日本 Two  \r\n\r\nlast two");
    assert_text(&t, transcript_edge(&t, at, -1, false), transcript_edge(&t, at, 1, false),
                "http://example.test/x");
    assert_text(&t, transcript_edge(&t, at, -1, true), transcript_edge(&t, at, 1, true),
                "see http://example.test/x ok");
    assert_text(&t, (struct point){3, 3}, (struct point){0, 5}, "本 Two\n\nl");
    assert_true(transcript_find(&t, "://ex", at, -1, &found));
    assert_true(found.x == 8 && found.y == 0);
    assert_true(transcript_find(&t, "two", at, 1, &found));
    assert_true(found.x == 5 && found.y == 3);
    assert_true(transcript_find(&t, "Two", found, 1, &found));
    assert_int_equal(found.y, 3);
    assert_false(transcript_find(&t, "TWO", at, 1, &found));
    at = transcript_word(&t, found, 1, false);
    assert_true(at.x == 0 && at.y == 5);
    assert_int_equal(point_compare(transcript_word(&t, at, -1, false), found), 0);
    assert_int_equal(transcript_word(&t, at, 1, true).x, 3);
}

TEST(fuzzy_matching_prefers_runs_and_word_starts)
{
    assert_true(fuzzy_score("sr", "split-right") > fuzzy_score("sr", "cursor"));
    assert_true(fuzzy_score("API", "a map, its api") > fuzzy_score("api", "a map, it"));
    assert_true(fuzzy_score("light", "light theme") > fuzzy_score("light", "dark or light"));
    assert_true(fuzzy_score("ba", "ab") < 0);
    assert_int_equal(fuzzy_score("", "anything"), 0);
}

TEST(a_file_is_changed_with_its_comments_kept)
{
    /* Before, the changes, and after; or NULL when it is refused. */
    static const char *const cases[][3] = {
        {"# mine\ncpus: 1 # few\né: x\n", "{\"cpus\":\"4\",\"pids\":\"9\"}",
         "# mine\ncpus: 4 # few\né: x\npids: 9\n"},
        {"# only this", "{\"a\":[\"x:\"]}", "# only this\nversion: 1\na:\n  - \"x:\"\n"},
        {"\xef\xbb\xbf"
         "a: 1\r\nl:\r\n- x # c\r\n# end\r\n",
         "{\"a\":\"2\",\"l\":[\"x\",\"y\"]}",
         "\xef\xbb\xbf"
         "a: 2\r\nl:\r\n- x # c\r\n- y\r\n# end\r\n"},
        {"p:\n    one:\n        a: 1\nz: 1",
         "{\"p\":{\"one\":{\"b\":\"2\"},\"two\":{\"c\":\"3\"}}}",
         "p:\n    one:\n        a: 1\n        b: 2\n    two:\n      c: 3\nz: 1"},
        {"p: # later\nq: {}\nl: [a] # c\ns: one\n",
         "{\"p\":{\"a\":\"1\"},\"q\":{\"b\":[\"2\"]},\"l\":[\"b\"],\"s\":[\"two\"]}",
         "p: # later\n  a: 1\nq: {b: [2]}\nl: [a, b] # c\ns: [one, two]\n"},
        {"home-size: 1g\nt: |\n  text\n", "{\"home_size\":\"2g\",\"n\":\"1\"}",
         "home-size: 2g\nt: |\n  text\nn: 1\n"},
        {"a: &x {k: 1}\nb: *x\n", "{\"b\":{\"k\":\"2\"}}", NULL},
        {"a: [broken\n", "{\"a\":\"1\"}", NULL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf text = {0};
        AUTO_JS json_object *changes = js_parse(cases[i][1], strlen(cases[i][1]));
        struct err err;
        buf_puts(&text, cases[i][0]);
        if (edit_text("file", &text, changes, &err) != (cases[i][2] != NULL))
            fail_msg("%s", buf_str(&text));
        if (cases[i][2])
            assert_string_equal(buf_str(&text), cases[i][2]);
    }
}

TEST(cleaning_leaves_only_text)
{
    AUTO_FREE char *clean = text_cleaned("é\033[1m\xc2\x9b\xff\xe2\x80\xa8日");
    assert_string_equal(clean, "é?[1m???日");
    assert_int_equal(text_partial_tail("a\xe6\x97", 3), 2);
    assert_int_equal(text_partial_tail("a日", 4), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(panes_tile_the_stage_whatever_is_done_to_them),
        cmocka_unit_test(a_grid_is_even_and_knows_its_neighbours),
        cmocka_unit_test(every_bound_key_reaches_its_own_action),
        cmocka_unit_test(a_field_edits_by_graphemes_with_readline_keys),
        cmocka_unit_test(a_transcript_is_read_across_soft_wraps),
        cmocka_unit_test(fuzzy_matching_prefers_runs_and_word_starts),
        cmocka_unit_test(a_file_is_changed_with_its_comments_kept),
        cmocka_unit_test(cleaning_leaves_only_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
