/* What leaves the terminal: answers, titles, notifications, the clipboard and modes. */
#include "config.h"

#include "tests/unit/vt_support.h"
#include "vt/query.h"

struct example {
    const char *input, *told;
};

static const struct vt_outer dark = {
    .fg = VT_RGB(0xddeeff),
    .bg = VT_RGB(0x102030),
    .palette = {[1] = VT_RGB(0xaa0000)},
    .cell_width = 9,
    .cell_height = 20,
};

static struct buf told;

static void on_reply(void *context, const char *bytes, size_t len)
{
    (void)context;
    buf_add(&told, bytes, len);
}

static void on_bell(void *context)
{
    (void)context;
    buf_puts(&told, "<bell>");
}

static void on_notify(void *context, const char *title, const char *body)
{
    (void)context;
    buf_printf(&told, "<%s|%s>", title, body);
}

static void on_clipboard(void *context, const char *bytes, size_t len)
{
    (void)context;
    buf_printf(&told, "<copy %.*s>", (int)len, bytes);
}

static void on_hold(void *vt)
{
    buf_printf(&told, "<hold %s>", rows_of(vt, 0, 1, 0));
}

static struct vt *listened_to(void)
{
    static const struct vt_events events = {on_reply, on_bell, on_notify, on_clipboard, on_hold};
    struct vt *vt = vt_new(80, 24, 0);
    vt_set_events(vt, &events, vt);
    told.len = 0;
    return vt;
}

static void check(const struct example *examples, size_t count, const struct vt_outer *outer)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_VT struct vt *vt = listened_to();
        vt_set_outer(vt, outer);
        feed(vt, examples[i].input);
        assert_string_equal(buf_str(&told), examples[i].told);
    }
}

TEST(queries_get_true_answers)
{
    static const struct example examples[] = {
        {CSI "c", CSI "?62;6;22;52c"},
        {CSI ">c", CSI ">1;10;0c"},
        {CSI ">0q", DCS ">|abx-tui(" PACKAGE_VERSION ")" ST},
        {CSI "5n", CSI "0n"},
        {CSI "3;80Hx" CSI "6n" CSI "?6n", CSI "3;80R" CSI "?3;80R"},
        {CSI "5;9r" CSI "?6h\n" CSI "6n", CSI "2;1R"},
        {CSI "?2026$p" CSI "?2004h" CSI "?2004$p", CSI "?2026;2$y" CSI "?2004;1$y"},
        {CSI "?2027$p" CSI "?1016$p" CSI "8$p", CSI "?2027;3$y" CSI "?1016;0$y" CSI "8;0$y"},
        {CSI "4h" CSI "4$p", CSI "4;1$y"},
        {CSI "1;31m" DCS "$qm" ST, DCS "1$r0;1;31m" ST},
        {CSI "2;9r" DCS "$qr" ST, DCS "1$r2;9r" ST},
        {CSI "5 q" DCS "$q q" ST, DCS "1$r5 q" ST},
        {DCS "+q436f;5463" ST, DCS "1+r436F=323536" ST DCS "1+r5463" ST},
        {CSI ">4;2m" CSI "?4m" CSI ">4m" CSI "?4m", CSI ">4;2m" CSI ">4;0m"},
        {CSI "14t" CSI "16t" CSI "18t", CSI "4;480;720t" CSI "6;20;9t" CSI "8;24;80t"},
        {OSC "11;?\a", OSC "11;rgb:1010/2020/3030\a"},
        {OSC "10;?;?" ST, OSC "10;rgb:dddd/eeee/ffff" ST OSC "11;rgb:1010/2020/3030" ST},
        {OSC "4;1;?;67;?\a", OSC "4;1;rgb:aaaa/0000/0000\a" OSC "4;67;rgb:5f5f/8787/afaf\a"},
        {OSC "4;255;?;256;?\a", OSC "4;255;rgb:eeee/eeee/eeee\a"},
        {CSI "?996n", CSI "?997;1n"},
        {OSC "7501;?\a", OSC "7501;?\a"},
    };
    check(examples, COUNT(examples), &dark);
}

TEST(the_unknown_and_the_unsupported_leave_only_the_sentinel)
{
    static const struct example examples[] = {
        {OSC "10;?\a" OSC "11;?\a" OSC "4;0;?\a" CSI "?996n" CSI "16t" CSI "5n", CSI "0n"},
        {"\033_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA" ST CSI "5n", CSI "0n"},
        {OSC "99;i=x:p=?;" ST OSC "1337;Capabilities" ST OSC "13;?\a" CSI "5n", CSI "0n"},
        {OSC "66;w=1; " ST CSI "6n", CSI "1;1R"},
    };
    check(examples, COUNT(examples), &(struct vt_outer){0});
}

TEST(nothing_is_reflected)
{
    static const struct example examples[] = {
        {OSC "2;rm -rf\a" CSI "21t" CSI "20t\005", ""},
        {DCS "$qrm -rf" ST, DCS "0$r" ST},
        {DCS "+q726d" ST, DCS "0+r" ST},
        {OSC "52;c;?\a", ""},
        {DCS "tmux;\033" OSC "11;?\a" ST, ""},
    };
    check(examples, COUNT(examples), &dark);
}

