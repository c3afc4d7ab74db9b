/* Seeded random output, for what must hold whatever a pane writes. */
#include <stdlib.h>

#include "tests/unit/vt_exercise.h"
#include "tests/unit/vt_support.h"

static const char *const words[] = {
    "a",         "word ",    "0123456789", "中文",    "é",     "e\u0301",         "👩‍💻",
    "🇯🇵",        "👍🏽", "\r\n",       CSI "31m", CSI "m", CSI "4:3;58;5;1m", OSC "8;;x:/a\a",
    OSC "8;;\a",
};

/* A '%' stands for a small number. */
static const char *const sequences[] = {
    "\n",
    "\r",
    "\b",
    "\t",
    "\033"
    "7",
    "\033"
    "8",
    "\033"
    "6",
    "\033"
    "9",
    "\033M",
    "\033H",
    "\033c",
    "\033#8",
    "\033(0",
    "\033(B",
    "\u200d",
    "❤\ufe0f",
    "\xe4",
    "\033",
    CSI "%;%H",
    CSI "%;%r",
    CSI "%;%s",
    CSI "%A",
    CSI "%B",
    CSI "%C",
    CSI "%D",
    CSI "%J",
    CSI "%K",
    CSI "?%K",
    CSI "%L",
    CSI "%M",
    CSI "%P",
    CSI "%@",
    CSI "%S",
    CSI "%T",
    CSI "%X",
    CSI "%Z",
    CSI "%%b",
    CSI "%'}",
    CSI "%\"q",
    CSI "4%m",
    CSI "%h",
    CSI "%l",
    CSI "?%h",
    CSI "?%l",
    CSI "?69h",
    CSI "?45h",
    CSI "?1049h",
    CSI "?1049l",
    CSI "?47h",
    CSI "!p",
    CSI "6n",
    CSI ">%u",
    OSC "2;%\a",
    OSC "9;n%\a",
};

static void add_sequence(struct buf *out, const char *pattern, unsigned *seed)
{
    for (; *pattern; pattern++)
        buf_u8(out, *pattern == '%' ? '0' + rand_r(seed) % 8 : *pattern);
}

TEST(pieces_and_checkpoints_change_nothing)
{
    for (unsigned round = 0; round < 300; round++) {
        AUTO_BUF struct buf script = {0};
        unsigned seed = round;
        for (int i = 0; i < 3; i++)
            buf_u8(&script, rand_r(&seed));
        for (int i = 0; i < 400; i++) {
            int choice = rand_r(&seed) % 16;
            if (choice == 0)
                buf_u32(&script, (uint32_t)rand_r(&seed) << 8 | SCRIPT_COMMAND);
            else if (choice < 8)
                buf_puts(&script, words[rand_r(&seed) % COUNT(words)]);
            else
                add_sequence(&script, sequences[rand_r(&seed) % COUNT(sequences)], &seed);
        }
        vt_exercise((const uint8_t *)script.data, script.len);
    }
}

TEST(resizing_between_writes_loses_no_text)
{
    for (unsigned round = 0; round < 100; round++) {
        AUTO_VT struct vt *wide = vt_new(VT_MAX_COLS, 4, 10000);
        AUTO_VT struct vt *vt = vt_new(20, 4, 10000);
        unsigned seed = round, flags = VT_CAPTURE_JOIN | VT_CAPTURE_ANSI;
        for (int i = 0; i < 200; i++) {
            const char *word = words[rand_r(&seed) % COUNT(words)];
            feed(wide, word);
            feed(vt, word);
            if (rand_r(&seed) % 8 == 0)
                vt_resize(vt, 2 + rand_r(&seed) % 30, 1 + rand_r(&seed) % 8);
        }
        AUTO_FREE char *expected = xstrdup(rows_of(wide, -10000, 8, flags));
        assert_string_equal(rows_of(vt, -10000, 8, flags), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_and_checkpoints_change_nothing),
        cmocka_unit_test(resizing_between_writes_loses_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
