/* The ring, the chain of checkpoints and the journal, under a writer that may die anywhere. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/check.h"

#include "backend/base/file.h"
#include "backend/server/journal.h"

static void fill(struct ring *ring, const char *bytes, size_t len)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_true(fd_write_all(ends[1], bytes, len));
    close(ends[1]);
    while (ring_fill(ring, ends[0]) > 0)
        continue;
    close(ends[0]);
}

TEST(the_ring_holds_the_newest_bytes_of_both_sides)
{
    AUTO_CLOSE int fd = ring_create();
    struct ring sides[2];
    char bytes[RING_READ_MAX];
    uint64_t seed = 2, total = 0;
    assert_true(ring_map(&sides[0], fd, RING_SERVER) && ring_map(&sides[1], fd, RING_INIT));
    while (total < RING_SIZE + 1000000) {
        size_t len = 1 + draw_below(&seed, sizeof bytes);
        for (size_t i = 0; i < len; i++)
            bytes[i] = (char)(1 + total++ % 251);
        fill(&sides[draw_below(&seed, 2)], bytes, len);
    }
    struct ring *ring = sides;
    ring_look(ring);
    uint64_t at = ring_tail(ring);
    assert_int_equal(total - at, RING_SIZE - 2 * RING_READ_MAX);
    for (size_t len; (len = ring_copy(ring, at, bytes)) > 0;)
        for (size_t i = 0; i < len; i++)
            assert_true((uint8_t)bytes[i] == 1 + at++ % 251);
    assert_int_equal(at, total);

    struct stat info;
    ring_empty(ring, fd, total - 1);
    assert_true(ring_tail(ring) < total);
    ring_empty(ring, fd, total);
    assert_int_equal(ring_tail(ring), total);
    assert_true(fstat(fd, &info) == 0 && info.st_blocks * 512 < RING_SIZE / 4);
    ring_unmap(&sides[0]);
    ring_unmap(&sides[1]);
}

TEST(a_read_that_the_server_stopped_in_is_counted)
{
    AUTO_CLOSE int fd = ring_create();
    struct ring ring;
    char bytes[RING_READ_MAX];
    int never[2];
    assert_int_equal(pipe(never), 0);
    assert_true(ring_map(&ring, fd, RING_INIT));
    pid_t server = fork();
    if (server == 0)
        _exit(ring_map(&ring, fd, RING_SERVER) && ring_fill(&ring, never[0]));
    while (ring_recover(&ring, false))
        usleep(1000);
    assert_true(ring_fill(&ring, never[0]) < 0 && errno == EBUSY);
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    memcpy(ring.data, (char[]){'l', 'a', 's', 't'}, 4);
    assert_true(ring_recover(&ring, false));
    assert_int_equal(ring_copy(&ring, 0, bytes), 4);
    assert_memory_equal(bytes, "last", 4);
    ring_unmap(&ring);
    close(never[0]);
    close(never[1]);
}

TEST(a_ring_that_could_shrink_is_refused)
{
    AUTO_CLOSE int real = ring_create(), fake = memfd_create("fake", 0);
    AUTO_BUF struct buf bytes = {0};
    struct ring ring;
    assert_true(fd_read_all(real, (size_t)2 * RING_SIZE, &bytes));
    assert_true(fd_write_all(fake, bytes.data, bytes.len));
    assert_false(ring_map(&ring, fake, RING_SERVER));
    assert_int_equal(ftruncate(real, 0), -1);
}

/* What happens to a terminal at each step of a seeded story. */
static void play(struct vt *vt, uint64_t step)
{
    AUTO_BUF struct buf text = {0};
    uint64_t seed = step * 7919;
    for (uint32_t lines = draw_below(&seed, 400); lines > 0; lines--)
        buf_printf(&text, "\033[3%um%u %*s\r\n", lines % 8, (unsigned)step,
                   (int)draw_below(&seed, 120), "x");
    if (draw_below(&seed, 40) == 0)
        buf_puts(&text, "\033[3J");
    vt_write(vt, text.data, text.len - (text.len > 0 && step % 2));
    if (draw_below(&seed, 8) == 0)
        vt_resize(vt, 20 + (int)draw_below(&seed, 100), 2 + (int)draw_below(&seed, 40));
    if (draw_below(&seed, 8) == 0)
        vt_history_rows(vt);
    if (draw_below(&seed, 4) == 0)
        vt_trim(vt);
}

