/* The painter's bytes go into our own emulator, which must then show what was drawn. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tui/term/paint.h"
#include "tui/term/sgr.h"

enum {
    COLS_MAX = 200,
    ROWS_MAX = 50,
    VISIBLE_ON_BLANK = VT_REVERSE | VT_STRIKE | VT_OVERLINE
};

static const struct caps complete = {
    .colors = CAPS_TRUECOLOR,
    .attrs = 0xff,
    .underline_styles = true,
    .underline_colors = true,
    .links = true,
    .cursor_shapes = true,
    .erase_in_color = true,
    .erase_cells = true,
    .absolute_moves = true,
    .scroll_region = true,
    .scroll_many = true,
    .late_wrap = true,
    .side_margins = true,
    .synchronized = true,
};

#define FAMILY "👨\u200d👩\u200d👧"

struct rig {
    struct caps caps;
    struct writer writer;
    struct frame *frame;
    struct vt *terminal;
    struct buf bytes;
    int cols, rows;
    uint64_t random;
    /* What was drawn, kept apart from the frame. The right half of a wide glyph has no width. */
    struct vt_glyph model[ROWS_MAX][COLS_MAX];
};

static const struct vt_glyph blank = {.text = " ", .len = 1, .width = 1};

static struct rig *rig_new(int cols, int rows, const struct caps *caps)
{
    struct rig *rig = xcalloc(1, sizeof *rig);
    rig->caps = *caps;
    rig->cols = cols;
    rig->rows = rows;
    rig->frame = frame_new(cols, rows);
    rig->terminal = vt_new(cols, rows, 0);
    for (int i = 0; i < cols * rows; i++)
        rig->model[i / cols][i % cols] = blank;
    return rig;
}

static void rig_free(struct rig **rig)
{
    frame_free((*rig)->frame);
    vt_free((*rig)->terminal);
    buf_free(&(*rig)->bytes);
    free(*rig);
}
#define AUTO_RIG CLEANUP(rig_free)

static const char *show(struct rig *rig)
{
    rig->bytes.len = 0;
    paint(&rig->writer, &rig->caps, rig->frame, &rig->bytes);
    vt_write(rig->terminal, buf_str(&rig->bytes), rig->bytes.len);
    return rig->bytes.data;
}

static void blank_half(struct vt_glyph *half)
{
    half->text = " ";
    half->len = half->width = 1;
}

static void put(struct rig *rig, int x, int y, struct vt_glyph glyph)
{
    struct vt_glyph *row = rig->model[y];
    frame_put(rig->frame, x, y, &glyph);
    if (x + glyph.width > rig->cols)
        blank_half(&glyph);
    if (row[x].width == 0)
        blank_half(&row[x - 1]);
    if (row[x + glyph.width - 1].width == 2)
        blank_half(&row[x + glyph.width]);
    row[x] = row[x + glyph.width - 1] = glyph;
    if (glyph.width == 2)
        row[x + 1].width = 0;
}

static void put_text(struct rig *rig, int x, int y, const char *text)
{
    for (; *text; text++)
        put(rig, x++, y, (struct vt_glyph){.text = text, .len = 1, .width = 1});
}

static bool same_bytes(const char *a, size_t a_len, const char *b, size_t b_len)
{
    return a_len == b_len && (!a_len || memcmp(a, b, a_len) == 0);
}

/* Of a plain space, only the background can be seen. */
static struct vt_style visible_style(const struct vt_glyph *glyph, struct vt_style style)
{
    if (glyph->len == 1 && glyph->text[0] == ' ' && !style.underline &&
        !(style.attrs & VISIBLE_ON_BLANK))
        return (struct vt_style){.bg = style.bg};
    return style;
}

static void expect_row(struct rig *rig, int y)
{
    AUTO_BUF struct buf row = {0};
    struct vt_row_reader reader;
    vt_row(rig->terminal, y, &row);
    vt_row_open(&reader, row.data, row.len);
    for (int x = 0; x < rig->cols; x += rig->model[y][x].width) {
        const struct vt_glyph *want = &rig->model[y][x];
        const struct vt_glyph *have = vt_row_next(&reader) ? &reader.glyph : &blank;
        struct vt_style a = visible_style(want, sgr_degrade(&rig->caps, &want->style));
        struct vt_style b = visible_style(have, have->style);
        if (!same_bytes(want->text, want->len, have->text, have->len) ||
            want->width != have->width || memcmp(&a, &b, sizeof a) != 0 ||
            !same_bytes(want->link, rig->caps.links ? want->link_len : 0, have->link,
                        have->link_len))
            fail_msg("at %d,%d of %dx%d, \"%.*s\" is shown as \"%.*s\" or in another style", x, y,
                     rig->cols, rig->rows, (int)want->len, want->text, (int)have->len, have->text);
    }
}

