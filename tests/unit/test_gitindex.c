#include "tests/unit/check.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "backend/protect/gitindex.h"

enum {
    STAT_LEN = 40,
    MUTATIONS = 50000
};

struct format {
    int version;
    size_t id_len;
};

static const struct format formats[] = {
    {2, GITINDEX_SHA1}, {3, GITINDEX_SHA1}, {4, GITINDEX_SHA1}, {2, GITINDEX_SHA256}};
static const char zeros[GITINDEX_SHA256];

/* From version 3 on, a submodule has skip-worktree. */
static void add_entry(struct buf *out, struct format format, const char *path, bool gitlink,
                      size_t cut)
{
    bool extended = gitlink && format.version > 2;
    size_t start = out->len;
    buf_add(out, (const char[STAT_LEN]){[26] = (char)(gitlink ? 0xe0 : 0x81)}, STAT_LEN);
    buf_add(out, zeros, format.id_len);
    buf_add(out, (const char[]){extended ? 0x40 : 0, (char)strlen(path), 0x40, 0},
            extended ? 4 : 2);
    if (format.version == 4)
        buf_u8(out, cut);
    buf_puts(out, path);
    buf_add(out, zeros, format.version == 4 ? 1 : 8 - (out->len - start) % 8);
}

/* A file at `path`, the submodule "z", and an extension that holds an id. */
static void make_index(struct buf *out, struct format format, const char *path,
                       const char *extension)
{
    buf_add(out, (const char[]){'D', 'I', 'R', 'C', 0, 0, 0, (char)format.version, 0, 0, 0, 2}, 12);
    add_entry(out, format, path, false, 0);
    add_entry(out, format, "z", true, strlen(path));
    buf_puts(out, extension);
    buf_add(out, (const char[]){0, 0, 0, (char)format.id_len}, 4);
    buf_add(out, zeros, format.id_len);
    buf_add(out, zeros, format.id_len);
}

static void list_entry(void *context, const struct gitindex_entry *entry)
{
    assert_int_equal(strlen(entry->path), entry->path_len);
    buf_printf(context, "%o%s %s\n", entry->mode, entry->skipped ? " skipped" : "", entry->path);
}

/* The caller frees it. */
static char *listing(const struct buf *bytes, size_t id_len)
{
    struct buf out = {0};
    struct gitindex index = {(const uint8_t *)bytes->data, bytes->len, .id_len = id_len};
    if (!gitindex_walk(&index, list_entry, &out))
        buf_puts(&out, "damaged");
    return buf_take(&out);
}

TEST(each_version_is_read_and_a_cut_one_is_not_safe)
{
    for (const struct format *format = formats; format < formats + COUNT(formats); format++) {
        AUTO_BUF struct buf bytes = {0};
        make_index(&bytes, *format, "src/main.c", "TREE");
        AUTO_FREE char *seen = listing(&bytes, format->id_len);
        assert_string_equal(seen, format->version > 2 ? "100400 src/main.c\n160000 skipped z\n"
                                                      : "100400 src/main.c\n160000 z\n");
        size_t without_extension = bytes.len - 8 - format->id_len;
        while (bytes.len-- > 0)
            assert_int_equal(gitindex_is_safe(&bytes, format->id_len),
                             bytes.len == without_extension);
    }
}

