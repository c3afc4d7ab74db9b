/* History, resizing, checkpoints and the limits on what a pane can make us keep. */
#include "tests/unit/vt_support.h"
#include "vt/pack.h"
#include "vt/save.h"
#include "vt/state.h"

#define LINES "1\r\n2\r\n3\r\n4"

TEST(history_keeps_what_scrolls_off_the_top)
{
    static const char *const examples[][2] = {
        {"\n\n", "1|2"},
        {CSI "2S", "1|2"},
        {CSI "1;2r" CSI "2H\n", "1"},
        {CSI "2;4r" CSI "4H\n", ""},
        {CSI "H" CSI "M", ""},
        {CSI "?69h" CSI "1;2s" CSI "S", ""},
        {CSI "?1049hx" CSI "4S", ""},
        {"\n" CSI "3J\n", "2"},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_VT struct vt *vt = vt_with(8, 4, LINES);
        feed(vt, examples[i][0]);
        assert_history(vt, examples[i][1]);
    }
}

static void feed_numbered(struct vt *vt, int count)
{
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *line = xasprintf("line %05d of the log\r\n", i);
        feed(vt, line);
    }
}

TEST(history_is_limited_and_readable_at_random)
{
    AUTO_VT struct vt *vt = vt_new(30, 1, 5000);
    feed_numbered(vt, 12000);
    vt_trim(vt);
    pass_through_checkpoint(&vt);
    assert_int_equal(vt_history_rows(vt), 5000);
    assert_int_equal(vt_scrolled(vt), 12000);
    for (int i = 0; i < 200; i++) {
        int y = -5000 + i * 1237 % 5000;
        AUTO_FREE char *line = xasprintf("line %05d of the log", 12000 + y);
        assert_string_equal(rows_of(vt, y, y + 1, 0), line);
    }
}

TEST(trimming_compresses_history)
{
    AUTO_VT struct vt *vt = vt_new(30, 1, 5000);
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf after = {0};
    feed_numbered(vt, 5000);
    vt_save(vt, &before);
    vt_trim(vt);
    vt_save(vt, &after);
    assert_true(after.len < before.len / 2);
}

TEST(joining_undoes_only_soft_wraps)
{
    AUTO_VT struct vt *vt = vt_with(4, 3, "abc def中\r\n1234\r\n5");
    assert_string_equal(rows_of(vt, -9, 3, VT_CAPTURE_JOIN), "abc def中|1234|5");
    vt_free(vt);
    vt = vt_with(4, 1, "abcde" CSI "H" CSI "2Jnew");
    assert_string_equal(rows_of(vt, -9, 1, VT_CAPTURE_JOIN), "abcd|new");
    vt_free(vt);
    vt = vt_with(4, 3, "abcde" CSI "Lnew");
    assert_string_equal(rows_of(vt, 0, 3, VT_CAPTURE_JOIN), "abcd|new|e");
}

TEST(the_cursor_stays_on_its_glyph)
{
    AUTO_VT struct vt *vt = vt_with(8, 4, "abc中efghij" CSI "2G");
    vt_resize(vt, 4, 4);
    assert_screen(vt, "abc|中ef|ghij");
    assert_cursor(vt, 2, 2);
    vt_resize(vt, 20, 4);
    assert_screen(vt, "abc中efghij");
    assert_cursor(vt, 9, 0);
}

TEST(a_pending_wrap_survives_resizing)
{
    AUTO_VT struct vt *vt = vt_with(4, 3, "abcd");
    vt_resize(vt, 6, 3);
    assert_cursor(vt, 4, 0);
    vt_resize(vt, 2, 3);
    feed(vt, "e");
    assert_screen(vt, "ab|cd|e");
}

TEST(the_blank_after_a_prompt_wraps_too)
{
    AUTO_VT struct vt *vt = vt_with(8, 3, "abc$ ");
    vt_resize(vt, 4, 3);
    feed(vt, "x");
    assert_screen(vt, "abc$| x");
}

