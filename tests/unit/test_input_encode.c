/* Key names, and what a pane receives for each event. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "vt/input/encode.h"

static struct vt_key named(const char *name)
{
    struct vt_key key;
    if (!vt_key_parse(name, &key))
        fail_msg("\"%s\" is not a key", name);
    return key;
}

static void expect_key(struct vt_modes modes, struct vt_key key, const char *bytes)
{
    AUTO_BUF struct buf out = {0};
    vt_encode_key(&modes, &key, &out);
    assert_string_equal(buf_str(&out), bytes);
}

static void keys_follow_the_pane(void **state)
{
    static const struct vt_modes modes[] = {
        {0},
        {.other_keys = 1},
        {.other_keys = 2},
        {.kitty_flags = 5, .other_keys = 2},
        {.kitty_flags = 31},
    };
    static const struct {
        const char *name, *bytes[COUNT(modes)];
    } cases[] = {
        {"x", {"x", "x", "x", "x", "\033[120;;120u"}},
        {"X", {"X", "X", "X", "X", "\033[120:88;2;88u"}},
        {"é", {"é", "é", "é", "é", "\033[233;;233u"}},
        {"enter", {"\r", "\r", "\r", "\r", "\033[13u"}},
        {"S-Enter", {"\r", "\033[27;2;13~", "\033[27;2;13~", "\033[13;2u", "\033[13;2u"}},
        {"M-Enter", {"\033\r", "\033\r", "\033[27;3;13~", "\033[13;3u", "\033[13;3u"}},
        {"Esc", {"\033", "\033", "\033", "\033[27u", "\033[27u"}},
        {"C-p", {"\020", "\020", "\033[27;5;112~", "\033[112;5u", "\033[112;5u"}},
        {"Ctrl+Shift+P", {"\020", "\020", "\033[27;6;80~", "\033[112:80;6u", "\033[112:80;6u"}},
        {"C-M-j", {"\033\n", "\033\n", "\033[27;7;106~", "\033[106;7u", "\033[106;7u"}},
        {"M-X", {"\033X", "\033X", "\033[27;4;88~", "\033[120:88;4u", "\033[120:88;4u"}},
        {"C-,", {",", "\033[27;5;44~", "\033[27;5;44~", "\033[44;5u", "\033[44;5u"}},
        {"C-с", {"\003", "\003", "\033[27;5;99~", "\033[1089::99;5u", "\033[1089::99;5u"}},
        {"BTab", {"\033[Z", "\033[Z", "\033[Z", "\033[9;2u", "\033[9;2u"}},
        {"BSpace", {"\177", "\177", "\177", "\177", "\033[127u"}},
        {"C-BSpace", {"\b", "\b", "\033[27;5;127~", "\033[127;5u", "\033[127;5u"}},
        {"Super+v", {"", "\033[27;9;118~", "\033[27;9;118~", "\033[118;9u", "\033[118;9u"}},
        {"C-Left", {"\033[1;5D", "\033[1;5D", "\033[1;5D", "\033[1;5D", "\033[1;5D"}},
        {"PPage", {"\033[5~", "\033[5~", "\033[5~", "\033[5~", "\033[5~"}},
        {"F1", {"\033OP", "\033OP", "\033OP", "\033[P", "\033[P"}},
        {"f3", {"\033OR", "\033OR", "\033OR", "\033[13~", "\033[13~"}},
        {"F13", {"\033[25~", "\033[25~", "\033[25~", "\033[57376u", "\033[57376u"}},
        {"KPEnter", {"\r", "\r", "\r", "\033[57414u", "\033[57414u"}},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        for (size_t mode = 0; mode < COUNT(modes); mode++)
            expect_key(modes[mode], named(cases[i].name), cases[i].bytes[mode]);
    expect_key((struct vt_modes){.app_cursor = true}, named("Up"), "\033OA");
    expect_key((struct vt_modes){.app_keypad = true}, named("KP5"), "\033Ou");
    expect_key((struct vt_modes){.newline = true}, named("Enter"), "\r\n");
}

static void only_kitty_panes_see_releases_and_locks(void **state)
{
    static const struct {
        struct vt_key key;
        uint8_t flags;
        const char *bytes;
    } cases[] = {
        {{.code = 'a', .action = VT_RELEASE}, 0, ""},
        {{.code = 'a', .action = VT_RELEASE}, 5, ""},
        {{.code = 'a', .action = VT_RELEASE}, 7, "\033[97;1:3u"},
        {{.code = 'a', .action = VT_REPEAT, .text = "a"}, 7, "a"},
        {{.code = VT_KEY_UP, .action = VT_REPEAT}, 7, "\033[1;1:2A"},
        {{.code = VT_KEY_UP, .action = VT_REPEAT}, 0, "\033[A"},
        {{.code = VT_KEY_ENTER, .action = VT_RELEASE}, 7, ""},
        {{.code = VT_KEY_ENTER, .action = VT_RELEASE}, 11, "\033[13;1:3u"},
        {{.code = VT_KEY_LEFT_SHIFT, .mods = VT_SHIFT}, 7, ""},
        {{.code = VT_KEY_LEFT_SHIFT, .mods = VT_SHIFT}, 8, "\033[57441;2u"},
        {{.code = 'c', .mods = VT_CTRL | VT_NUM_LOCK}, 0, "\003"},
        {{.code = 'c', .mods = VT_CTRL | VT_NUM_LOCK}, 8, "\033[99;133u"},
        {{.text = "日本"}, 8, "日本"},
        {{.text = "日本"}, 24, "\033[0;;26085:26412u"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_key((struct vt_modes){.kitty_flags = cases[i].flags}, cases[i].key, cases[i].bytes);
}

static void bad_names_are_refused(void **state)
{
    static const char *const names[] = {"", "C-", "xy", "F0", "F36", "F1x", "\033", "\377", "KPx"};
    struct vt_key key;
    (void)state;
    for (size_t i = 0; i < COUNT(names); i++)
        assert_false(vt_key_parse(names[i], &key));
}

static void mouse_follows_the_pane(void **state)
{
    static const struct {
        struct vt_mouse mouse;
        uint8_t mode, format;
        const char *bytes;
    } cases[] = {
        {{1, 2, VT_BUTTON_LEFT, 0, VT_PRESS}, VT_MOUSE_OFF, VT_MOUSE_SGR, ""},
        {{1, 2, VT_BUTTON_RIGHT, VT_CTRL, VT_RELEASE},
         VT_MOUSE_CLICK,
         VT_MOUSE_SGR,
         "\033[<18;2;3m"},
        {{1, 2, VT_BUTTON_RIGHT, 0, VT_RELEASE}, VT_MOUSE_CLICK, VT_MOUSE_BYTES, "\033[M#\"#"},
        {{1, 2, VT_BUTTON_LEFT, 0, VT_REPEAT}, VT_MOUSE_CLICK, VT_MOUSE_SGR, ""},
        {{1, 2, VT_BUTTON_LEFT, 0, VT_REPEAT}, VT_MOUSE_DRAG, VT_MOUSE_SGR, "\033[<32;2;3M"},
        {{1, 2, VT_BUTTON_NONE, 0, VT_REPEAT}, VT_MOUSE_DRAG, VT_MOUSE_SGR, ""},
        {{1, 2, VT_BUTTON_NONE, 0, VT_REPEAT}, VT_MOUSE_MOVE, VT_MOUSE_URXVT, "\033[67;2;3M"},
        {{1, 2, VT_BUTTON_LEFT, VT_ALT, VT_PRESS}, VT_MOUSE_X10, VT_MOUSE_BYTES, "\033[M \"#"},
        {{1, 2, VT_BUTTON_LEFT, 0, VT_RELEASE}, VT_MOUSE_X10, VT_MOUSE_BYTES, ""},
        {{300, 0, VT_WHEEL_UP, 0, VT_PRESS}, VT_MOUSE_CLICK, VT_MOUSE_BYTES, "\033[M`\377!"},
        {{300, 0, VT_WHEEL_UP, 0, VT_PRESS}, VT_MOUSE_CLICK, VT_MOUSE_UTF8, "\033[M`\u014d!"},
    };
    AUTO_BUF struct buf out = {0};
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++, out.len = 0) {
        struct vt_modes modes = {.mouse = cases[i].mode, .mouse_format = cases[i].format};
        vt_encode_mouse(&modes, &cases[i].mouse, &out);
        assert_string_equal(buf_str(&out), cases[i].bytes);
    }
    struct vt_mouse wheel = {.button = VT_WHEEL_DOWN};
    vt_encode_mouse(&(struct vt_modes){.alt_scroll = true}, &wheel, &out);
    vt_encode_mouse(&(struct vt_modes){.alt_screen = true}, &wheel, &out);
    vt_encode_mouse(&(struct vt_modes){.alt_scroll = true, .alt_screen = true}, &wheel, &out);
    assert_string_equal(buf_str(&out), "\033[B\033[B\033[B");
}

static void a_paste_cannot_end_its_bracket(void **state)
{
    static const struct {
        const char *text, *bytes;
        bool bracketed;
    } cases[] = {
        {"a\tÛ\r\nb", "\033[200~a\tÛ\r\nb\033[201~", true},
        {"a\033[201~b", "\033[200~a[201~b\033[201~", true},
        {"\033[20\033[201~1~", "\033[200~[20[201~1~\033[201~", true},
        {"\302\233201~\233201~", "\033[200~201~201~\033[201~", true},
        {"\302\033\233201~", "\033[200~\302201~\033[201~", true},
        {"a\003\004\177b", "\033[200~ab\033[201~", true},
        {"a\nb\r\nc\r", "a\rb\rc\r", false},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf out = {0};
        struct vt_modes modes = {.bracketed_paste = cases[i].bracketed};
        vt_encode_paste(&modes, cases[i].text, strlen(cases[i].text), &out);
        assert_string_equal(buf_str(&out), cases[i].bytes);
    }
}

static void the_wire_refuses_unsafe_keys(void **state)
{
    static const struct vt_key keys[] = {
        {.code = 'a',
         .shifted = 'A',
         .base = 'q',
         .mods = VT_SHIFT,
         .action = VT_REPEAT,
         .text = "A"},
        {0},
        {.code = 3},
        {.code = 0xd800},
        {.code = 0x110000},
        {.code = 'a', .shifted = 27},
        {.code = 'a', .action = 3},
        {.code = 'a', .text = "\033"},
        {.code = 'a', .text = "\303"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(keys); i++) {
        AUTO_BUF struct buf wire = {0};
        struct vt_key copy;
        vt_key_write(&keys[i], &wire);
        struct reader in = reader_of(wire.data, wire.len);
        vt_key_read(&in, &copy);
        assert_int_equal(in.bad, i > 0);
        if (!in.bad)
            assert_memory_equal(&copy, &keys[i], sizeof copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_follow_the_pane),
        cmocka_unit_test(only_kitty_panes_see_releases_and_locks),
        cmocka_unit_test(bad_names_are_refused),
        cmocka_unit_test(mouse_follows_the_pane),
        cmocka_unit_test(a_paste_cannot_end_its_bracket),
        cmocka_unit_test(the_wire_refuses_unsafe_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
