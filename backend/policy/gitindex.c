/* The format is in gitformat-index(5). git cannot be asked: it would obey the repository. */
#include "backend/policy/gitindex.h"

#include <limits.h>
#include <openssl/sha.h>
#include <string.h>

#include "backend/base/hash.h"
#include "backend/policy/gitfile.h"

enum {
    HEADER_LEN = 12,
    STAT_LEN = 40,
    MODE_AT = 24,
    MODE_GITLINK = 0160000,
    FLAG_EXTENDED = 0x4000,
    STAGE_MASK = 0x3000,
    NAME_MASK = 0xfff,
    ALIGNMENT = 8
};

/* A place in an index's `entries`. Past the last one, `path` is NULL. */
struct entry {
    const struct gitindex *index;
    const char *fixed, *path;
    size_t at, fixed_len, path_len;
    uint32_t flags;
};

static uint32_t big_endian(const void *bytes, size_t len)
{
    uint32_t value = 0;
    for (size_t i = 0; bytes && i < len; i++)
        value = value << 8 | ((const uint8_t *)bytes)[i];
    return value;
}

static uint32_t read_u32(struct reader *in)
{
    return big_endian(reader_bytes(in, 4), 4);
}

static void put_big_endian(char *to, uint32_t value, int len)
{
    for (int i = 0; i < len; i++)
        to[i] = (char)(value >> 8 * (len - 1 - i));
}

static size_t flags_at(const struct gitindex *index)
{
    return STAT_LEN + index->id_len;
}

static size_t fixed_len(const struct gitindex *index, uint32_t flags)
{
    return flags_at(index) + (flags & FLAG_EXTENDED ? 4 : 2);
}

static struct entry entry_at(const struct gitindex *index, size_t at)
{
    struct entry entry = {.index = index, .at = at};
    if (at == index->entries.len)
        return entry;
    entry.fixed = index->entries.data + at;
    entry.flags = big_endian(entry.fixed + flags_at(index), 2);
    entry.fixed_len = fixed_len(index, entry.flags);
    entry.path = entry.fixed + entry.fixed_len;
    entry.path_len = strlen(entry.path);
    return entry;
}

static void advance(struct entry *entry)
{
    *entry = entry_at(entry->index, entry->at + entry->fixed_len + entry->path_len + 1);
}

static void add(struct gitindex *index, const struct entry *entry, const char *path)
{
    size_t at = index->entries.len, len = strlen(path);
    buf_add(&index->entries, entry->fixed, entry->fixed_len);
    buf_add(&index->entries, path, len + 1);
    put_big_endian(index->entries.data + at + flags_at(index),
                   (entry->flags & ~NAME_MASK) | zmin(len, NAME_MASK), 2);
}

static int compare(const struct entry *a, const struct entry *b)
{
    if (!a->path || !b->path)
        return !a->path - !b->path;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)(a->flags & STAGE_MASK) - (int)(b->flags & STAGE_MASK);
}

static bool is_gitlink(const struct entry *entry)
{
    return (big_endian(entry->fixed + MODE_AT, 4) & S_IFMT) == MODE_GITLINK;
}

static uint64_t add_meaning(uint64_t hash, const struct entry *entry)
{
    hash = hash_add(hash, entry->fixed + MODE_AT, 4);
    return hash_add(hash, entry->fixed + STAT_LEN,
                    entry->fixed_len - STAT_LEN + entry->path_len + 1);
}

/* Version 4 gives a path as how much to cut from the one before, and what to add. */
static size_t read_cut(struct reader *in)
{
    uint8_t byte = reader_u8(in);
    size_t cut = byte & 0x7f;
    while (byte & 0x80 && cut < PATH_MAX) {
        byte = reader_u8(in);
        cut = (cut + 1) << 7 | (byte & 0x7f);
    }
    return cut;
}

static size_t padding(const struct entry *entry)
{
    return ALIGNMENT - (entry->fixed_len + entry->path_len) % ALIGNMENT;
}

