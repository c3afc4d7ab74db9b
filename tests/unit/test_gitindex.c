#include "tests/unit/check.h"

#include <string.h>

#include "backend/policy/gitindex.h"
#include "backend/policy/gitlist.h"

enum {
    FIXED_LEN = 62,
    MUTATIONS = 50000
};

static void add_entry(struct buf *out, int version, const char *path, bool gitlink, size_t cut)
{
    static const char zeros[8];
    char fixed[FIXED_LEN] = {[26] = (char)(gitlink ? 0xe0 : 0x81), [61] = (char)strlen(path)};
    buf_add(out, fixed, sizeof fixed);
    if (version == 4)
        buf_u8(out, cut);
    buf_puts(out, path);
    buf_add(out, zeros, version == 4 ? 1 : 8 - (FIXED_LEN + strlen(path)) % 8);
}

/* A file at `path`, the submodule "z", and a cache. */
static void make_index(struct buf *out, int version, const char *path)
{
    static const char sum[GITINDEX_SHA1];
    buf_add(out, (const char[]){'D', 'I', 'R', 'C', 0, 0, 0, (char)version, 0, 0, 0, 2}, 12);
    add_entry(out, version, path, false, 0);
    add_entry(out, version, "z", true, strlen(path));
    buf_add(out, "TREE\0\0\0\2ab", 10);
    buf_add(out, sum, sizeof sum);
}

TEST(a_path_that_leaves_the_work_tree_is_refused)
{
    static const char *const paths[] = {"a/.gitx", "..a/b", ".git/config", "a/.GIT", "../a",
                                        "/a",      "a//b",  "./a",         ""};
    for (size_t i = 0; i < 2 * COUNT(paths); i++) {
        AUTO_BUF struct buf bytes = {0};
        CLEANUP(gitindex_free) struct gitindex index = {0};
        make_index(&bytes, i % 2 ? 4 : 2, paths[i / 2]);
        assert_int_equal(gitindex_read(&bytes, GITINDEX_SHA1, -1, &index), i / 2 < 2);
    }
}

TEST(whatever_is_taken_as_sound_is_rewritten_sound_and_without_new_submodules)
{
    uint64_t seed = 1;
    unsigned sound = 0;
    for (int i = 0; i < MUTATIONS; i++) {
        AUTO_BUF struct buf bytes = {0}, all = {0}, none = {0};
        CLEANUP(gitindex_free) struct gitindex index = {0}, same = {0}, fewer = {0};
        make_index(&bytes, i % 2 ? 4 : 2, "src/main.c");
        for (uint32_t flips = draw_below(&seed, 4); flips > 0; flips--) {
            size_t at = draw_below(&seed, bytes.len);
            bytes.data[at] = (char)draw_below(&seed, 256);
        }
        bytes.len -= i % 16 ? 0 : draw_below(&seed, bytes.len);
        if (!gitindex_read(&bytes, GITINDEX_SHA1, -1, &index))
            continue;
        sound++;
        gitindex_write(&index, &index.gitlinks, &all);
        gitindex_write(&index, &(struct strv){0}, &none);
        assert_true(gitindex_read(&all, GITINDEX_SHA1, -1, &same) && same.meaning == index.meaning);
        assert_true(gitindex_read(&none, GITINDEX_SHA1, -1, &fewer) && fewer.gitlinks.len == 0);
        assert_null(memmem(all.data, all.len, "TREE", 4));
    }
    assert_in_range(sound, MUTATIONS / 10, MUTATIONS - MUTATIONS / 10);
}

#define ID(digit) TEN(digit) TEN(digit) TEN(digit) TEN(digit)
#define TEN(d) d d d d d d d d d d
#define REF(digit, name) ID(digit) " refs/" name "\n"

static const char *const packed[] = {
    REF("1", "both") REF("1", "dropped") REF("1", "moved") REF("1", "revived"),
    REF("2", "both") REF("1", "dropped") REF("2", "moved") REF("2", "revived")
        REF("2", "tag") "^" ID("4") "\n",
    "# pack-refs with: sorted \n" REF("3", "added") REF("3", "both") REF("1", "moved"),
    "# pack-refs with: sorted \n" REF("3", "added") REF("3", "both") REF("2", "moved")
        REF("2", "revived") REF("2", "tag") "^" ID("4") "\n"};

TEST(packed_refs_merge_by_name_and_stay_sound_however_damaged)
{
    uint64_t seed = 1;
    for (int i = 0; i < MUTATIONS; i++) {
        AUTO_BUF struct buf base = {0}, earlier = {0}, later = {0}, out = {0};
        struct buf *sides[] = {&base, &earlier, &later};
        for (size_t side = 0; side < COUNT(sides); side++) {
            buf_puts(sides[side], packed[side]);
            if (i == 0)
                continue;
            size_t at = draw_below(&seed, sides[side]->len);
            sides[side]->data[at] = "\n ^1x"[draw_below(&seed, 6)];
            sides[side]->len -= draw_below(&seed, 4) ? 0 : at;
        }
        gitlist_merge(GITLIST_REFS, &base, &earlier, &later, &out);
        assert_true(gitlist_is_sound(&out));
        if (i == 0)
            assert_string_equal(buf_str(&out), packed[3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_leaves_the_work_tree_is_refused),
        cmocka_unit_test(whatever_is_taken_as_sound_is_rewritten_sound_and_without_new_submodules),
        cmocka_unit_test(packed_refs_merge_by_name_and_stay_sound_however_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