TEST(rows_move_between_screen_and_history)
{
    AUTO_VT struct vt *vt = vt_with(8, 4, LINES);
    vt_resize(vt, 8, 2);
    assert_history(vt, "1|2");
    assert_cursor(vt, 1, 1);
    vt_resize(vt, 8, 3);
    assert_screen(vt, "2|3|4");

    feed(vt, CSI "H" CSI "2J$");
    vt_resize(vt, 9, 6);
    assert_screen(vt, "$");
    vt_resize(vt, 9, 1);
    assert_history(vt, "1");
}

TEST(a_painted_background_does_not_wrap)
{
    AUTO_VT struct vt *vt = vt_with(8, 4, CSI "41ma" CSI "K" CSI "m\r\nb");
    vt_resize(vt, 3, 4);
    assert_string_equal(rows_of(vt, 0, 4, VT_CAPTURE_ANSI), CSI "0;41ma  " CSI "0m|b");
}

TEST(the_main_screen_reflows_behind_the_alternate)
{
    AUTO_VT struct vt *vt = vt_with(8, 4, "abcdef" CSI "?1049h" CSI "H123中");
    vt_resize(vt, 4, 4);
    assert_screen(vt, "123");
    feed(vt, CSI "?1049lg");
    assert_screen(vt, "abcd|efg");
}

TEST(shrinking_drops_margins_and_keeps_tabs)
{
    AUTO_VT struct vt *vt = vt_with(40, 20, CSI "4G\033H" CSI "?69h" CSI "30;40s" CSI "15;20r");
    feed(vt, CSI "20;40H\033"
                 "7" CSI "H");
    vt_resize(vt, 6, 2);
    feed(vt, "\033"
             "8x\r\n\ty");
    assert_screen(vt, "     x|   y");
}

TEST(all_of_history_reflows_and_comes_back)
{
    AUTO_VT struct vt *vt = vt_new(30, 5, 40000);
    feed(vt, CSI "4:3;58;5;9m" OSC "8;;x:/a\a👩‍💻 中文 styled" OSC "8;;\a" CSI "m\r\n");
    feed_numbered(vt, 5000);
    AUTO_FREE char *before = xstrdup(rows_of(vt, -40000, 5, VT_CAPTURE_ANSI));

    vt_resize(vt, 11, 7);
    vt_resize(vt, 7, 3);
    pass_through_checkpoint(&vt);
    assert_int_equal(vt_history_rows(vt), 2 + 3 * 5000 - 2);
    assert_string_equal(rows_of(vt, -40000, 3, VT_CAPTURE_ANSI | VT_CAPTURE_JOIN), before);
    vt_resize(vt, 30, 5);
    assert_string_equal(rows_of(vt, -40000, 5, VT_CAPTURE_ANSI), before);
}

static void start_link(struct vt *vt, int number, int len)
{
    AUTO_FREE char *link = xasprintf(OSC "8;;%0*d\a", len, number);
    feed(vt, link);
}

static struct vt_glyph glyph_at(struct vt *vt, int x, int y, struct buf *bytes)
{
    struct vt_row_reader row;
    bytes->len = 0;
    vt_row(vt, y, bytes);
    vt_row_open(&row, bytes->data, bytes->len);
    for (int i = 0; i <= x; i++)
        assert_true(vt_row_next(&row));
    return row.glyph;
}

TEST(links_and_clusters_are_bounded)
{
    AUTO_VT struct vt *vt = vt_with(80, 2, "e");
    AUTO_BUF struct buf row = {0};
    feed_times(vt, "\u0301", 10000);
    start_link(vt, 0, VT_LINK_MAX + 1);
    feed(vt, "x");
    for (int i = 0; i < 70; i++) {
        start_link(vt, i, VT_LINK_MAX);
        feed(vt, "x");
    }
    assert_int_equal(glyph_at(vt, 0, 0, &row).len, VT_CLUSTER_MAX - 1);
    assert_int_equal(glyph_at(vt, 1, 0, &row).link_len, 0);
    assert_int_equal(glyph_at(vt, 2, 0, &row).link_len, VT_LINK_MAX);
    assert_int_equal(glyph_at(vt, 71, 0, &row).link_len, 0);
    assert_true(row.len < VT_ROW_LINKS_MAX + 200);
}