/* `path` holds the one before. */
static bool read_entry(struct reader *in, uint32_t version, char *path, struct gitindex *index)
{
    struct entry entry = {.fixed = reader_bytes(in, flags_at(index))};
    entry.flags = big_endian(reader_bytes(in, 2), 2);
    entry.fixed_len = fixed_len(index, entry.flags);
    reader_bytes(in, entry.flags & FLAG_EXTENDED ? 2 : 0);
    size_t before = strlen(path), cut = version == 4 ? read_cut(in) : before;
    size_t added = in->bad ? 0 : strnlen((const char *)in->at, in->left);
    if (in->bad || cut > before || before - cut + added >= PATH_MAX)
        return false;
    memcpy(path + before - cut, reader_bytes(in, added), added);
    entry.path_len = before - cut + added;
    path[entry.path_len] = '\0';
    reader_bytes(in, version == 4 ? 1 : padding(&entry));
    add(index, &entry, path);
    return !in->bad && (entry.flags & NAME_MASK) == zmin(entry.path_len, NAME_MASK) &&
           index->entries.len <= GITINDEX_MAX;
}

/* `link` gets the extension of a split index. */
static bool parse(const struct buf *bytes, struct gitindex *index, struct reader *link)
{
    char path[PATH_MAX] = "";
    if (bytes->len < HEADER_LEN + index->id_len || memcmp(bytes->data, "DIRC", 4) != 0)
        return false;
    struct reader in = reader_of(bytes->data + 4, bytes->len - 4 - index->id_len);
    uint32_t version = read_u32(&in);
    for (uint32_t left = read_u32(&in); left > 0; left--)
        if (!read_entry(&in, version, path, index))
            return false;
    for (const char *name; (name = reader_bytes(&in, 4));) {
        size_t len = read_u32(&in);
        const void *data = reader_bytes(&in, len);
        index->sparse |= memcmp(name, "sdir", 4) == 0;
        if (memcmp(name, "link", 4) == 0) {
            index->split = true;
            *link = reader_of(data, data ? len : 0);
        }
    }
    return version >= 2 && version <= 4;
}

/* An EWAH bitmap has runs of equal words, each followed by some that are spelled out. */
static void read_bitmap(struct reader *in, uint8_t *marks, size_t count, uint8_t mark)
{
    uint64_t at = 0, literals = 0;
    read_u32(in);
    for (uint32_t words = read_u32(in); words > 0 && !in->bad; words--) {
        uint64_t word = (uint64_t)read_u32(in) << 32;
        word |= read_u32(in);
        uint64_t len = literals ? 64 : 64 * (word >> 1 & UINT32_MAX);
        for (uint64_t i = 0; i < len && at + i < count; i++)
            marks[at + i] |= word >> (literals ? i : 0) & 1 ? mark : 0;
        at = zmin(at + len, count);
        literals = literals ? literals - 1 : word >> 33;
    }
    read_u32(in);
}

/* A split index has the entries that replace shared ones, without paths, and then the new ones. */
static bool join(const struct gitindex *shared, struct reader *link, struct gitindex *index)
{
    enum {
        DELETED = 1,
        REPLACED = 2
    };
    CLEANUP(gitindex_free) struct gitindex split = *index;
    size_t most = shared->entries.len / STAT_LEN + 1, number = 0;
    AUTO_FREE uint8_t *marks = xcalloc(most, 1);
    index->entries = (struct buf){0};
    if (link->left > 0) {
        read_bitmap(link, marks, most, DELETED);
        read_bitmap(link, marks, most, REPLACED);
    }
    struct entry change = entry_at(&split, 0), fresh = change;
    while (fresh.path && !*fresh.path)
        advance(&fresh);
    for (struct entry old = entry_at(shared, 0); old.path; advance(&old), number++) {
        struct entry kept = marks[number] & REPLACED ? change : old;
        if (!kept.path)
            return false;
        if (marks[number] & REPLACED)
            advance(&change);
        kept.path = old.path;
        for (; compare(&fresh, &kept) < 0; advance(&fresh))
            add(index, &fresh, fresh.path);
        if (!(marks[number] & DELETED) && compare(&fresh, &kept) != 0)
            add(index, &kept, kept.path);
    }
    for (; fresh.path; advance(&fresh))
        add(index, &fresh, fresh.path);
    return !link->bad;
}

static bool read_shared(struct reader *link, int folder, struct gitindex *index)
{
    static const uint8_t none[GITINDEX_SHA256];
    const uint8_t *id = reader_bytes(link, index->id_len);
    CLEANUP(gitindex_free) struct gitindex shared = {.id_len = index->id_len};
    AUTO_BUF struct buf name = {0}, bytes = {0};
    struct reader ignored;
    if (!id || memcmp(id, none, index->id_len) == 0)
        return id != NULL;
    buf_puts(&name, "sharedindex.");
    for (size_t i = 0; i < index->id_len; i++)
        buf_printf(&name, "%02x", id[i]);
    return gitfile_read(folder, buf_str(&name), GITINDEX_MAX, &bytes) &&
           parse(&bytes, &shared, &ignored) && join(&shared, link, index);
}

