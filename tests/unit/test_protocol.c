#include "tests/unit/check.h"

#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/stall.h"
#include "backend/proto/init.h"
#include "backend/proto/screen.h"
#include "backend/proto/wire.h"
#include "tests/fuzz/protocol.h"

TEST(a_frame_is_taken_only_when_whole_and_within_the_limit)
{
    AUTO_BUF struct buf bytes = {0};
    struct reader in, payload;
    uint8_t type;
    wire_write(&bytes, 7, "hello", 5);
    for (size_t len = 0; len < bytes.len; len++) {
        in = reader_of(bytes.data, len);
        assert_int_equal(wire_read(&in, 5, &type, &payload), WIRE_MORE);
        assert_int_equal(in.left, len);
    }
    in = reader_of(bytes.data, 4);
    assert_int_equal(wire_read(&in, 4, &type, &payload), WIRE_TOO_LONG);
    in = reader_of(bytes.data, bytes.len);
    assert_int_equal(wire_read(&in, 5, &type, &payload), WIRE_FRAME);
    assert_int_equal(type, 7);
    assert_memory_equal(payload.at, "hello", 5);
}

TEST(a_spawn_request_survives_the_wire_and_a_cut_one_is_refused)
{
    CLEANUP(init_spawn_free)
    struct init_spawn sent = {
        .tag = 9, .first = true, .cols = 80, .rows = 24, .umask = 027, .cwd = xstrdup("/w")};
    AUTO_BUF struct buf bytes = {0};
    strv_add_all(&sent.argv, "sh", "", "a b");
    strv_add(&sent.env, "A=1");
    init_spawn_write(&sent, &bytes);
    for (size_t len = 0; len <= bytes.len; len++) {
        CLEANUP(init_spawn_free) struct init_spawn got;
        struct reader in = reader_of(bytes.data, len);
        /* Version 1 had all but the last byte, which is the version. */
        assert_int_equal(init_spawn_read(&in, &got), len + 1 >= bytes.len);
        if (len + 1 < bytes.len)
            continue;
        assert_int_equal(got.version, len == bytes.len ? INIT_VERSION : 1);
        assert_true(got.tag == 9 && got.first && !got.pipes && got.rows == 24 && got.umask == 027);
        assert_string_equal(got.argv.items[2], "a b");
        assert_string_equal(got.env.items[0], "A=1");
    }
}

static size_t catch_up(struct screen_sent *sent, struct vt *vt, struct screen *screen)
{
    AUTO_BUF struct buf bytes = {0};
    if (screen_diff(sent, vt, &bytes)) {
        struct reader in = reader_of(bytes.data, bytes.len);
        assert_true(screen_apply(screen, &in));
    }
    return bytes.len;
}

TEST(a_copy_follows_its_terminal_by_changed_rows)
{
    static const char *const pieces[] = {"text ",       "\r\n",        "\033[H",    "\033[2J",
                                         "\033[31m",    "日本",        "\033[L",    "\033M",
                                         "\033[?1049h", "\033[?1049l", "\033]0;t\a"};
    CLEANUP(screen_sent_free) struct screen_sent sent = {0};
    CLEANUP(screen_free) struct screen screen = {0};
    struct vt *vt = vt_new(20, 6, 50);
    uint64_t seed = 1;
    for (int step = 0; step < 3000; step++) {
        const char *piece = pieces[draw_below(&seed, COUNT(pieces))];
        vt_write(vt, piece, strlen(piece));
        if (draw_below(&seed, 50) == 0)
            vt_resize(vt, 1 + (int)draw_below(&seed, 30), 1 + (int)draw_below(&seed, 9));
        if (draw_below(&seed, 3) > 0)
            continue;
        catch_up(&sent, vt, &screen);
        assert_int_equal(catch_up(&sent, vt, &screen), 0);
        assert_int_equal(screen.cursor.y, vt_cursor(vt).y);
        assert_int_equal(screen.rows, vt_rows(vt));
        for (int y = 0; y < screen.rows; y++) {
            AUTO_BUF struct buf row = {0};
            vt_row(vt, y, &row);
            assert_int_equal(screen.row[y].bytes.len, row.len);
            assert_memory_equal(buf_str(&screen.row[y].bytes), buf_str(&row), row.len);
        }
    }
    vt_free(vt);
}

TEST(a_read_of_a_pty_that_was_made_to_block_is_interrupted)
{
    AUTO_CLOSE int master, slave;
    char byte;
    assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
    stall_enter();
    assert_int_equal(read(master, &byte, 1), -1);
    assert_false(stall_leave(master));
}

/* The target aborts if the server says anything malformed, and the sanitizers watch the rest. */
TEST(the_server_withstands_random_scripts)
{
    static const char *const texts[] = {
        "{\"op\":\"stop\",\"session\":1,\"id\":1}",
        "{\"op\":\"wait\",\"session\":1,\"generation\":3,\"id\":2}",
        "{\"op\":\"capture\",\"session\":\"a\",\"history\":-1,\"ansi\":true,\"id\":3}",
        "{\"op\":\"view\",\"panes\":[{\"session\":1,\"cols\":-5,\"rows\":3,\"fresh\":true}]}",
        "{\"op\":\"exec\",\"session\":1,\"command\":[\"x\"],\"piped\":true,\"id\":4}",
        "\033[?2026h\033[6n\033]52;c;eA==\a\a",
        "\033[?2026l\033[?1003;1004h\033]7501;state=done\atext\n",
        "\001\002\003\377\377\377\377\377\377\377\377\377"};
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        AUTO_BUF struct buf script = {0};
        if (round % 4)
            buf_add(&script, (uint8_t[]){FUZZ_INIT_START, 0, 0}, 3);
        for (int step = 0; step < 20; step++) {
            const char *text = texts[draw_below(&seed, COUNT(texts))];
            buf_u8(&script, draw_below(&seed, 3)
                                ? draw_below(&seed, 2) ? FUZZ_CLIENT_JSON : FUZZ_OUTPUT
                                : draw_below(&seed, FUZZ_MOVES));
            buf_u8(&script, draw_below(&seed, 256));
            buf_blob(&script, text, strlen(text));
        }
        AUTO_STRV struct strv before = {0}, after = {0};
        file_list("/proc/self/fd", &before);
        LLVMFuzzerTestOneInput((const uint8_t *)script.data, script.len);
        file_list("/proc/self/fd", &after);
        if (round > 0)
            assert_int_equal(after.len, before.len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_taken_only_when_whole_and_within_the_limit),
        cmocka_unit_test(a_spawn_request_survives_the_wire_and_a_cut_one_is_refused),
        cmocka_unit_test(a_copy_follows_its_terminal_by_changed_rows),
        cmocka_unit_test(a_read_of_a_pty_that_was_made_to_block_is_interrupted),
        cmocka_unit_test(the_server_withstands_random_scripts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