static size_t show_and_compare(struct rig *rig)
{
    show(rig);
    for (int y = 0; y < rig->rows; y++)
        expect_row(rig, y);
    return rig->bytes.len;
}

static int pick(struct rig *rig, int count)
{
    rig->random = rig->random * 6364136223846793005 + 1442695040888963407;
    return (int)((rig->random >> 33) % count);
}

static uint32_t pick_color(struct rig *rig)
{
    int kind = pick(rig, 6);
    if (kind < 2)
        return VT_INDEXED(pick(rig, kind ? 16 : 256));
    return kind == 2 ? VT_RGB(pick(rig, 1 << 24)) : VT_DEFAULT;
}

static void pick_pen(struct rig *rig, struct vt_glyph *glyph)
{
    *glyph = blank;
    if (pick(rig, 2))
        return;
    glyph->style.fg = pick_color(rig);
    glyph->style.bg = pick_color(rig);
    if (pick(rig, 2))
        return;
    glyph->style.attrs = pick(rig, 256);
    glyph->style.underline = pick(rig, 6);
    glyph->style.underline_color = pick_color(rig);
    glyph->link = "https://example.org/page";
    glyph->link_len = pick(rig, 3) ? 0 : 20 + pick(rig, 4);
}

static void draw_run(struct rig *rig, int x, int y, int end)
{
    static const struct {
        const char *text;
        int width;
    } odd[] = {{"é", 1},  {"e\u0301", 1}, {"─", 1},    {"⏺", 1}, {"漢", 2},
               {"字", 2}, {"😀", 2},       {FAMILY, 2}, {"🇳🇴", 2},  {"👍🏽", 2}};
    struct vt_glyph glyph;
    pick_pen(rig, &glyph);
    for (int kind = pick(rig, 4); x < end; x += glyph.width) {
        int which = pick(rig, COUNT(odd));
        bool is_odd = kind == 1 && pick(rig, 2);
        glyph.text = is_odd ? odd[which].text : &"  abcdefgh"[kind ? which : 0];
        glyph.len = is_odd ? strlen(glyph.text) : 1;
        glyph.width = is_odd ? odd[which].width : 1;
        put(rig, x, y, glyph);
        if (pick(rig, 12) == 0) {
            pick_pen(rig, &glyph);
            kind = pick(rig, 4);
        }
    }
}

static void draw_scroll(struct rig *rig)
{
    int left = pick(rig, 2) ? pick(rig, rig->cols) / 2 : 0;
    int right = rig->cols - (pick(rig, 2) ? pick(rig, rig->cols) / 2 : 0);
    int top = pick(rig, rig->rows) / 3, bottom = rig->rows - 1 - pick(rig, rig->rows) / 3;
    int distance = (1 + pick(rig, 4)) * (pick(rig, 3) ? 1 : -1);
    for (int i = 0; i <= bottom - top; i++) {
        int y = distance > 0 ? top + i : bottom - i, source = y + distance;
        if (source < top || source > bottom) {
            draw_run(rig, left, y, right);
            continue;
        }
        for (int x = left; x < right; x++)
            if (rig->model[source][x].width)
                put(rig, x, y, rig->model[source][x]);
    }
}

static void run_random_frames(struct rig *rig)
{
    for (int y = 0; y < rig->rows; y++)
        draw_run(rig, 0, y, rig->cols);
    for (int frame = 0; frame < 30; frame++) {
        for (int i = pick(rig, 3); i > 0; i--)
            draw_scroll(rig);
        for (int i = pick(rig, 4); i > 0; i--) {
            int x = pick(rig, rig->cols);
            draw_run(rig, x, pick(rig, rig->rows), x + 1 + pick(rig, rig->cols - x));
        }
        struct vt_cursor want = {.x = pick(rig, rig->cols)};
        want.y = pick(rig, rig->rows);
        want.visible = pick(rig, 4);
        want.shape = pick(rig, 7);
        frame_set_cursor(rig->frame, want);
        show_and_compare(rig);

        struct vt_cursor have = vt_cursor(rig->terminal);
        assert_int_equal(have.visible, want.visible);
        assert_true(!want.visible ||
                    (have.x == want.x && have.y == want.y && have.shape == want.shape));
        assert_string_equal(show(rig), "");
    }
}