/* git checks a path when it is added, and then checks out whatever the index names. */
static bool stays_in_tree(const char *path)
{
    do {
        size_t len = strcspn(path, "/");
        if ((len <= 2 && strspn(path, ".") == len) || (len == 4 && !strncasecmp(path, ".git", 4)))
            return false;
        path += len + (path[len] == '/');
    } while (*path);
    return true;
}

static bool describe(struct gitindex *index)
{
    index->meaning = HASH_START;
    for (struct entry entry = entry_at(index, 0); entry.path;) {
        const struct entry this = entry;
        advance(&entry);
        if (!stays_in_tree(this.path) || compare(&this, &entry) >= 0)
            return false;
        index->meaning = add_meaning(index->meaning, &this);
        if (is_gitlink(&this))
            strv_add(&index->gitlinks, this.path);
    }
    return true;
}

bool gitindex_read(const struct buf *bytes, size_t id_len, int folder, struct gitindex *index)
{
    struct reader link = {0};
    *index = (struct gitindex){.id_len = id_len};
    return parse(bytes, index, &link) && (!index->split || read_shared(&link, folder, index)) &&
           describe(index);
}

void gitindex_free(struct gitindex *index)
{
    buf_free(&index->entries);
    strv_free(&index->gitlinks);
}

/* Moves past every stage of `path`, and gives what they mean together. */
static uint64_t pass(struct entry *entry, const char *path)
{
    uint64_t meaning = HASH_START;
    for (; entry->path && strcmp(entry->path, path) == 0; advance(entry))
        meaning = add_meaning(meaning, entry);
    return meaning;
}

void gitindex_merge(const struct gitindex *base, const struct gitindex *earlier,
                    const struct gitindex *later, struct gitindex *out)
{
    /* One may have a folder as one entry where another has its files. */
    bool comparable = earlier->sparse == later->sparse && base->sparse == later->sparse;
    struct entry old = entry_at(base, 0), a = entry_at(earlier, 0), b = entry_at(later, 0);
    *out = (struct gitindex){.id_len = later->id_len, .sparse = later->sparse};
    while (a.path || b.path) {
        const char *path = compare(&a, &b) < 0 ? a.path : b.path;
        while (old.path && strcmp(old.path, path) < 0)
            advance(&old);
        struct entry from_a = a, from_b = b;
        uint64_t was = pass(&old, path);
        pass(&a, path);
        bool keep_earlier = pass(&b, path) == was && comparable;
        const struct entry *from = keep_earlier ? &from_a : &from_b, *to = keep_earlier ? &a : &b;
        if (from->path)
            buf_add(&out->entries, from->fixed, to->at - from->at);
    }
    describe(out);
}

void gitindex_write(const struct gitindex *index, const struct strv *allowed, struct buf *out)
{
    static const char zeros[HEADER_LEN];
    uint32_t count = 0, flags = 0;
    out->len = 0;
    buf_add(out, zeros, HEADER_LEN);
    for (struct entry entry = entry_at(index, 0); entry.path; advance(&entry)) {
        if (is_gitlink(&entry) && !strv_has(allowed, entry.path))
            continue;
        buf_add(out, entry.fixed, entry.fixed_len + entry.path_len);
        buf_add(out, zeros, padding(&entry));
        flags |= entry.flags;
        count++;
    }
    memcpy(out->data, (const char[]){'D', 'I', 'R', 'C'}, 4);
    put_big_endian(out->data + 4, flags & FLAG_EXTENDED ? 3 : 2, 4);
    put_big_endian(out->data + 8, count, 4);
    /* An empty marker, without which git would not expect entries for whole folders. */
    if (index->sparse)
        buf_add(out, "sdir\0\0\0\0", 8);
    unsigned char sum[SHA256_DIGEST_LENGTH];
    (index->id_len == GITINDEX_SHA1 ? SHA1 : SHA256)((unsigned char *)out->data, out->len, sum);
    buf_add(out, sum, index->id_len);
}