TEST(kitty_flags_stack_on_each_screen)
{
    static const struct example examples[] = {
        {CSI ">1u" CSI ">5u" CSI "?u" CSI "<u" CSI "?u" CSI "<9u" CSI "?u",
         CSI "?5u" CSI "?1u" CSI "?0u"},
        {CSI "=5u" CSI "=2;2u" CSI "=1;3u" CSI "?u", CSI "?6u"},
        {CSI ">1u" CSI "?1049h" CSI "?u" CSI ">7u" CSI "?1049l" CSI "?u", CSI "?0u" CSI "?1u"},
    };
    check(examples, COUNT(examples), &dark);
}

TEST(the_user_is_told)
{
    static const struct example examples[] = {
        {"\a" OSC "0;t\a", "<bell>"},
        {OSC "9;3 tests\xc2\x9b failed\a" OSC "9;4;3;\a", "<|3 tests failed>"},
        {OSC "777;notify;Agent;a;b\a", "<Agent|a;b>"},
        {OSC "99;i=1:d=0;Agent" ST OSC "99;i=1:p=body:e=1;ZG9uZQ==" ST, "<Agent|done>"},
        {OSC "52;c;aGVsbG8=\a" OSC "52;c;not base64\a", "<copy hello>"},
        {DCS "tmux;\033" OSC "52;c;aGk=\a" ST DCS "tmux;\033" OSC "52;;eW8=\033" ST ST,
         "<copy hi><copy yo>"},
        {"a" CSI "?2026hb" CSI "?2026hc" CSI "?2026l" CSI "?2026h", "<hold a><hold abc>"},
    };
    check(examples, COUNT(examples), &dark);
}

TEST(a_change_of_scheme_is_reported_when_asked_for)
{
    AUTO_VT struct vt *vt = listened_to();
    vt_set_outer(vt, &dark);
    feed(vt, CSI "?2031h");
    vt_set_outer(vt, &dark);
    vt_set_outer(vt, &(struct vt_outer){.bg = VT_RGB(0xfdf6e3)});
    assert_string_equal(buf_str(&told), CSI "?997;2n");
}

TEST(replies_are_bounded_for_each_write)
{
    AUTO_VT struct vt *vt = listened_to();
    AUTO_BUF struct buf flood = {0};
    while (flood.len < 1 << 20)
        buf_puts(&flood, CSI "c");
    vt_write(vt, flood.data, flood.len);
    assert_in_range(told.len, VT_REPLIES_MAX / 2, VT_REPLIES_MAX);
    told.len = 0;
    feed(vt, CSI "5n");
    assert_string_equal(buf_str(&told), CSI "0n");
}

TEST(the_clipboard_is_bounded)
{
    for (int extra = 0; extra <= 1000; extra += 1000) {
        AUTO_VT struct vt *vt = listened_to();
        feed(vt, OSC "52;c;");
        feed_times(vt, "YWJj", VT_CLIPBOARD_MAX / 3 + extra);
        feed(vt, "\aok");
        assert_int_equal(told.len, extra ? 0 : VT_CLIPBOARD_MAX / 3 * 3 + strlen("<copy >"));
        assert_screen(vt, "ok");
    }
}

TEST(titles_and_status_are_clean)
{
    AUTO_VT struct vt *vt = vt_with(8, 2, OSC "0;a\xff\x7f\u202e✳\a" CSI "22t" OSC "2;");
    feed_times(vt, "é", VT_TITLE_MAX);
    feed(vt, ST OSC "7501;state=idle\a" OSC "7501;?\a");
    pass_through_checkpoint(&vt);
    assert_int_equal(strlen(vt_title(vt)), VT_TITLE_MAX);
    feed(vt, CSI "23t" CSI "23t");
    assert_string_equal(vt_title(vt), "a✳");
    assert_string_equal(vt_status(vt), "state=idle");
}

TEST(modes_are_kept_until_a_reset)
{
    static const struct vt_modes all = {
        .app_cursor = true,
        .app_keypad = true,
        .newline = true,
        .reverse_video = true,
        .focus_events = true,
        .alt_scroll = true,
        .alt_screen = true,
        .bracketed_paste = true,
        .synchronized = true,
        .scheme_events = true,
        .mouse = VT_MOUSE_DRAG,
        .mouse_format = VT_MOUSE_SGR,
        .kitty_flags = 5,
        .other_keys = 2,
    };
    AUTO_VT struct vt *vt = vt_with(8, 2, CSI "?1;5;1004;1007;1049;2004;2026;2031;1002;1006h");
    feed(vt, "\033=" CSI "20h" CSI "?1015l" CSI ">5u" CSI ">4;2m" CSI "?25l" CSI "6 q\033"
             "8");
    pass_through_checkpoint(&vt);
    assert_memory_equal(vt_modes(vt), &all, sizeof all);
    assert_false(vt_cursor(vt).visible);
    assert_int_equal(vt_cursor(vt).shape, 6);
    vt_release_hold(vt);
    assert_false(vt_modes(vt)->synchronized);

    feed(vt, "\033c");
    assert_memory_equal(vt_modes(vt), &(struct vt_modes){0}, sizeof all);
    assert_true(vt_cursor(vt).visible);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_get_true_answers),
        cmocka_unit_test(the_unknown_and_the_unsupported_leave_only_the_sentinel),
        cmocka_unit_test(nothing_is_reflected),
        cmocka_unit_test(kitty_flags_stack_on_each_screen),
        cmocka_unit_test(the_user_is_told),
        cmocka_unit_test(a_change_of_scheme_is_reported_when_asked_for),
        cmocka_unit_test(replies_are_bounded_for_each_write),
        cmocka_unit_test(the_clipboard_is_bounded),
        cmocka_unit_test(titles_and_status_are_clean),
        cmocka_unit_test(modes_are_kept_until_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
