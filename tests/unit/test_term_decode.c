/* The outer terminal's bytes, cut everywhere and delayed, as events. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tui/term/decode.h"
#include "vt/input/encode.h"
#include "vt/style.h"

enum {
    PASTE_MAX = 8 << 20,
    NEVER = 60000
};

struct rig {
    struct charset charset;
    struct decoder decoder;
    uint64_t now;
    struct vt_modes modes;
    struct buf typed; /* what a pane with those modes receives */
    struct input last;
    int events;
};

static void rig_free(struct rig *rig)
{
    decoder_free(&rig->decoder);
    buf_free(&rig->typed);
}
#define AUTO_RIG CLEANUP(rig_free)

static void pass_time(struct rig *rig, uint64_t ms)
{
    rig->now += ms;
    for (struct input input; decoder_next(&rig->decoder, rig->now, &input); rig->events++) {
        rig->last = input;
        if (input.kind == INPUT_KEY)
            vt_encode_key(&rig->modes, &input.key, &rig->typed);
        else if (input.kind == INPUT_MOUSE)
            vt_encode_mouse(&rig->modes, &input.mouse, &rig->typed);
        else if (input.kind == INPUT_FOCUS)
            vt_encode_focus(&rig->modes, input.value, &rig->typed);
        else if (input.kind == INPUT_PASTE)
            buf_printf(&rig->typed, "<%.*s>", (int)zmin(input.len, 40),
                       input.text ? input.text : "");
    }
}

static void arrive(struct rig *rig, const char *bytes, size_t len, uint64_t then_ms)
{
    rig->decoder.charset = &rig->charset;
    rig->decoder.paste_max = PASTE_MAX;
    decoder_add(&rig->decoder, bytes, len, rig->now);
    pass_time(rig, 0);
    pass_time(rig, then_ms);
}

static const char *type(struct rig *rig, const char *text, uint64_t then_ms)
{
    arrive(rig, text, strlen(text), then_ms);
    return buf_str(&rig->typed);
}

static void expect_at_every_cut(struct vt_modes modes, const char *bytes, const char *expected)
{
    for (size_t cut = 0; cut < strlen(bytes); cut++) {
        AUTO_RIG struct rig rig = {.modes = modes};
        arrive(&rig, bytes, cut, DECODER_SHORT_WAIT - 1);
        assert_string_equal(type(&rig, bytes + cut, NEVER), expected);
    }
}

static void every_encoding_decodes(void **state)
{
    /* The right side is what a pane receives that asked for kitty keys and SGR mouse reports. */
    static const char *const cases[][2] = {
        {"\r\n\b\177\t", "\r\033[106;5u\033[104;5u\177\t"},
        {"\033x\033X\033\003", "\033[120;3u\033[120:88;4u\033[99;7u"},
        {"\033\033", "\033[27u\033[27u"},
        {"\033[", "\033[91;3u"},
        {"\033Pa", "\033[112:80;4ua"},
        {"\033OA\033[1;6D\033O5P", "\033[A\033[1;6D\033[1;5P"},
        {"\033[1~\033[8~\033[11~\033[1;2R", "\033[H\033[F\033[P\033[13;2~"},
        {"\033[a\033Od\033[3$\033[5^\033[7@", "\033[1;2A\033[1;5D\033[3;2~\033[5;5~\033[1;6H"},
        {"\033\033[A", "\033[1;3A"},
        {"\033[[A\033[[E\033[G", "\033[P\033[15~\033[E"},
        {"\033OM\033[Z", "\033[57414u\033[9;2u"},
        {"\033[27;2;13~\033[13;2u", "\033[13;2u\033[13;2u"},
        {"\033[27;2;65~\033[27;2;33~\033[65;2u\033[27;2;32~", "A!A "},
        {"\033[27;6;80~\033[112:80;6u", "\033[112:80;6u\033[112:80;6u"},
        {"\033[97;1:3u\033[1;1:2B", "\033[97;1:3u\033[1;1:2B"},
        {"\033[97;65;65u\033[50:34;2u\033[97;3;229u", "A\"å"},
        {"\033[0;;26085:26412:35486:12391:26360:12367:27:12424u", "日本語で書くよ"},
        {"\033[<0;201;3M\033[<0;201;3m\033[<80;1;1M", "\033[<0;201;3M\033[<0;201;3m\033[<80;1;1M"},
        {"\033[M \377!\033[MC!!", "\033[<0;223;1M\033[<35;1;1M"},
        {"\033[I\033[O", "\033[I\033[O"},
        {"a\033[200~b\033[Ac\033[20\033[201~d", "a<b\033[Ac\033[20>d"},
        {"\033[999~a\033[1;\003", "a\033[99;5u"},
    };
    struct vt_modes modes = {.kitty_flags = 7,
                             .mouse = VT_MOUSE_MOVE,
                             .mouse_format = VT_MOUSE_SGR,
                             .focus_events = true};
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_at_every_cut(modes, cases[i][0], cases[i][1]);
}