static void random_frames_arrive_intact(void **state)
{
    static const int colors[] = {CAPS_TRUECOLOR, CAPS_TRUECOLOR, 256, 16, 8, 0};
    (void)state;
    for (int seed = 0; seed < 384; seed++) {
        struct caps caps = complete;
        caps.colors = colors[seed / 64];
        caps.side_margins = !(seed & 1);
        caps.scroll_many = !(seed & 2);
        caps.erase_cells = caps.links = !(seed & 4);
        caps.absolute_moves = caps.underline_styles = !(seed & 8);
        caps.erase_in_color = caps.synchronized = !(seed & 16);
        caps.late_wrap = caps.underline_colors = !(seed & 32);
        AUTO_RIG struct rig *rig = rig_new(1 + seed * 7 % 61, 1 + seed * 5 % 23, &caps);
        rig->random = seed;
        run_random_frames(rig);
    }
}

static void a_typed_character_costs_one_byte(void **state)
{
    AUTO_RIG struct rig *rig = rig_new(80, 24, &complete);
    (void)state;
    put_text(rig, 30, 5, "$");
    frame_set_cursor(rig->frame, (struct vt_cursor){32, 5, true, 0});
    show(rig);
    put_text(rig, 32, 5, "x");
    frame_set_cursor(rig->frame, (struct vt_cursor){33, 5, true, 0});
    assert_string_equal(show(rig), "x");
}

/* Draws lines from `first` on, of text that differs from line to line all along. */
static void draw_log(struct rig *rig, int x, int cols, int first)
{
    for (int y = 1; y < rig->rows - 1; y++) {
        rig->random = first + y;
        put_text(rig, x - 1, y, "|");
        for (int i = 0; i < cols; i++)
            put(rig, x + i, y,
                (struct vt_glyph){&"abcdefghijklmnop" [pick(rig, 16)], 1, 1, { 0 }, NULL, 0});
    }
}

static void a_pane_scrolls_beside_others(void **state)
{
    (void)state;
    for (int margins = 0; margins < 2; margins++) {
        AUTO_RIG struct rig *rig = rig_new(200, 50, &complete);
        rig->caps.side_margins = margins;
        put_text(rig, 0, 0, "title");
        put_text(rig, 0, 49, "status");
        put_text(rig, 1, 1, "first session");
        put_text(rig, 1, 2, "second session");
        draw_log(rig, 27, 80, 0);
        show(rig);
        draw_log(rig, 27, 80, 1);
        assert_in_range(show_and_compare(rig), 80, 160);
        draw_log(rig, 27, 80, -1);
        assert_in_range(show_and_compare(rig), 160, 270);

        draw_log(rig, 110, 80, 1000);
        show(rig);
        draw_log(rig, 110, 80, 1001);
        assert_in_range(show_and_compare(rig), 80, margins ? 140 : 48 * 90);
    }
}

/* The frame is told widths that the terminal does not share, in the middle and at the edge. */
static void rows_stay_aligned_when_widths_differ(void **state)
{
    static const struct vt_glyph misfits[] = {
        {.text = "😀😀😀", .len = 12, .width = 2},
        {.text = "😀", .len = 4, .width = 1},
        {.text = "é", .len = 2, .width = 2},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(misfits); i++) {
        AUTO_RIG struct rig *rig = rig_new(12, 3, &complete);
        for (int y = 0; y < 3; y++)
            put_text(rig, 0, y, "abcdefghijkl");
        show(rig);
        put(rig, 1, 1, misfits[i]);
        put(rig, 12 - misfits[i].width, 2, misfits[i]);
        show(rig);
        expect_row(rig, 0);

        AUTO_BUF struct buf text = {0};
        vt_capture(rig->terminal, 1, 3, 0, &text);
        static const char *const expected[] = {
            "a😀defghijkl\nabcdefghij", "a cdefghijkl\nabcdefghij", "aé defghijkl\nabcdefghijé\n"};
        assert_memory_equal(buf_str(&text), expected[i], strlen(expected[i]));
    }
}

static void only_cells_reach_the_terminal(void **state)
{
    static const char *const hostile[] = {"\033", "\033[2J", "a\a", "\302\233",
                                          "\233", "\177",    "\n"};
    AUTO_RIG struct rig *rig = rig_new(20, 1, &complete);
    (void)state;
    for (size_t i = 0; i < COUNT(hostile); i++) {
        size_t len = strlen(hostile[i]);
        frame_put(rig->frame, (int)i, 0,
                  &(struct vt_glyph){hostile[i], len, 1, {0}, hostile[i], len});
        rig->model[0][i] = (struct vt_glyph){.text = "\ufffd", .len = 3, .width = 1};
    }
    show_and_compare(rig);
    assert_null(strstr(rig->bytes.data, "\033]"));
}