TEST(a_flood_of_links_is_bounded_on_screen_and_in_history)
{
    AUTO_VT struct vt *vt = vt_new(80, 50, 100);
    for (int i = 0; i < 80 * 200; i++) {
        start_link(vt, i, VT_LINK_MAX);
        feed(vt, "x");
    }
    assert_true(vt->pool.bytes.len < 3 * VT_POOL_LIVE_MAX);
    assert_int_equal(strlen(rows_of(vt, 0, 50, VT_CAPTURE_JOIN)), 80 * 50);

    for (int i = 0; i < 1000; i++) {
        start_link(vt, i, VT_LINK_MAX);
        feed(vt, i % 4 ? "x" : "\r\nx");
    }
    assert_in_range(vt_history_rows(vt), 10, 50);
}

TEST(collecting_keeps_what_is_on_screen)
{
    AUTO_VT struct vt *vt = vt_with(8, 2, OSC "8;;x:/kept\a🇯🇵" OSC "8;;\a\n" CSI "?1049h");
    feed_times(vt, "\r" OSC "8;;x:/garbage\ae\u0301" OSC "8;;\a", 5000);
    feed(vt, CSI "?1049l");
    assert_true(vt->pool.bytes.len < 8192);
    assert_string_equal(rows_of(vt, 0, 1, VT_CAPTURE_ANSI), OSC "8;;x:/kept" ST "🇯🇵" OSC "8;;" ST);
}

TEST(the_row_reader_stops_at_what_is_unsafe)
{
    static const char *const tails[] = {"\033[2J", "\x7f", "\xc2\x9b", "\xe4\xb8",
                                        "\x0d\x02z\033z"};
    for (size_t i = 0; i < COUNT(tails); i++) {
        AUTO_FREE char *bytes = xasprintf("\001a%s", tails[i]);
        struct vt_row_reader row;
        vt_row_open(&row, bytes, strlen(bytes));
        assert_true(vt_row_next(&row));
        assert_false(vt_row_next(&row));
        assert_true(row.in.bad);
    }
}

TEST(damaged_and_newer_checkpoints_are_refused)
{
    AUTO_VT struct vt *vt = vt_with(8, 2, LINES);
    AUTO_BUF struct buf saved = {0};
    vt_save(vt, &saved);
    for (size_t i = 0; i < saved.len; i++) {
        assert_null(vt_restore(saved.data, i));
        saved.data[i] ^= 4;
        assert_null(vt_restore(saved.data, saved.len));
        saved.data[i] ^= 4;
    }
    saved.data[0] = VT_SAVE_VERSION + 1;
    saved.len -= 4;
    buf_u32(&saved, vt_save_checksum(saved.data, saved.len));
    assert_null(vt_restore(saved.data, saved.len));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(history_keeps_what_scrolls_off_the_top),
        cmocka_unit_test(history_is_limited_and_readable_at_random),
        cmocka_unit_test(trimming_compresses_history),
        cmocka_unit_test(joining_undoes_only_soft_wraps),
        cmocka_unit_test(the_cursor_stays_on_its_glyph),
        cmocka_unit_test(a_pending_wrap_survives_resizing),
        cmocka_unit_test(the_blank_after_a_prompt_wraps_too),
        cmocka_unit_test(rows_move_between_screen_and_history),
        cmocka_unit_test(a_painted_background_does_not_wrap),
        cmocka_unit_test(the_main_screen_reflows_behind_the_alternate),
        cmocka_unit_test(shrinking_drops_margins_and_keeps_tabs),
        cmocka_unit_test(all_of_history_reflows_and_comes_back),
        cmocka_unit_test(links_and_clusters_are_bounded),
        cmocka_unit_test(a_flood_of_links_is_bounded_on_screen_and_in_history),
        cmocka_unit_test(collecting_keeps_what_is_on_screen),
        cmocka_unit_test(the_row_reader_stops_at_what_is_unsafe),
        cmocka_unit_test(damaged_and_newer_checkpoints_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