/* Frees `restored`. */
static void expect_same(struct vt *vt, struct vt *restored)
{
    AUTO_BUF struct buf ours = {0}, theirs = {0};
    assert_non_null(restored);
    vt_save(vt, &ours);
    struct vt *copy = vt_restore(ours.data, ours.len);
    ours.len = 0;
    vt_capture(copy, -vt_history_rows(copy), vt_rows(copy), VT_CAPTURE_ANSI, &ours);
    vt_capture(restored, -vt_history_rows(restored), vt_rows(restored), VT_CAPTURE_ANSI, &theirs);
    assert_string_equal(buf_str(&ours), buf_str(&theirs));
    vt_free(copy);
    vt_free(restored);
}

TEST(a_chain_gives_the_terminal_and_stays_short)
{
    CLEANUP(chain_clear) struct chain chain = {0};
    AUTO_BUF struct buf file = {0}, link = {0};
    struct vt *vt = vt_new(80, 24, 3000);
    size_t updates = 0;
    for (uint64_t step = 0; step < 150; step++, link.len = 0) {
        play(vt, step);
        size_t whole = vt_save_size(vt);
        if (chain_extend(&chain, vt, &link))
            file.len = 0;
        else
            updates += link.len < whole / 2;
        buf_add(&file, link.data, link.len);
        assert_in_range(file.len, 0, 3 * whole + 100000);
        struct reader in = reader_of(file.data, file.len);
        expect_same(vt, chain_read(&in));
        assert_int_equal(in.left, 0);

        in = reader_of(file.data, file.len - 1);
        vt_free(chain_read(&in));
        assert_int_equal(in.left, link.len - 1);
    }
    assert_true(updates > 20);
    vt_free(vt);
}

TEST(a_journal_is_whole_wherever_its_writer_dies)
{
    uint64_t seed = 5;
    for (int round = 0; round < 40; round++) {
        struct journal journal;
        assert_true(journal_open(&journal, ring_create()));
        struct vt *vt = vt_new(80, 24, 500);
        pid_t writer = fork();
        if (writer == 0 && journal_open(&journal, journal.fd))
            for (uint64_t step = 0;; journal_tidy(&journal)) {
                play(vt, step);
                journal_checkpoint(&journal, vt, ++step);
            }
        while (journal_is_new(&journal))
            usleep(100);
        usleep(draw_below(&seed, 5000));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);

        struct journal next;
        assert_true(journal_open(&next, dup(journal.fd)));
        for (uint64_t step = 0; step < journal_position(&next); step++)
            play(vt, step);
        expect_same(vt, journal_restore(&next, 500));
        journal_close(&journal);
        journal_close(&next);
        vt_free(vt);
    }
}

TEST(a_file_that_is_made_to_append_keeps_no_more_memory)
{
    struct journal journal;
    struct stat info;
    assert_true(journal_open(&journal, ring_create()));
    assert_int_equal(ftruncate(journal.fd, (off_t)1 << 40), 0);
    assert_int_equal(fcntl(journal.fd, F_SETFL, O_APPEND), 0);
    struct vt *vt = vt_new(80, 24, 500);
    assert_int_equal(fstat(journal.fd, &info), 0);
    blkcnt_t before = info.st_blocks;
    for (uint64_t step = 0; step < 50; step++) {
        play(vt, step);
        journal_checkpoint(&journal, vt, step);
        journal_tidy(&journal);
    }
    assert_int_equal(fstat(journal.fd, &info), 0);
    assert_int_equal(info.st_blocks, before);
    journal_close(&journal);
    vt_free(vt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ring_holds_the_newest_bytes_of_both_sides),
        cmocka_unit_test(a_read_that_the_server_stopped_in_is_counted),
        cmocka_unit_test(a_ring_that_could_shrink_is_refused),
        cmocka_unit_test(a_chain_gives_the_terminal_and_stays_short),
        cmocka_unit_test(a_journal_is_whole_wherever_its_writer_dies),
        cmocka_unit_test(a_file_that_is_made_to_append_keeps_no_more_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
