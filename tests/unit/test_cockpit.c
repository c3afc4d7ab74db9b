#include "tests/unit/check.h"

#include <string.h>

#include "backend/base/text.h"
#include "tui/cockpit/action.h"
#include "tui/dialogs/field.h"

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
        struct place some = places.items[draw_below(&seed, places.count)];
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
    struct tree *tree = tree_grid((uint32_t[]){1, 2, 3, 4, 5}, 5, 3);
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
    for (const struct action *action = actions; action->keys; action++) {
        AUTO_FREE char *copy = xstrdup(action->keys);
        for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
            struct vt_key key;
            assert_true(vt_key_parse(name, &key));
            assert_ptr_equal(action_for_key(&key), action);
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
        cmocka_unit_test(cleaning_leaves_only_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