static void tables_stay_bounded(void **state)
{
    AUTO_RIG struct rig *rig = rig_new(10, 2, &complete);
    (void)state;
    put(rig, 0, 0, (struct vt_glyph){FAMILY, strlen(FAMILY), 2, {.fg = VT_RGB(7)}, "kept:", 5});
    show(rig);
    char link[64];
    for (int i = 0; i < 50000; i++) {
        size_t len = snprintf(link, sizeof link, "https://example.org/%d", i);
        put(rig, 0, 1, (struct vt_glyph){"x", 1, 1, {.bg = VT_RGB(i)}, link, len});
        assert_in_range(rig->frame->pens.bytes.len + rig->frame->texts.bytes.len, 0, 256 << 10);
    }
    assert_in_range(show_and_compare(rig), 1, 80);
    paint_forget(rig->frame);
    show_and_compare(rig);
}

static void encoded_rows_are_clipped(void **state)
{
    static const char line[] = "a漢b\033[7mc\033[m字d";
    static const struct {
        int x, cols, skip;
        bool reverse;
        const char *shown;
    } cases[] = {
        {1, 9, 0, false, ".a漢bc字d .\n"},  {1, 4, 2, false, ". bc ......\n"},
        {-2, 6, 0, false, " bc .......\n"}, {9, 50, 0, false, ".........a\n"},
        {1, 3, 20, true, ".   .......\n"},
    };
    AUTO_BUF struct buf row = {0};
    struct vt *pane = vt_new(20, 1, 0);
    (void)state;
    vt_write(pane, line, strlen(line));
    vt_row(pane, 0, &row);
    vt_free(pane);
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_RIG struct rig *rig = rig_new(11, 1, &complete);
        AUTO_BUF struct buf text = {0};
        put_text(rig, 0, 0, "...........");
        frame_put_row(rig->frame, cases[i].x, 0, cases[i].cols, &row, cases[i].skip,
                      cases[i].reverse);
        assert_true(strstr(show(rig), "\033[7m   ") || !cases[i].reverse);
        vt_capture(rig->terminal, 0, 1, 0, &text);
        assert_string_equal(buf_str(&text), cases[i].shown);
    }
}

static void colors_degrade(void **state)
{
    static const struct {
        int colors;
        struct vt_style style;
        const char *bytes;
    } cases[] = {
        {CAPS_TRUECOLOR, {.fg = VT_RGB(0xff8000)}, "\033[38;2;255;128;0m"},
        {256, {.fg = VT_RGB(0xff8700), .bg = VT_RGB(0x303030)}, "\033[38;5;208;48;5;236m"},
        {16, {.fg = VT_RGB(0xff2020), .bg = VT_INDEXED(22)}, "\033[91;42m"},
        {16, {.fg = VT_RGB(0x303030), .bg = VT_RGB(0x101010)}, "\033[37;40m"},
        {8, {.fg = VT_INDEXED(8), .bg = VT_INDEXED(12)}, "\033[37;44m"},
        {0, {.fg = VT_INDEXED(1), .attrs = VT_BOLD | VT_ITALIC, .underline = 3}, "\033[1;4m"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf out = {0};
        struct caps caps = {.colors = cases[i].colors, .attrs = VT_BOLD};
        struct vt_style shown = sgr_degrade(&caps, &cases[i].style);
        sgr_change(&(struct vt_style){0}, &shown, &out);
        assert_string_equal(buf_str(&out), cases[i].bytes);
    }
}

static void a_legacy_charset_gets_its_own_bytes(void **state)
{
    AUTO_RIG struct rig *rig = rig_new(10, 1, &complete);
    (void)state;
    charset_init(&rig->caps.charset, "de_DE.ISO-8859-15@euro");
    put(rig, 0, 0, (struct vt_glyph){.text = "€", .len = 3, .width = 1});
    put(rig, 1, 0, (struct vt_glyph){.text = "漢", .len = 3, .width = 2});
    put_text(rig, 3, 0, "x");
    assert_non_null(strstr(show(rig), "\244? x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_frames_arrive_intact),
        cmocka_unit_test(a_typed_character_costs_one_byte),
        cmocka_unit_test(a_pane_scrolls_beside_others),
        cmocka_unit_test(rows_stay_aligned_when_widths_differ),
        cmocka_unit_test(only_cells_reach_the_terminal),
        cmocka_unit_test(tables_stay_bounded),
        cmocka_unit_test(encoded_rows_are_clipped),
        cmocka_unit_test(colors_degrade),
        cmocka_unit_test(a_legacy_charset_gets_its_own_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
