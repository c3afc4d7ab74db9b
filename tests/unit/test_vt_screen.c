/* What sequences do to a screen of 8 columns and 4 rows. xterm's behaviour is the reference. */
#include "tests/unit/vt_support.h"

struct example {
    const char *name, *input, *screen;
    int x, y;
};

#define LINES "1\r\n2\r\n3\r\n4"
#define BLOCK "abcdefgh\r\nijklmnop\r\nqrstuvwx\r\nyz012345"
#define SIDES CSI "?69h" CSI "3;6s"
#define SAVE \
    "\033"   \
    "7"
#define RESTORE \
    "\033"      \
    "8"
#define LINK(target) OSC "8;;" target ST

/* Each is tried whole, and byte by byte with a checkpoint after every byte. */
static void check(const struct example *examples, size_t count, unsigned flags)
{
    for (size_t i = 0; i < 2 * count; i++) {
        const struct example *example = &examples[i / 2];
        AUTO_VT struct vt *vt = vt_with(8, 4, i % 2 ? "" : example->input);
        for (const char *at = example->input; i % 2 && *at; at++) {
            vt_write(vt, at, 1);
            pass_through_checkpoint(&vt);
        }
        const char *screen = rows_of(vt, 0, 4, flags);
        struct vt_cursor cursor = vt_cursor(vt);
        if (strcmp(screen, example->screen) != 0 || cursor.x != example->x ||
            cursor.y != example->y)
            fail_msg("%s%s: \"%s\" with the cursor at %d, %d", example->name,
                     i % 2 ? " (in pieces)" : "", screen, cursor.x, cursor.y);
    }
}

TEST(the_last_column)
{
    static const struct example examples[] = {
        {"waits to wrap", "abcdefgh", "abcdefgh", 7, 0},
        {"wraps", "abcdefghi", "abcdefgh|i", 1, 1},
        {"CR cancels", "abcdefgh\rX", "Xbcdefgh", 1, 0},
        {"BS", "abcdefgh\bX", "abcdefXh", 7, 0},
        {"CUB", "abcdefgh" CSI "2DX", "abcdeXgh", 6, 0},
        {"LF", "abcdefgh\nX", "abcdefgh|       X", 7, 1},
        {"TAB keeps it", "abcdefgh\tX", "abcdefgh|X", 1, 1},
        {"SGR keeps it", "abcdefgh" CSI "mX", "abcdefgh|X", 1, 1},
        {"EL spares the glyph", "abcdefgh" CSI "KX", "abcdefgh|X", 1, 1},
        {"ED spares the glyph", LINES CSI "Habcdefgh" CSI "J", "abcdefgh", 7, 0},
        {"DECRC brings it back", "abcdefgh" SAVE CSI "H" RESTORE "X", "abcdefgh|X", 1, 1},
        {"no autowrap", CSI "?7labcdefghijk", "abcdefgk", 7, 0},
        {"a wide glyph wraps whole", "abcdefg中", "abcdefg|中", 2, 1},
        {"a wide glyph without autowrap", CSI "?7labcdefg中", "abcdef中", 7, 0},
        {"reverse wrap", CSI "?45habcdefghi\b\bX", "abcdefgX|i", 7, 0},
        {"BS stops at the left", "abcdefghi\b\bX", "abcdefgh|X", 1, 1},
    };
    check(examples, COUNT(examples), 0);
}

TEST(movement)
{
    static const struct example examples[] = {
        {"CUP is clamped", CSI "99999999999;999H", "", 7, 3},
        {"CUP defaults", "ab" CSI ";3H", "ab", 2, 0},
        {"CUU stops at the margin", CSI "2;3r" CSI "4H" CSI "9A", "", 0, 1},
        {"CUD stops at the margin", CSI "2;3r" CSI "9B", "", 0, 2},
        {"CUD below the region", CSI "1;2r" CSI "3H" CSI "9B", "", 0, 3},
        {"CNL and CPL", "ab" CSI "3Ec" CSI "2F", "ab|||c", 0, 1},
        {"HPR, VPR", CSI "2a" CSI "2e", "", 2, 2},
        {"HPA, VPA", CSI "5`" CSI "2d", "", 4, 1},
        {"origin", CSI "2;3r" SIDES CSI "?6hX" CSI "9;9HY", "|  X|     Y", 5, 2},
        {"CHA from the origin", SIDES CSI "?6h" CSI "2G", "", 3, 0},
        {"CUF and CUB stop at the sides", SIDES CSI "9CX" CSI "9D", "     X", 2, 0},
        {"a region of one row is refused", "ab" CSI "2;2r", "ab", 2, 0},
        {"tabs", CSI "3g" CSI "3G\033H" CSI "6G\033H\r\ta\tb\tc", "  a  b c", 7, 0},
        {"TBC, CHT", CSI "2G\033H" CSI "4G\033H" CSI "6G\033H" CSI "4G" CSI "g\r" CSI "2I", "", 5,
         0},
        {"CBT", CSI "3G\033H" CSI "7G" CSI "Z", "", 2, 0},
        {"DECST8C", CSI "3G\033H" CSI "?5W\r\t", "", 7, 0},
        {"LNM", CSI "20ha\nb", "a|b", 1, 1},
        {"SCOSC", "ab" CSI "s" CSI "3H" CSI "u", "ab", 2, 0},
        {"DECRC with nothing saved", "ab" RESTORE, "ab", 0, 0},
        {"DECRC restores the origin", CSI "2;3r" CSI "?6h" SAVE CSI "?6l" RESTORE CSI "H", "", 0,
         1},
    };
    check(examples, COUNT(examples), 0);
}