static void legacy_input_reaches_a_legacy_pane_unchanged(void **state)
{
    static const char *const texts[] = {
        "İẞǅЖ日本語😀e\u0301\ue004\ue0b0",
        "\033é\033Ж\033\ue004",
        "\302\233\303(\355\240\200",
        "\033[A\033[1;5C\033[3;2~\033OP\033[24~\033[Z\033[H",
    };
    (void)state;
    for (size_t i = 0; i < COUNT(texts); i++)
        expect_at_every_cut((struct vt_modes){0}, texts[i], texts[i]);
    for (int byte = 0; byte < 512; byte++) {
        AUTO_RIG struct rig rig = {0};
        char bytes[] = {'\033', (char)byte};
        size_t skip = byte < 256;
        arrive(&rig, bytes + skip, 2 - skip, NEVER);
        assert_int_equal(rig.typed.len, 2 - skip);
        assert_memory_equal(rig.typed.data, bytes + skip, 2 - skip);
    }
}

static void bindings_match_in_any_encoding_and_layout(void **state)
{
    static const struct {
        const char *name, *bytes;
        bool matches;
    } cases[] = {
        {"Ctrl+Q", "\021", true},
        {"C-q", "\033[113;133u", true},
        {"C-q", "\033[27;5;113~", true},
        {"C-q", "\033[27;5;81~", true},
        {"C-q", "\033[1081::113;5u", true},
        {"C-q", "\033[27;5;1081~", true},
        {"C-q", "\033[59::113;5u", true},
        {"C-q", "\033[97::113;5u", false},
        {"C-q", "\033[39::113;5u", false},
        {"C-q", "\033[113;5:3u", false},
        {"C-q", "\033[113:81;6u", false},
        {"Alt+g", "\033g", true},
        {"M-g", "\033п", true},
        {"M-g", "\033γ", true},
        {"M-g", "\033[27;3;103~", true},
        {"M-g", "\033G", false},
        {"M-g", "g", false},
        {"%", "%", true},
        {"%", "\033[53:37;2;37u", true},
        {"%", "\033[27;2;37~", true},
        {"\"", "\033[50:34;2u", true},
        {"?", "\033[47;2u", true},
        {"x", "X", false},
        {"X", "\033[120;65;88u", true},
        {"X", "x", false},
        {"X", "Ч", true},
        {"d", "в", true},
        {"Left", "\033OD", true},
        {"Left", "\033[57417u", true},
        {"Left", "\033[1;2D", false},
        {"Space", " ", true},
        {"C-Space", "\033[32;5u", true},
        {"Enter", "\n", false},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_RIG struct rig rig = {0};
        struct vt_key bound;
        type(&rig, cases[i].bytes, 0);
        assert_int_equal(rig.events, 1);
        assert_true(vt_key_parse(cases[i].name, &bound));
        if (vt_key_matches(&rig.last.key, &bound) != cases[i].matches)
            fail_msg("case %zu, %s", i, cases[i].name);
    }
}

static const struct {
    const char *bytes;
    enum input_kind kind;
    uint32_t which, value;
} replies[] = {
    {"\033[?62;22c", INPUT_ATTRIBUTES, 0, 0},
    {"\033[?5u", INPUT_KITTY_FLAGS, 0, 5},
    {"\033[?2026;2$y", INPUT_MODE, 2026, 2},
    {"\033[?997;1n", INPUT_SCHEME, 0, 0},
    {"\033[6;20;9t", INPUT_CELL_SIZE, 9, 20},
    {"\033]11;rgb:1e1e/ffff/0000\033\\", INPUT_COLOR, 11, VT_RGB(0x1eff00)},
    {"\033]4;12;rgb:f/80/123\a", INPUT_PALETTE, 12, VT_RGB(0xff8012)},
    {"\033P>|foot(1.2)\033\\", INPUT_NAME, 0, 0},
    {"\033P1$r0m\033\\", INPUT_OTHER_REPLY, 0, 0},
    {"\033_Gi=1;OK\033\\", INPUT_OTHER_REPLY, 0, 0},
    {"\033]52;c;YQ==\a", INPUT_OTHER_REPLY, 0, 0},
    {"\033[>0;10;1c", INPUT_OTHER_REPLY, 0, 0},
    {"\033[12;40R", INPUT_OTHER_REPLY, 0, 0},
    {"\033[1;1R", INPUT_OTHER_REPLY, 0, 0},
    {"\033[4;2$y", INPUT_OTHER_REPLY, 0, 0},
};

static void expected_replies_may_trickle(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(replies); i++) {
        AUTO_RIG struct rig rig = {.decoder.replies_until = UINT64_MAX};
        for (const char *at = replies[i].bytes; *at; at++)
            arrive(&rig, at, 1, at - replies[i].bytes < 2 ? DECODER_LONG_WAIT - 1 : NEVER);
        assert_int_equal(rig.events, 1);
        assert_int_equal(rig.last.kind, replies[i].kind);
        assert_int_equal(rig.last.which, replies[i].which);
        assert_int_equal(rig.last.value, replies[i].value);
    }
}