TEST(a_path_that_leaves_the_work_tree_and_an_unusual_extension_are_not_safe)
{
    static const struct {
        const char *path, *extension;
        bool safe;
    } rows[] = {
        {"a/.gitx", "TREE", true}, {"..a/b", "REUC", true},   {".a", "UNTR", true},
        {"a/", "sdir", true},      {"a/.GIT", "TREE", false}, {".git/config", "TREE", false},
        {"../a", "TREE", false},   {"a/..", "TREE", false},   {"/a", "TREE", false},
        {"a//b", "TREE", false},   {"./a", "TREE", false},    {"", "TREE", false},
        {"a", "link", false},      {"a", "IEOT", false},      {"a", "EOIE", false}};
    for (size_t i = 0; i < COUNT(rows) * COUNT(formats); i++) {
        AUTO_BUF struct buf bytes = {0};
        size_t row = i / COUNT(formats);
        struct format format = formats[i % COUNT(formats)];
        make_index(&bytes, format, rows[row].path, rows[row].extension);
        if (gitindex_is_safe(&bytes, format.id_len) != rows[row].safe)
            fail_msg("%s with %s, version %d", rows[row].path, rows[row].extension, format.version);
    }
}

static void skip_file(void *context, const struct gitindex_entry *entry,
                      struct gitindex_state *state)
{
    if (entry->mode != GITINDEX_LINK)
        state->skipped = *(bool *)context;
}

TEST(skip_worktree_is_set_and_cleared_with_a_new_checksum)
{
    for (size_t i = 0; i < 8 * COUNT(formats); i++) {
        AUTO_BUF struct buf bytes = {0}, before = {0};
        struct format format = formats[i % COUNT(formats)];
        const char *path = &"abcdefgh"[i / COUNT(formats)];
        unsigned char sum[GITINDEX_SHA256];
        make_index(&bytes, format, path, "TREE");
        buf_add(&before, bytes.data, bytes.len - format.id_len);
        assert_false(gitindex_rewrite(&bytes, format.id_len, skip_file, &(bool){false}));
        assert_true(gitindex_rewrite(&bytes, format.id_len, skip_file, &(bool){true}));
        AUTO_FREE char *seen = listing(&bytes, format.id_len);
        AUTO_FREE char *wanted = xasprintf("100400 skipped %s\n160000%s z\n", path,
                                           format.version > 2 ? " skipped" : "");
        assert_string_equal(seen, wanted);
        assert_int_equal(bytes.data[7], format.version == 4 ? 4 : 3);
        size_t len = bytes.len - format.id_len;
        (format.id_len == GITINDEX_SHA1 ? SHA1 : SHA256)((uint8_t *)bytes.data, len, sum);
        assert_memory_equal(bytes.data + len, sum, format.id_len);
        assert_true(gitindex_rewrite(&bytes, format.id_len, skip_file, &(bool){false}));
        assert_memory_equal(bytes.data + 8, before.data + 8, before.len - 8);
    }
}

TEST(a_damaged_index_is_read_within_its_bytes)
{
    uint64_t seed = 1;
    unsigned safe = 0;
    for (size_t i = 0; i < MUTATIONS; i++) {
        AUTO_BUF struct buf bytes = {0};
        struct format format = formats[i % COUNT(formats)];
        make_index(&bytes, format, "src/main.c", "TREE");
        for (uint32_t flips = draw_below(&seed, 4); flips > 0; flips--) {
            size_t at = draw_below(&seed, bytes.len);
            bytes.data[at] = (char)draw_below(&seed, 256);
        }
        /* With no room to spare, for the sanitizers. */
        AUTO_FREE char *exact = memcpy(xmalloc(bytes.len), bytes.data, bytes.len);
        const struct buf damaged = {exact, bytes.len, bytes.len};
        AUTO_FREE char *seen = listing(&damaged, format.id_len);
        if (!gitindex_is_safe(&damaged, format.id_len))
            continue;
        safe++;
        assert_null(strstr(seen, "damaged"));
        assert_null(strstr(seen, "//"));
    }
    assert_in_range(safe, MUTATIONS / 10, MUTATIONS - MUTATIONS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_version_is_read_and_a_cut_one_is_not_safe),
        cmocka_unit_test(a_path_that_leaves_the_work_tree_and_an_unusual_extension_are_not_safe),
        cmocka_unit_test(skip_worktree_is_set_and_cleared_with_a_new_checksum),
        cmocka_unit_test(a_damaged_index_is_read_within_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