TEST(scrolling)
{
    static const struct example examples[] = {
        {"LF in a region", LINES CSI "2;3r" CSI "3H\n", "1|3||4", 0, 2},
        {"LF below a region", LINES CSI "1;2r" CSI "4H\n", "1|2|3|4", 0, 3},
        {"RI", LINES CSI "H\033M", "|1|2|3", 0, 0},
        {"NEL", LINES "\033E", "2|3|4", 0, 3},
        {"SU", LINES CSI "2S", "3|4", 1, 3},
        {"SD", LINES CSI "2T", "||1|2", 1, 3},
        {"IL", LINES CSI "2;2H" CSI "L", "1||2|3", 0, 1},
        {"DL", LINES CSI "1;3r" CSI "2M", "3|||4", 0, 0},
        {"IL outside the region", LINES CSI "1;2r" CSI "3;2H" CSI "L", "1|2|3|4", 1, 2},
        {"between the sides", BLOCK SIDES CSI "S", "abklmngh|ijstuvop|qr0123wx|yz    45", 0, 0},
        {"IL between the sides", BLOCK SIDES CSI "3;4H" CSI "L",
         "abcdefgh|ijklmnop|qr    wx|yzstuv45", 2, 2},
        {"LF outside the sides", LINES SIDES CSI "4H\n", "1|2|3|4", 0, 3},
        {"text wraps at the sides", SIDES CSI "3Gabcdef\rX", "  abcd|  Xf", 3, 1},
        {"mode 69 off frees the sides", SIDES CSI "?69labcdefgh", "abcdefgh", 7, 0},
        {"DECIC", "abc\r\ndef" CSI "2G" CSI "2'}", "a  bc|d  ef", 1, 1},
        {"DECDC", "abc\r\ndef" CSI "2G" CSI "'~", "ac|df", 1, 1},
        {"SL and SR", "abc" CSI " @" CSI "2 A", "  bc", 3, 0},
        {"DECBI",
         "abc\r\033"
         "6",
         " abc", 0, 0},
    };
    check(examples, COUNT(examples), 0);
}

TEST(editing)
{
    static const struct example examples[] = {
        {"ED 0", BLOCK CSI "2;3H" CSI "J", "abcdefgh|ij", 2, 1},
        {"ED 1", BLOCK CSI "2;3H" CSI "1J", "|   lmnop|qrstuvwx|yz012345", 2, 1},
        {"ED 2", BLOCK CSI "2J", "", 7, 3},
        {"EL 1", "abcd" CSI "2G" CSI "1K", "  cd", 1, 0},
        {"ECH", "abcd" CSI "2G" CSI "2X", "a  d", 1, 0},
        {"ICH", "abcdefgh" CSI "2G" CSI "2@", "a  bcdef", 1, 0},
        {"DCH", "abcdefgh" CSI "2G" CSI "2P", "adefgh", 1, 0},
        {"ICH outside the region", "abc" CSI "2;3r" CSI "@", " abc", 0, 0},
        {"DCH between the sides", "abcdefgh" SIDES CSI "3G" CSI "P", "abdef gh", 2, 0},
        {"insert mode", "abc\r" CSI "4hX中" CSI "4lY", "X中Ybc", 4, 0},
        {"selective erase", "a" CSI "1\"qb" CSI "\"qc" CSI "?2K", " b", 3, 0},
        {"plain erase ignores DECSCA", CSI "1\"qb" CSI "2K", "", 1, 0},
        {"REP", "a" CSI "9b", "aaaaaaaa|aa", 2, 1},
        {"REP before any text", CSI "5b", "", 0, 0},
        {"REP of a wide glyph at the edge", "a中" CSI "3b", "a中中中|中", 2, 1},
        {"REP is bounded", "a" CSI "65535b", "aaaaaaaa|aaaaaaaa|a", 1, 2},
        {"over a left half", "中文\ra", "a 文", 1, 0},
        {"over a right half", "中文" CSI "2Gab", " ab", 3, 0},
        {"DCH through a half", "中文" CSI "2G" CSI "P", " 文", 1, 0},
        {"ICH pushes a half out", "abcdef中\r" CSI "@", " abcdef", 0, 0},
    };
    check(examples, COUNT(examples), 0);
}