/* An introducer that stood alone for long was a key, for all that anyone could tell. */
static void the_rest_of_a_late_reply_is_never_typed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(replies); i++) {
        for (size_t cut = 0; cut < strlen(replies[i].bytes); cut++) {
            AUTO_RIG struct rig rig = {0};
            arrive(&rig, replies[i].bytes, cut, NEVER);
            assert_int_equal(rig.typed.len, cut <= 2 ? cut : 0);
            rig.typed.len = 0;
            assert_string_equal(type(&rig, replies[i].bytes + cut, NEVER), "");
            assert_int_equal(rig.last.kind, replies[i].kind);
            assert_string_equal(type(&rig, "ok", 0), "ok");
        }
    }
}

static void escape_is_prompt_and_typing_goes_on(void **state)
{
    static const char *const typing[] = {"\033[A", "\033]1;abc", "\033P$a", "\033[?1c",
                                         "\033\033OA"};
    (void)state;
    for (size_t i = 0; i < COUNT(typing); i++) {
        AUTO_RIG struct rig rig = {0};
        for (size_t at = 0; typing[i][at]; at++) {
            arrive(&rig, typing[i] + at, 1, DECODER_SHORT_WAIT);
            assert_int_equal(rig.events, at + 1);
        }
        assert_string_equal(buf_str(&rig.typed), typing[i]);
        assert_int_equal(rig.decoder.deadline, 0);
    }
}

static void broken_sequences_do_not_hold_the_keyboard(void **state)
{
    static const char *const broken[] = {"\033[1;", "\033]11;rgb:", "\033P>|x", "\033[?"};
    (void)state;
    for (size_t i = 0; i < COUNT(broken); i++) {
        AUTO_RIG struct rig rig = {0};
        type(&rig, broken[i], DECODER_LONG_WAIT);
        assert_string_equal(type(&rig, "h", DECODER_SHORT_WAIT), "h");
        assert_string_equal(type(&rig, "ello", 0), "hello");
    }
}

static void flood(struct rig *rig, size_t len)
{
    char chunk[4096];
    memset(chunk, 'x', sizeof chunk);
    for (size_t sent = 0; sent < len; sent += sizeof chunk)
        arrive(rig, chunk, sizeof chunk, 1);
}

static void long_input_is_whole_or_bounded(void **state)
{
    AUTO_RIG struct rig rig = {0};
    (void)state;
    type(&rig, "\033]52;c;", 0);
    flood(&rig, 1 << 20);
    assert_in_range(rig.decoder.bytes.cap, 0, 4 * DECODER_SEQUENCE_MAX);
    assert_string_equal(type(&rig, "\a\033[200~", 0), "");

    flood(&rig, PASTE_MAX);
    type(&rig, "\033[201~\033[200~", 0);
    assert_int_equal(rig.events, 1);
    assert_int_equal(rig.last.len, PASTE_MAX);

    flood(&rig, 3 * PASTE_MAX);
    assert_in_range(rig.decoder.bytes.cap, 0, 2 * PASTE_MAX + 8192);
    type(&rig, "\033[201~", 0);
    assert_int_equal(rig.events, 2);
    assert_null(rig.last.text);
}

static void an_unfinished_paste_ends_and_may_resume(void **state)
{
    AUTO_RIG struct rig rig = {0};
    (void)state;
    type(&rig, "\033[200~a", DECODER_PASTE_WAIT - 1);
    assert_string_equal(type(&rig, "b", 1), "<ab>");
    assert_string_equal(type(&rig, "c\033[200~d", NEVER), "<ab>c<d>");
    assert_string_equal(type(&rig, "rm\r\033[201~e", 0), "<ab>c<d><rm\r>e");
}

static void a_legacy_charset_is_read_as_such(void **state)
{
    AUTO_RIG struct rig rig = {0};
    (void)state;
    charset_init(&rig.charset, "ru_RU.KOI8-R");
    assert_string_equal(type(&rig, "\304\301", 0), "да");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_decodes),
        cmocka_unit_test(legacy_input_reaches_a_legacy_pane_unchanged),
        cmocka_unit_test(bindings_match_in_any_encoding_and_layout),
        cmocka_unit_test(expected_replies_may_trickle),
        cmocka_unit_test(the_rest_of_a_late_reply_is_never_typed),
        cmocka_unit_test(escape_is_prompt_and_typing_goes_on),
        cmocka_unit_test(broken_sequences_do_not_hold_the_keyboard),
        cmocka_unit_test(long_input_is_whole_or_bounded),
        cmocka_unit_test(an_unfinished_paste_ends_and_may_resume),
        cmocka_unit_test(a_legacy_charset_is_read_as_such),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