TEST(screens_and_resets)
{
    static const struct example examples[] = {
        {"1049 starts blank", "ab" CSI "?1049hc", "  c", 3, 0},
        {"1049 comes back", "ab" CSI "?1049h" CSI "3Hc" SAVE CSI "?1049l", "ab", 2, 0},
        {"47 keeps its content", CSI "?47ha" CSI "?47lb" CSI "?47h", "a", 2, 0},
        {"1047 clears on leaving", CSI "?1047ha" CSI "?1047l" CSI "?1047h", "", 1, 0},
        {"1048", "a" CSI "?1048h" CSI "3H" CSI "?1048l", "a", 1, 0},
        {"every mode of a list", CSI "?1;7labcdefghi", "abcdefgi", 7, 0},
        {"XTSAVE", CSI "?7s" CSI "?7l" CSI "?7rabcdefghi", "abcdefgh|i", 1, 1},
        {"DECALN", CSI "2;3r" CSI "3H\033#8" CSI "S", "EEEEEEEE|EEEEEEEE|EEEEEEEE", 0, 0},
        {"DECCOLM", LINES CSI "2;3r" CSI "?3h" CSI "9B", "", 0, 3},
        {"DECSTR", "abc" CSI "1;2r" CSI "4h\033(0" CSI "2G" CSI "!pq" CSI "9B", "aqc", 2, 3},
        {"RIS", "a" CSI "?1049h" CSI "?7l" CSI "3g\033cabcdefghi", "abcdefgh|i", 1, 1},
        {"line drawing", "\033(0lq_~\033(Bq", "┌─ ·q", 5, 0},
        {"SO and SI", "\033)0q\016q\017q", "q─q", 3, 0},
        {"a single shift", "\033*A\033N##", "£#", 2, 0},
    };
    check(examples, COUNT(examples), 0);
}

TEST(graphemes)
{
    static const struct example examples[] = {
        {"a mark", "e\u0301x", "e\u0301x", 2, 0},
        {"a mark after a colour", "e" CSI "1m\u0301", "e\u0301", 1, 0},
        {"a mark in the last column", "abcdefgh\u0301", "abcdefgh\u0301", 7, 0},
        {"a mark on nothing", "\u0301a", "a", 1, 0},
        {"a family", "é👨‍👩‍👧‍👦abcd", "é👨‍👩‍👧‍👦abcd", 7, 0},
        {"flags pair up", "é🇯🇵🇩🇪🇫abcd", "é🇯🇵🇩🇪🇫ab|cd", 2, 1},
        {"a skin tone", "👍🏽☝🏽", "👍🏽☝🏽", 4, 0},
        {"a skin tone alone", "a🏽", "a🏽", 3, 0},
        {"VS16 widens", "❤\ufe0f1\ufe0f\u20e3", "❤\ufe0f1\ufe0f\u20e3", 4, 0},
        {"VS16 on a letter", "a\ufe0f", "a\ufe0f", 1, 0},
        {"VS16 in the last column", "abcdefg❤\ufe0fx", "abcdefg❤\ufe0f|x", 1, 1},
        {"VS15 keeps the width", "⌚\ufe0e", "⌚\ufe0e", 2, 0},
        {"jamo", "\u1112\u1161\u11ab", "\u1112\u1161\u11ab", 2, 0},
        {"a joiner between letters", "a\u200db", "a\u200db", 2, 0},
        {"direction overrides", "a\u202eb", "ab", 2, 0},
    };
    check(examples, COUNT(examples), 0);
}

TEST(malformed_input)
{
    static const struct example examples[] = {
        {"a stray byte", "a\x80z", "a\ufffdz", 3, 0},
        {"a cut character", "\xe4\xb8zzz", "\ufffdzzz", 4, 0},
        {"overlong", "\xe0\x80\xafz", "\ufffd\ufffd\ufffdz", 4, 0},
        {"a surrogate", "é\xed\xa0\x80z", "é\ufffd\ufffd\ufffdz", 5, 0},
        {"C1 as UTF-8", "a\xc2\x9bHz", "aHz", 3, 0},
        {"CAN ends a sequence", CSI "3\030H", "H", 1, 0},
        {"a control inside one", "ab" CSI "2\rC", "ab", 2, 0},
        {"a late leader", CSI "2?Ca", "a", 1, 0},
        {"APC, PM and SOS", "\033_Gi=1\a;x" ST "\033^p" ST "\033Xs" ST "a", "a", 1, 0},
        {"an unknown DCS", DCS "q#0;2" ST "a", "a", 1, 0},
        {"ESC ends a string", OSC "0;t" CSI "2Ca", "  a", 3, 0},
    };
    check(examples, COUNT(examples), 0);
}

TEST(styles)
{
#define STYLED(parameters, text) CSI "0;" parameters "m" text CSI "0m"
    static const struct example examples[] = {
        {"attributes", CSI "1;2;3;5;7;8;9;53ma", STYLED("1;2;3;5;7;8;9;53", "a"), 1, 0},
        {"their ends", CSI "1;2;3;4;5;7;8;9;53;22;23;24;25;27;28;29;55ma", "a", 1, 0},
        {"sixteen colours", CSI "91;42ma" CSI "39;49mb", STYLED("91;42", "a") "b", 2, 0},
        {"nineteen parameters", CSI "0;1;3;4;38;2;1;2;3;48;2;4;5;6;58;2;7;8;9ma",
         STYLED("1;3;4;38;2;1;2;3;48;2;4;5;6;58;2;7;8;9", "a"), 1, 0},
        {"colons", CSI "38:2::1:2:3;48:2:4:5:6;58:5:7;4:3ma",
         STYLED("4:3;38;2;1;2;3;48;2;4;5;6;58;5;7", "a"), 1, 0},
        {"double underline", CSI "21ma" CSI "4:0mb", STYLED("4:2", "a") "b", 2, 0},
        {"a colour out of range", CSI "38;5;256;1ma", STYLED("1", "a"), 1, 0},
        {"a colour cut short", CSI "38;2;1ma", "a", 1, 0},
        {"XTMODKEYS is not SGR", CSI ">4;2ma", "a", 1, 0},
        {"EL takes the background", "a" CSI "1;41m" CSI "K", "a" STYLED("41", "       "), 1, 0},
        {"so does ECH", "abc\r" CSI "41m" CSI "X", STYLED("41", " ") "bc", 0, 0},
        {"and a new line", CSI "44m" CSI "T" CSI "m" CSI "8Ga", STYLED("44", "       ") "a", 7, 0},
        {"DECRC", CSI "58;5;1m" SAVE CSI "0;1m" RESTORE "a", STYLED("58;5;1", "a"), 1, 0},
        {"a link outlasts SGR 0", OSC "8;id=1;x:/a;b\a" CSI "m中" LINK("") "b",
         LINK("x:/a;b") "中" LINK("") "b", 3, 0},
        {"a link is made ASCII", LINK("x:é") "a", LINK("x:%C3%A9") "a" LINK(""), 1, 0},
    };
    check(examples, COUNT(examples), VT_CAPTURE_ANSI);
}

TEST(a_wide_glyph_fits_one_column)
{
    AUTO_VT struct vt *vt = vt_with(1, 2, "中❤\ufe0f");
    assert_screen(vt, "中|❤\ufe0f");
    assert_cursor(vt, 0, 1);
}

TEST(stamps_follow_rows)
{
    AUTO_VT struct vt *vt = vt_with(8, 4, LINES);
    uint64_t second = vt_row_stamp(vt, 1), third = vt_row_stamp(vt, 2);
    feed(vt, "\n" CSI "2Hx");
    assert_int_equal(vt_row_stamp(vt, 0), second);
    assert_int_not_equal(vt_row_stamp(vt, 1), third);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_column),
        cmocka_unit_test(movement),
        cmocka_unit_test(scrolling),
        cmocka_unit_test(editing),
        cmocka_unit_test(screens_and_resets),
        cmocka_unit_test(graphemes),
        cmocka_unit_test(malformed_input),
        cmocka_unit_test(styles),
        cmocka_unit_test(a_wide_glyph_fits_one_column),
        cmocka_unit_test(stamps_follow_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
